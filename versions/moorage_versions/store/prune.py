"""Remove the builds that nothing needs, and what interrupted runs left behind."""

import contextlib
import itertools
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import history
from moorage_launcher.durable import TEMPORARY
from moorage_versions.base.files import flush, names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.store import leases as lease
from moorage_versions.store import pins
from moorage_versions.store.apps import App

# A stub that read `current` just before a switch still has to start that build's interpreter,
# which then finds the build gone and resolves again. So these outlast the rest for a while.
INTERPRETER = {"bin", "pyvenv.cfg", "lease"}
GRACE_SECONDS = 60


class Pruned(NamedTuple):
    removed: list[str]
    running: dict[str, list[lease.Holder]]


def recent(entries: list[history.Entry], builds: Collection[str], keep: int) -> list[str]:
    """The `keep` most recently active builds, apart from the one that is active now."""
    return [build for build in history.recently_active(entries)[1:] if build in builds][:keep]


def unneeded(
    builds: Collection[str],
    active: str | None,
    entries: list[history.Entry],
    pinned: Collection[str],
    keep: int,
) -> list[str]:
    needed = {active, *pinned, *recent(entries, set(builds) - {active}, keep)}
    return [build for build in builds if build not in needed]


def prune(app: App, keep: int, *, dry_run: bool = False) -> Pruned:
    """The caller holds the app's lock."""
    manifests = app.builds()
    pinned = pins.by_build(pins.read(app, manifests))
    candidates = unneeded(manifests, app.active, app.state()["history"], pinned, keep)
    pruned = remove_unless_running(app, candidates, dry_run=dry_run)
    if not dry_run:
        sweep(app)
        pins.drop_lapsed(app)
    return pruned


def remove_unless_running(app: App, candidates: list[str], *, dry_run: bool = False) -> Pruned:
    pruned = Pruned([], {})
    if not candidates:
        return pruned
    with contextlib.ExitStack() as leases:
        free = {b for b in candidates if leases.enter_context(lease.exclusive(app.versions / b))}
        # Only now can no launch or pin slip in, so only now do these two looks count.
        holders = lease.holders(app.versions, candidates)
        pinned = pins.by_build(pins.read(app, app.builds()))
        for build in candidates:
            if build not in free or holders[build]:
                pruned.running[build] = holders[build]
            elif build not in pinned:
                pruned.removed.append(build)
                if not dry_run:
                    uncommit(app.versions / build)
    return pruned


def uncommit(build: Path) -> None:
    """The caller holds the exclusive lease."""
    (build / "manifest").unlink(missing_ok=True)
    # On disk before any file goes, or a power cut could leave half a version committed.
    flush(build)
    # An interpreter that is starting there sees all of the packages or none.
    with contextlib.suppress(FileNotFoundError):
        (build / "lib").rename(build / "lib.pruned")


def sweep(app: App) -> None:
    """Delete every folder that has no manifest. The caller holds the app's lock."""
    in_flight = just_left(app.state()["history"])
    for name in leftovers(app):
        build = app.versions / name
        if (build / "lib").exists() and lease.is_held(build):
            continue  # it lost its manifest to something other than prune
        if name in in_flight:
            for child in set(names_in(build)) - INTERPRETER:
                remove(build / child)
            for child in set(names_in(build / "bin")) - {"python"}:
                remove(build / "bin" / child)
        else:
            remove(build)
    for name in names_in(app.path):
        if name.endswith(TEMPORARY):
            remove(app.path / name)
    if not app.is_managed and not names_in(app.versions):
        remove(app.path)


def sweep_unfinished(home: Home) -> None:
    """A first install that was killed has no later update to sweep up after it."""
    for app in App.all(home):
        if not app.is_managed:
            with contextlib.suppress(BlockingIOError), app.lock(wait=False):
                if not app.is_managed:
                    prune(app, keep=0)


def leftovers(app: App) -> list[str]:
    return [
        name
        for name in names_in(app.versions)
        if name != app.active and "manifest" not in names_in(app.versions / name)
    ]


def just_left(entries: list[history.Entry]) -> set[str]:
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - GRACE_SECONDS))
    pairs = itertools.pairwise(entries)
    return {before["build"] for before, after in pairs if after.get("time", "") >= since}
