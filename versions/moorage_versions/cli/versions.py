"""versions and prune."""

import contextlib
import json
from typing import Annotated

import typer

from moorage_versions.base.home import Home
from moorage_versions.base.messages import notice, result
from moorage_versions.base.settings import load_settings, sound_settings
from moorage_versions.cli.options import AppArgument, AppOption, Json, chosen_apps
from moorage_versions.install import stubs
from moorage_versions.sources.spec import Source
from moorage_versions.store import cache, folder_pins, listing, processes, prune
from moorage_versions.store.apps import App

app = typer.Typer()

MAX_REASONS = 6


@app.command()
def versions(
    name: AppArgument = None,
    app_option: AppOption = None,
    everything: Annotated[bool, typer.Option("--all", help="List every app.")] = False,
    history: Annotated[bool, typer.Option("--history", help="What changed when, and why.")] = False,
    as_json: Json = False,
) -> None:
    """List the installed versions, and why each is still here."""
    apps = chosen_apps(everything, name, app_option)
    if history:
        entries = [{"app": a.name, **entry} for a in apps for entry in a.state()["history"]]
        _print_history(sorted(entries, key=lambda entry: entry.get("time", "")), as_json)
        return
    keep = sound_settings(Home.locate()).updates.keep
    for chosen in apps:
        folder_pins.register_nearest(chosen)
    if as_json:
        print(json.dumps([row._asdict() for a in apps for row in listing.rows(a, keep)], indent=2))
        return
    for chosen in apps:
        _print_rows(chosen, listing.rows(chosen, keep))
    if not apps:
        notice("No app is installed. Begin with:  moorage install SOURCE")


@app.command("prune")
def prune_command(
    app_option: AppOption = None,
    everything: Annotated[bool, typer.Option("--all", help="Prune every app.")] = False,
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Recently active versions to keep. [default: 2]"),
    ] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Remove the versions that are not active, running, pinned or recent.

    With --keep 0, those of a folder whose pin file is gone go too.
    """
    from moorage_versions.install import carried_core

    home = Home.locate()
    read = sound_settings if dry_run else load_settings
    count = read(home).updates.keep if keep is None else keep
    for chosen in chosen_apps(everything, app_option):
        folder_pins.register_nearest(chosen)
        with contextlib.nullcontext() if dry_run else chosen.lock():
            pruned = prune.prune(chosen, count, dry_run=dry_run, past_pins=keep != 0)
            if not dry_run and "commands" in chosen.state():
                stubs.sync(chosen)
        for build in pruned.removed:
            result(f"{'Would remove' if dry_run else 'Removed'} {chosen.name} {build}")
        for build, holders in pruned.running.items():
            result(f"Kept {chosen.name} {build}, which is running: {processes.describe(holders)}")
        if not pruned.removed:
            result(f"Nothing to remove for {chosen.name}")
    if not dry_run:
        prune.sweep_unfinished(home)
        carried_core.let_go_of_pythons(home)
        cache.trim(home)


def _print_rows(chosen: App, rows: list[listing.Row]) -> None:
    source = chosen.state().get("source")
    result(chosen.name + (f", from {Source.from_state(source)}" if source else ""))
    width = max((len(row.version) for row in rows), default=0)
    for row in rows:
        start = f"{'*' if row.active else ' '} {row.version:{width}}  {row.build[-8:]}  "
        start += f"Python {row.python}  "
        more = [f"and {len(row.why) - MAX_REASONS} more; see --json"] * (len(row.why) > MAX_REASONS)
        more += [row.yanked] if row.yanked else []
        more += [f"with {', '.join(row.plugins)}"] if row.plugins else []
        result(start + ("\n" + " " * len(start)).join(row.why[:MAX_REASONS] + more))
    build, why = listing.applies_here(chosen)
    result(f"Here {build} starts: {why}" if build else f"Here none starts: {why}")


def _print_history(entries: list[dict[str, str]], as_json: bool) -> None:
    if as_json:
        print(json.dumps(entries, indent=2))
        return
    for entry in entries:
        cause = f"  ({entry.get('broken')}: {entry['cause']})" if "cause" in entry else ""
        result(f"{entry.get('time')}  {entry['app']}  {entry['reason']:9} {entry['build']}{cause}")
