"""uninstall."""

from typing import Annotated

import typer

from moorage_versions.base import advice, ownership
from moorage_versions.base.home import Home
from moorage_versions.base.messages import (
    Failure,
    can_ask,
    confirm,
    notice,
    require_consent,
    result,
)
from moorage_versions.base.names import MOORAGE, app_of
from moorage_versions.cli.batches import Batch
from moorage_versions.cli.options import AppArguments, AppOption, chosen_apps, one_app
from moorage_versions.install import carried_core, uninstall
from moorage_versions.store import carried
from moorage_versions.store.apps import App

app = typer.Typer()

_REFUSED = "nothing was uninstalled"


@app.command("uninstall")
def uninstall_command(
    names: AppArguments = None,
    app_option: AppOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Uninstall every app but Moorage itself.")
    ] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask.")] = False,
) -> None:
    """Remove an app's versions and commands. Its data and the settings stay."""
    home, names = Home.locate(), list(dict.fromkeys(names or []))
    ownership.require_own(home)
    if everything:
        names = [a.name for a in chosen_apps(True, *names, app_option) if a.name != MOORAGE]
        if names and not yes:
            again = "moorage uninstall --all --yes"
            require_consent(f"Uninstall {', '.join(names)}?", _REFUSED, again)
    elif len(names) < 2 or app_option:
        _uninstall(one_app(*names, app_option), yes, is_named=bool(names or app_option))
        return
    batch = Batch()
    for name in sorted(names, key=lambda name: app_of(name) == MOORAGE):  # which does the work
        with batch.item(name):
            _uninstall(App.managed(home, name), yes, is_named=True)
            batch.note(name, "Uninstalled")
    batch.finish("No app is installed")


def _uninstall(chosen: App, yes: bool, *, is_named: bool) -> None:
    left = uninstall.others(chosen) if chosen.name == MOORAGE else []
    orphans = f"These apps will go on working, with no updates or new pins: {', '.join(left)}.\n"
    if advice.has_own_commands(chosen.name) and not yes:
        again = f"{advice.command('uninstall', chosen.name)} --yes"
        require_consent(f"Uninstall {chosen.name}?", _REFUSED, again)
    if not is_named and can_ask() and not yes:
        if not confirm(f"{orphans * bool(left)}Uninstall Moorage itself?"):
            ways = [f"to remove an app, name it:  moorage uninstall {other}" for other in left]
            raise Failure(_REFUSED, *ways[:1])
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
