"""Remove the builds that nothing needs, and what interrupted runs left behind."""

import contextlib
import itertools
import os
import time
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import history, shortcuts
from moorage_launcher.durable import TEMPORARY
from moorage_versions.base.files import flush, names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.base.messages import notice
from moorage_versions.store import leases, pins, processes, saved_paths
from moorage_versions.store.apps import App

# A stub that read `current` just before a switch still has to start that build's interpreter.
# So a build that was active this recently stays a husk, and only later becomes a link.
GRACE_SECONDS = 60


class Pruned(NamedTuple):
    removed: list[str]
    running: dict[str, list[processes.Holder]]


def kept_for_rollback(
    entries: list[history.Entry], builds: Collection[str], keep: int
) -> list[str]:
    """The `keep` most recently active builds, apart from the one that is active now."""
    return [build for build in history.recently_active(entries)[1:] if build in builds][:keep]


def unneeded(
    builds: Collection[str],
    active: str | None,
    entries: list[history.Entry],
    pinned: Collection[str],
    keep: int,
) -> list[str]:
    needed = {active, *pinned, *kept_for_rollback(entries, set(builds) - {active}, keep)}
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
    # What root has built here only root can delete. Doctor tells the owner.
    candidates = [build for build in candidates if os.access(app.versions / build, os.W_OK)]
    with contextlib.ExitStack() as held:
        free = {b for b in candidates if held.enter_context(leases.exclusive(app.versions / b))}
        # Only now can no launch or pin slip in, so only now do these two looks count.
        holders = processes.holders(app.versions, free) if free else {}
        pinned = pins.by_build(pins.read(app, app.builds())) if free else {}
        idle = [build for build in candidates if build in free and not holders[build]]
        pruned.removed.extend(build for build in idle if build not in pinned)
        for build in [] if dry_run else pruned.removed:
            if app.active:
                with contextlib.suppress(OSError):  # a full disk must not keep prune from helping
                    saved_paths.prepare(app)
            uncommit(app.versions / build)
    problems = {b: leases.lock_problem(app.versions / b) for b in candidates if b not in free}
    for build, problem in problems.items():
        if problem:
            notice(
                f"warning: kept {app.name} {build}: its lease cannot be locked here ({problem}), "
                "so nothing proves that it is not running"
            )
    if busy := [build for build in candidates if build not in idle and not problems.get(build)]:
        pruned.running.update(processes.holders_to_show(app.versions, busy))
    return pruned


def uncommit(build: Path) -> None:
    """The caller holds the exclusive lease."""
    (build / "manifest").unlink(missing_ok=True)
    # On disk before any file goes, or a power cut could leave half a version committed.
    flush(build)
    with contextlib.suppress(OSError):
        saved_paths.retire(build)


def sweep(app: App) -> None:
    """Empty every folder that has no manifest. The caller holds the app's lock."""
    entries = app.state()["history"]
    in_flight, once_active = recently_deactivated(entries), history.recently_active(entries)
    names = [
        n
        for n in _uncommitted(app)
        if n not in in_flight or not saved_paths.is_husk(app.versions / n)
    ]
    with contextlib.ExitStack() as held:
        free = [name for name in names if held.enter_context(leases.exclusive(app.versions / name))]
        # An interpreter may have started there by a saved path, just before it was retired.
        holders = processes.holders(app.versions, free) if free else {}
        for name in (name for name in free if not holders[name]):
            build = app.versions / name
            has_run = name in once_active or saved_paths.is_retired(build)
            with contextlib.suppress(OSError):
                if not (app.active and has_run) or name.endswith(saved_paths.ASIDE):
                    remove(build)
                elif name in in_flight:
                    saved_paths.make_husk(build)
                else:
                    saved_paths.make_link(build)
    if app.active and set(once_active) - app.builds().keys():
        with contextlib.suppress(OSError):
            saved_paths.prepare(app)
            saved_paths.renew_links(app, once_active)
    for name in names_in(app.path):
        if name.endswith(TEMPORARY) or name == shortcuts.FOLDER:  # launches write those anew
            remove(app.path / name)
    if not app.is_managed and all(path.is_symlink() for path in app.versions.glob("*")):
        remove(app.path)


def sweep_unfinished(home: Home) -> None:
    """A first install that was killed has no later update to sweep up after it."""
    for app in App.all(home):
        if not app.is_managed:
            with contextlib.suppress(BlockingIOError), app.lock(wait=False):
                if not app.is_managed:
                    prune(app, keep=0)


def leftovers(app: App) -> list[str]:
    """What an interrupted run left behind."""
    return [name for name in _uncommitted(app) if not saved_paths.is_husk(app.versions / name)]


def _uncommitted(app: App) -> list[str]:
    folders = (name for name in names_in(app.versions) if not (app.versions / name).is_symlink())
    return [n for n in folders if n != app.active and "manifest" not in names_in(app.versions / n)]


def recently_deactivated(entries: list[history.Entry]) -> set[str]:
    since = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() - GRACE_SECONDS))
    pairs = itertools.pairwise(entries)
    return {before["build"] for before, after in pairs if after.get("time", "") >= since}
