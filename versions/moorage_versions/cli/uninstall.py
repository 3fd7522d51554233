"""uninstall."""

from typing import Annotated

import typer

from moorage_versions.base import advice, ownership
from moorage_versions.base.messages import Failure, can_ask, confirm, notice, result
from moorage_versions.base.names import MOORAGE
from moorage_versions.cli.options import AppArgument, AppOption, one_app
from moorage_versions.install import carried_core, uninstall
from moorage_versions.store import carried
from moorage_versions.store.apps import App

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
    if advice.has_own_commands(chosen.name) and not (yes or confirm(f"Uninstall {chosen.name}?")):
        again = f"to go ahead:  {advice.command('uninstall', chosen.name)} --yes"
        raise Failure("nothing was uninstalled", *([] if can_ask() else [again]))
    if name is None and app_option is None and can_ask() and not yes:
        if not confirm(f"{orphans * bool(left)}Uninstall Moorage itself?"):
            ways = [f"to remove an app, name it:  moorage uninstall {other}" for other in left]
            raise Failure("nothing was uninstalled", *ways[:1])
    elif left:
        notice(f"{orphans}To manage them again, install Moorage again.")
    is_core = carried.is_a_carried_core(chosen.home)
    uninstall.uninstall(chosen, unasked=yes)
    result(f"Uninstalled {chosen.name}")
    if is_core and not uninstall.others(core := App(chosen.home, MOORAGE)):
        carried_core.leave(core)
        if chosen != core:
            result("Uninstalled Moorage too, which had come with an app")
    else:
        carried_core.let_go_of_pythons(chosen.home)
