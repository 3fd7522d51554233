"""install."""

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
    Locked,
    Python,
    With,
    WithExecutablesFrom,
    WithRequirements,
    plugin_changes,
)
from moorage_versions.doctor import repair
from moorage_versions.install import carried_core, health, summary, update
from moorage_versions.install.decisions import Goal, Switch
from moorage_versions.sources import spec
from moorage_versions.sources.app_indexes import IndexOptions
from moorage_versions.sources.plugins import NO_CHANGES
from moorage_versions.sources.resolve import Choices
from moorage_versions.store import folder_pins

app = typer.Typer()


@app.command()
def install(
    sources: Annotated[
        list[str],
        typer.Argument(
            metavar="SOURCE...",
            help="A requirement, wheel, sdist, folder, git URL or release repository.",
        ),
    ],
    with_: With = None,
    with_requirements: WithRequirements = None,
    with_executables_from: WithExecutablesFrom = None,
    locked: Locked = None,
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
    """Manage Python command-line programs.

    For an app that is managed already, NAME==VERSION adds that version without switching.
    """
    changes = plugin_changes(with_, with_requirements, with_executables_from)
    requests = list(dict.fromkeys(map(spec.parse, sources)))
    if len(requests) > 1 and (channel or fingerprint or changes != NO_CHANGES):
        raise WrongCall("plugins, --channel and --fingerprint are for one app, not for several")
    choices = Choices(IndexOptions(tuple(index or ()), default_index), changes, exclude_newer)
    goal = Goal(None, None, channel, fingerprint, python, choices, locked)
    how = Switch.YES if switch else Switch.NO
    repair.after_a_move(Home.locate())
    if len(requests) == 1:
        _install(requests[0], goal, how, force)
        return
    batch = Batch()
    for request in requests:
        with batch.item(request.name or str(request.source)):
            batch.note(_install(request, goal, how, force), "Installed")
    batch.finish("")


def _install(request: spec.Request, goal: Goal, how: Switch, force: bool) -> str:
    """Gives the app's name."""
    outcome = update.install(Home.locate(), request, goal, how, force=force)
    folder_pins.register_nearest(outcome.app)
    summary.show(outcome)
    health.settle(outcome.app, outcome.switched_to)
    carried_core.follow(outcome.app, outcome.offer)
    return outcome.app.name
