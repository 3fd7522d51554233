"""install, and update under its two names."""

import functools
from collections.abc import Callable
from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall
from moorage_versions.cli.batches import Batch
from moorage_versions.cli.install_options import (
    Channel,
    DefaultIndex,
    ExcludeNewer,
    ExtraIndexes,
    Fingerprint,
    Force,
    From,
    Python,
    With,
    WithExecutablesFrom,
    WithRequirements,
    plugin_changes,
    with_source,
)
from moorage_versions.cli.options import AppOption, app_names, chosen_apps, one_app
from moorage_versions.doctor import repair
from moorage_versions.install import after_switch, carried_core, decisions, summary, update
from moorage_versions.install.decisions import Goal, Outcome, Switch
from moorage_versions.sources import spec
from moorage_versions.sources.app_indexes import IndexOptions
from moorage_versions.sources.plugins import NO_CHANGES
from moorage_versions.sources.resolve import Choices
from moorage_versions.store import folder_pins
from moorage_versions.store.apps import App

app = typer.Typer()

_IN_A_SUMMARY = {
    decisions.SWITCHED: "Updated",
    decisions.CURRENT: "Up to date",
    decisions.HELD: "Held",
    decisions.AVAILABLE: "Can be updated",
    decisions.CHANGED: "Source changed",
}


@app.command()
def install(
    source: Annotated[
        str,
        typer.Argument(help="A requirement, wheel, sdist, folder, git URL or release repository."),
    ],
    with_: With = None,
    with_requirements: WithRequirements = None,
    with_executables_from: WithExecutablesFrom = None,
    exclude_newer: ExcludeNewer = None,
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    index: ExtraIndexes = None,
    default_index: DefaultIndex = None,
    switch: Annotated[
        bool, typer.Option("--switch/--no-switch", help="Make it the active version.")
    ] = True,
    force: Force = False,
) -> None:
    """Manage a Python command-line program.

    For an app that is managed already, NAME==VERSION adds that version without switching.
    """
    changes = plugin_changes(with_, with_requirements, with_executables_from)
    indexes = IndexOptions(tuple(index or ()), default_index)
    goal = Goal(None, None, channel, fingerprint, python, Choices(indexes, changes, exclude_newer))
    how = Switch.YES if switch else Switch.NO
    repair.after_a_move(Home.locate())
    outcome = update.install(Home.locate(), spec.parse(source), goal, how, force=force)
    folder_pins.register_nearest(outcome.app)
    summary.show(outcome)
    after_switch.run(outcome.app)
    carried_core.follow(outcome.app, outcome.offer)


@app.command("upgrade", help="The same as update.")
@app.command("update")
def update_command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[APP]...", autocompletion=app_names)
    ] = None,
    app_option: AppOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Update every app that is not held.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", help="Only say what there is.")] = False,
    version: Annotated[
        str | None, typer.Option("--to", metavar="VERSION", help="Go to this one, and hold it.")
    ] = None,
    source: From = None,
    with_: With = None,
    with_requirements: WithRequirements = None,
    with_executables_from: WithExecutablesFrom = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Drop this plugin.")
    ] = None,
    exclude_newer: ExcludeNewer = None,
    channel: Channel = None,
    fingerprint: Fingerprint = None,
    python: Python = None,
    index: ExtraIndexes = None,
    default_index: DefaultIndex = None,
    forget_indexes: Annotated[
        bool,
        typer.Option(
            "--forget-indexes", help="Drop the app's own indexes, and go by your settings."
        ),
    ] = False,
    force: Force = False,
    # A launcher of any revision may pass these, so they are for ever.
    scheduled: Annotated[bool, typer.Option("--scheduled", hidden=True)] = False,
    has_switched: Annotated[bool, typer.Option("--after-switch", hidden=True)] = False,
) -> None:
    """Build the newest version beside the others, and switch to it."""
    names = names or []
    if scheduled or has_switched:
        from moorage_versions.install import automatic

        return (automatic.check if scheduled else automatic.after_a_switch)(one_app(*names))
    changes = plugin_changes(with_, with_requirements, with_executables_from, without)
    is_batch = everything or len(set(names)) > 1
    several = "--all" if everything else "several"
    if is_batch and (version or source or channel or fingerprint):
        raise WrongCall(
            f"--to, --from, --channel and --fingerprint are for one app, not for {several}"
        )
    if is_batch and (index or default_index):
        raise WrongCall(f"--index and --default-index are for one app, not for {several}")
    if is_batch and changes != NO_CHANGES:
        raise WrongCall(f"plugins are for one app, not for {several}")
    indexes = IndexOptions(tuple(index or ()), default_index, forget_indexes)
    choices = Choices(indexes, changes, exclude_newer)
    goal = with_source(Goal(None, version, channel, fingerprint, python, choices), source)
    switch = Switch.HOLD if version else Switch.YES
    if not check:
        repair.after_a_move(Home.locate())
    run = functools.partial(update.update, goal=goal, switch=switch, check=check, force=force)
    if not is_batch:
        _update(one_app(*names, app_option), run, check)
        return None
    if everything:
        run = functools.partial(run, keep_hold=not check)
        names = [chosen.name for chosen in chosen_apps(True, *names, app_option)]
    batch = Batch()
    for name in dict.fromkeys(filter(None, [*names, app_option])):
        with batch.item(name):
            batch.note(name, _update(one_app(name), run, check))
    return batch.finish("No app is installed")


def _update(chosen: App, run: Callable[[App], Outcome], check: bool) -> str:
    """Gives its heading in a summary."""
    folder_pins.register_nearest(chosen)

    def shown() -> Outcome:
        summary.show(outcome := run(chosen))
        if not check:
            after_switch.run(chosen)
        return outcome

    outcome = shown() if check else carried_core.with_its_update(chosen, shown)
    if outcome.what == decisions.CURRENT and outcome.offer.held_back:
        return "Held back"
    return _IN_A_SUMMARY.get(outcome.what, "Unchanged")
