"""install, and update under its two names."""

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
from moorage_versions.install import after_switch, decisions, summary, update
from moorage_versions.install.decisions import UpdateOptions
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
    decisions.AVAILABLE: "Can be updated",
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
    options = UpdateOptions(None, None, channel, fingerprint, python, switch=switch, force=force)
    changes = plugin_changes(with_, with_requirements, with_executables_from)
    indexes = IndexOptions(tuple(index or ()), default_index)
    options = options._replace(choices=Choices(indexes, changes, exclude_newer))
    repair.before_an_update(Home.locate())
    outcome = update.install(Home.locate(), spec.parse(source), options)
    folder_pins.register_nearest(outcome.app)
    summary.show(outcome)
    after_switch.run(outcome.app)


@app.command("upgrade", help="The same as update.")
@app.command("update")
def update_command(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[APP]...", autocompletion=app_names)
    ] = None,
    app_option: AppOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Update every app.")] = False,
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
    # The launcher passes these, whichever version is active, so they are for ever.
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
    options = UpdateOptions(
        None, version, channel, fingerprint, python, hold=bool(version), force=force, check=check
    )
    indexes = IndexOptions(tuple(index or ()), default_index, forget_indexes)
    options = with_source(options, source)._replace(
        choices=Choices(indexes, changes, exclude_newer)
    )
    if not check:
        repair.before_an_update(Home.locate())
    if not is_batch:
        _update(one_app(*names, app_option), options)
        return None
    if everything:
        names = [chosen.name for chosen in chosen_apps(True, *names, app_option)]
    batch = Batch()
    for name in dict.fromkeys(filter(None, [*names, app_option])):
        with batch.item(name):
            batch.note(name, _update(one_app(name), options))
    return batch.finish("No app is installed")


def _update(chosen: App, options: UpdateOptions) -> str:
    """Gives its heading in a summary."""
    folder_pins.register_nearest(chosen)
    summary.show(outcome := update.update(chosen, options))
    if not options.check:
        after_switch.run(chosen)
    if outcome.what == decisions.CURRENT and outcome.offer.held_back:
        return "Held back"
    return _IN_A_SUMMARY.get(outcome.what, "Unchanged")
