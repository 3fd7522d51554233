"""list and which."""

import json
from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import notice, result
from moorage_versions.base.names import version_of
from moorage_versions.cli.options import Json, chosen_apps
from moorage_versions.install import overview
from moorage_versions.install.overview import AppSummary

app = typer.Typer()

MAX_NAMES = 6


@app.command("list")
def list_command(as_json: Json = False) -> None:
    """List the apps, with what each has, what is running, and any known update."""
    apps = [overview.of(chosen) for chosen in chosen_apps(True)]
    if as_json:
        print(json.dumps([one._asdict() for one in apps], indent=2))
        return
    name_width = max((len(one.app) for one in apps), default=0)
    version_width = max((len(one.version or "") for one in apps), default=0)
    for one in apps:
        version = f"{one.version or '-':{version_width}}"
        result(f"{one.app:{name_width}}  {version}  {'; '.join(_details(one))}")
    if not apps:
        notice("No app is installed. Begin with:  moorage install SOURCE")


@app.command()
def which(
    command: Annotated[str, typer.Argument(help="A command of an app.")],
    version: Annotated[
        str | None, typer.Argument(metavar="[+VERSION]", help="As the command would be given it.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Say which build a command would start here, and which rule chose it."""
    start = overview.start_of(Home.locate(), command, version)
    if as_json:
        print(json.dumps(start._asdict(), indent=2))
    else:
        result(f"{start.path}\n{start.app} {start.version}, build {start.build}: {start.why}")


def _details(one: AppSummary) -> list[str]:
    running = [
        version_of(build) + f" (pid {_some(list(map(str, pids)))})" * bool(pids)
        for build, pids in one.running.items()
    ]
    details = [
        one.problem,
        one.update and f"update: {'a new build of ' * (one.update == one.version)}{one.update}",
        "held" * one.held,
        "yanked" * (one.version in one.yanked),
        "yet to prove its health" * one.unproven,
        one.last_failure and f"failed on {one.last_failure['time']}: {one.last_failure['message']}",
        running and f"running: {_some(running)}",
        one.commands and f"commands: {_some(one.commands)}",
        one.plugins and f"plugins: {_some(one.plugins)}",
        one.source and f"from {one.source}",
    ]
    return [str(detail) for detail in details if detail]


def _some(names: list[str]) -> str:
    rest = len(names) - MAX_NAMES
    return ", ".join(names[:MAX_NAMES]) + f" and {rest} more" * (rest > 0)
