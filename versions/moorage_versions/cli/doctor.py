"""doctor."""

import json
from typing import Annotated

import typer

from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall, notice, result
from moorage_versions.cli.options import Json
from moorage_versions.doctor import checks

app = typer.Typer()


@app.command("doctor")
def doctor_command(
    context: typer.Context,
    fix: Annotated[bool, typer.Option("--fix", help="Repair what can be repaired.")] = False,
    python: Annotated[
        str | None,
        typer.Option("--python", metavar="PYTHON", help="With --fix: use it for a lost Python."),
    ] = None,
    as_json: Json = False,
) -> None:
    """Check every app's files, the launcher, PATH, the base Python, pins, locks and settings."""
    if python and not fix:
        raise WrongCall(
            "--python is for a repair", f"moorage doctor --fix --python {system.quote(python)}"
        )
    home = Home.locate()
    findings = checks.examine(home, context.obj.config_files(home))
    if fix and any(finding.is_fixable for finding in findings):
        from moorage_versions.doctor import repair

        repair.fix(home, findings, python)
        findings = checks.examine(home, context.obj.config_files(home))
    if as_json:
        print(json.dumps([finding._asdict() for finding in findings], indent=2))
    else:
        for problem in dict.fromkeys(finding.problem for finding in findings):
            result(problem)
        if not findings:
            result(f"Nothing is wrong in {home.root}")
        elif not fix and any(finding.is_fixable for finding in findings):
            result("Repair with:  moorage doctor --fix")
    if kept := checks.kept_files(home):
        (notice if as_json else result)(kept)
    raise typer.Exit(bool(findings))
