"""update, under its two names."""

import functools
import json
from collections.abc import Callable
from typing import Annotated, Any

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall, notice, result
from moorage_versions.base.names import app_of
from moorage_versions.cli.batches import FAILED, Batch
from moorage_versions.cli.install_options import (
    Channel,
    DefaultIndex,
    ExcludeNewer,
    ExtraIndexes,
    Fingerprint,
    Force,
    From,
    Locked,
    Python,
    With,
    WithExecutablesFrom,
    WithRequirements,
    plugin_changes,
    with_source,
)
from moorage_versions.cli.options import AppArguments, AppOption, Json, chosen_apps, one_app
from moorage_versions.doctor import repair
from moorage_versions.install import carried_core, decisions, health, overview, summary, update
from moorage_versions.install.decisions import Goal, Outcome, Switch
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


@app.command("upgrade", help="The same as update.")
@app.command("update")
def update_command(
    names: AppArguments = None,
    app_option: AppOption = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Update every app that is not held.")
    ] = False,
    check: Annotated[bool, typer.Option("--check", help="Only say what there is.")] = False,
    version: Annotated[
        str | None, typer.Option("--to", metavar="VERSION", help="Go to this one, and hold it.")
    ] = None,
    source: From = None,
    packages: Annotated[
        list[str] | None,
        typer.Option(
            "--upgrade-package",
            "-P",
            metavar="NAME",
            help="Move only this package, perhaps within a range. It can be repeated.",
        ),
    ] = None,
    no_upgrade: Annotated[
        bool, typer.Option("--no-upgrade", help="Keep each package's version, as with --python.")
    ] = False,
    retry: Annotated[
        bool, typer.Option("--retry", help="Take a build that failed its health check before.")
    ] = False,
    with_: With = None,
    with_requirements: WithRequirements = None,
    with_executables_from: WithExecutablesFrom = None,
    without: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Drop this plugin.")
    ] = None,
    locked: Locked = None,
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
    as_json: Json = False,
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
    indexes = IndexOptions(tuple(index or ()), default_index, forget_indexes)
    only = tuple(packages or ()) if packages or no_upgrade else None
    choices = Choices(indexes, changes, exclude_newer, only)
    goal = Goal(None, version, channel, fingerprint, python, choices, locked, retry)
    goal = with_source(goal, source)
    if only is not None and (version or source or channel or locked is not None):
        raise WrongCall(
            "--to, --from, --channel and --locked cannot go with --upgrade-package or --no-upgrade"
        )
    if is_batch := everything or len(set(names)) > 1:
        _require_fit_for_several(goal, "--all" if everything else "several")
    chosen = chosen_apps(True, *names, app_option) if everything else []
    names = [each.name for each in chosen] if everything else [*names, *filter(None, [app_option])]
    run = functools.partial(
        update.update,
        goal=goal,
        switch=Switch.HOLD if version else Switch.YES,
        check=check,
        force=force,
        keep_hold=everything and not check and only is None,
    )
    is_well = health.catch_up(Home.locate())
    if not check:
        repair.after_a_move(Home.locate())
    if is_batch or as_json:
        names = names if is_batch else [one_app(*names).name]
        is_well &= _update_each(names, run, check, as_json)
    else:
        _update(one_app(*names), run, check, result)
    raise typer.Exit(not is_well)


def _require_fit_for_several(goal: Goal, several: str) -> None:
    choices = goal.choices
    if goal.version or goal.source or goal.channel or goal.fingerprint:
        options = "--to, --from, --channel and --fingerprint"
    elif choices.indexes.extra or choices.indexes.default:
        options = "--index and --default-index"
    elif choices.only or goal.locked is not None:
        options = "--upgrade-package and --locked"
    elif choices.plugins != NO_CHANGES:
        options = "plugins"
    else:
        return
    raise WrongCall(f"{options} are for one app, not for {several}")


def _update_each(
    names: list[str], run: Callable[[App], Outcome], check: bool, as_json: bool
) -> bool:
    """False if any failed."""
    batch, outcomes, say = Batch(), {}, notice if as_json else result
    for name in dict.fromkeys(names):
        with batch.item(name):
            outcomes[name] = outcome = _update(one_app(name), run, check, say)
            is_held_back = outcome.what == decisions.CURRENT and outcome.offer.held_back
            heading = "Held back" if is_held_back else _IN_A_SUMMARY.get(outcome.what, "Unchanged")
            batch.note(name, heading)
    if as_json:
        managed = {each.name: each for each in chosen_apps(True)}
        fields = [
            _fields(name, managed.get(app_of(name)), outcomes.get(name), batch.errors.get(name))
            for name in dict.fromkeys(names)
        ]
        print(json.dumps(fields, indent=2))
    else:
        result(batch.summary or "No app is installed")
    return FAILED not in batch.names


def _update(
    chosen: App, run: Callable[[App], Outcome], check: bool, say: Callable[[str], None]
) -> Outcome:
    folder_pins.register_nearest(chosen)

    def shown() -> Outcome:
        summary.show(outcome := run(chosen), say)
        if not check:
            health.settle(chosen, outcome.switched_to)
        return outcome

    return shown() if check else carried_core.with_its_update(chosen, shown)


def _fields(
    name: str, known: App | None, outcome: Outcome | None, error: str | None
) -> dict[str, Any]:
    """Those of `list`, and what this command found."""
    return (overview.of(known)._asdict() if known else {"app": name}) | {
        "status": outcome.what if outcome else "failed",
        "offered": outcome.offered if outcome else None,
        "changes": [change._asdict() for change in outcome.changes] if outcome else [],
        "held_back": bool(outcome and outcome.offer.held_back),
        "error": error,
    }
