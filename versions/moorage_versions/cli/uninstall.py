"""uninstall."""

from typing import Annotated

import typer

from moorage_versions.base import ownership
from moorage_versions.base.messages import Failure, can_ask, confirm, notice, result
from moorage_versions.base.names import MOORAGE
from moorage_versions.cli.options import AppArgument, AppOption, one_app
from moorage_versions.install import uninstall

app = typer.Typer()


@app.command("uninstall")
def uninstall_command(
    name: AppArgument = None,
    app_option: AppOption = None,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove an app's versions and commands. Its data and the settings stay."""
    chosen = one_app(name, app_option)
    ownership.require_own(chosen.home)
    left = uninstall.others(chosen) if chosen.name == MOORAGE else []
    orphans = f"These apps will go on working, with no updates or new pins: {', '.join(left)}.\n"
    if name is None and app_option is None and can_ask() and not yes:
        if not confirm(f"{orphans * bool(left)}Uninstall Moorage itself?"):
            advice = [f"to remove an app, name it:  moorage uninstall {other}" for other in left]
            raise Failure("nothing was uninstalled", *advice[:1])
    elif left:
        notice(f"{orphans}To manage them again, install Moorage again.")
    uninstall.uninstall(chosen, unasked=yes)
    result(f"Uninstalled {chosen.name}")
