"""use and rollback."""

from typing import Annotated

import typer

from moorage_versions.base import advice
from moorage_versions.base.messages import WrongCall, result
from moorage_versions.base.names import version_of
from moorage_versions.cli.options import AppArgument, AppOption, complete_version, one_app
from moorage_versions.install import health
from moorage_versions.store.apps import App

app = typer.Typer()


@app.command()
def use(
    version: Annotated[
        str | None, typer.Argument(help="A version or a build id.", autocompletion=complete_version)
    ] = None,
    app_option: AppOption = None,
    command: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Let the app have this command, which others have too."),
    ] = None,
) -> None:
    """Make an installed version active, and hold it until the next update."""
    from moorage_versions.install import stubs, switch

    if version is None and command is None:
        raise WrongCall("name a version, or give --command", "see them:  moorage versions --all")
    chosen = one_app(app_option)
    if version is not None:
        _report("Switched", chosen, *switch.use(chosen, version))
    if command is not None:
        before = stubs.give(chosen, command)
        result(f"{command} now starts {chosen.name}")
        if before and before != chosen.name:
            result(f"  give it back to {before}:  {stubs.give_command(command, before)}")


@app.command()
def rollback(name: AppArgument = None, app_option: AppOption = None) -> None:
    """Go back to the version that was active before, and hold it."""
    from moorage_versions.install import switch

    chosen = one_app(name, app_option)
    _report("Rolled back", chosen, *switch.rollback(chosen))


def _report(verb: str, chosen: App, before: str | None, after: str) -> None:
    switched_to = after if before != after else None
    if before and version_of(before) != version_of(after):
        before, after = version_of(before), version_of(after)
    change = f"{verb} {chosen.name} {before} -> {after}"
    result(change if before != after else f"{chosen.name} {after} stays active")
    result(f"It is held until you run:  {advice.command('update', chosen.name)}")
    health.settle(chosen, switched_to)
