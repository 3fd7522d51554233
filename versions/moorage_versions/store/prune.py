"""Remove the builds that nothing needs, and what interrupted runs left behind."""

import contextlib
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.files import flush, names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.base.messages import notice
from moorage_versions.base.names import MOORAGE, TEMPORARY, is_build_id
from moorage_versions.store import (
    history,
    kept,
    leases,
    pins,
    processes,
    recent_pins,
    saved_paths,
)
from moorage_versions.store.apps import App, able_to_manage
from moorage_versions.store.records import OWN_RECORD


class Pruned(NamedTuple):
    removed: list[str]
    running: dict[str, list[processes.Holder]]


def kept_for_rollback(
    entries: list[history.Entry], installed: Collection[str], keep: int
) -> list[str]:
    """The `keep` most recently active builds, apart from the one that is active now."""
    return [build for build in history.recently_active(entries)[1:] if build in installed][:keep]


def unneeded(
    installed: Collection[str],
    active: str | None,
    entries: list[history.Entry],
    kept: Collection[str],
    keep: int,
) -> list[str]:
    needed = {active, *kept, *kept_for_rollback(entries, set(installed) - {active}, keep)}
    return [build for build in installed if build not in needed]


def kept_to_manage(app: App) -> str | None:
    """After a rollback to a Moorage that cannot change this store, the newest one that can."""
    able = able_to_manage(app) if app.name == MOORAGE else []
    return able[-1] if able and app.active not in able else None


def prune(app: App, keep: int, *, dry_run: bool = False, past_pins: bool = True) -> Pruned:
    """The caller holds the app's lock. Without `past_pins`, only a pin that is there counts."""
    manifests = app.builds()
    needed = {*pins.by_build(pins.read(app, manifests)), kept_to_manage(app) or ""}
    needed.add(app.way_back or "")
    if past_pins:
        needed |= recent_pins.kept(app, tidy=not dry_run).keys()
    candidates = unneeded(manifests, app.active, app.state()["history"], needed, keep)
    pruned = remove_unless_running(app, candidates, dry_run=dry_run)
    if not dry_run:
        sweep(app)
        pins.drop_lapsed(app)
    return pruned


def remove_unless_running(app: App, candidates: list[str], *, dry_run: bool = False) -> Pruned:
    with contextlib.ExitStack() as held:
        found, idle = _lock_out(app, candidates, held)
        # Only now can no pin slip in, so only now does this look count.
        pinned = pins.by_build(pins.read(app, app.builds())) if idle else {}
        removed = [build for build in idle if build not in pinned]
        if removed and not dry_run:
            saved_paths.prepare(app)
            removed = [build for build in removed if uncommit(app.versions / build)]
    for build in (build for build in candidates if found[build] == leases.UNKNOWN):
        notice(
            f"warning: kept {app.name} {build}: its lease cannot be locked here, "
            "so nothing proves that it is not running"
        )
    busy = [build for build in candidates if build not in idle and found[build] != leases.UNKNOWN]
    running = processes.running(app.versions, busy, also_unleased=True)
    return Pruned(removed, {build: running.get(build, []) for build in busy})


def _lock_out(
    app: App, names: list[str], held: contextlib.ExitStack
) -> tuple[dict[str, str], list[str]]:
    """The state of each lease, and the builds that nothing runs from or can until `held` ends."""
    found = {name: held.enter_context(leases.exclusive(app.versions / name)) for name in names}
    holders = processes.holders(app.versions, [n for n in names if found[n] == leases.FREE])
    return found, [name for name in holders if not holders[name]]


def uncommit(build: Path) -> bool:
    """The caller holds the exclusive lease. False if that has to wait for a later prune."""
    if not system.delete_unless_in_use(build / "manifest"):
        return False
    # On disk before any file goes, or a power cut could leave half a version committed.
    flush(build)
    with contextlib.suppress(OSError):
        (build / saved_paths.RETIRED).touch()
    return True


def sweep(app: App) -> None:
    """Remove every folder that has no manifest. The caller holds the app's lock."""
    once_active = history.recently_active(app.state()["history"])
    with contextlib.ExitStack() as held:  # no launch takes one of these once it is idle
        idle = _lock_out(app, leftovers(app), held)[1]
    for build in (app.versions / name for name in idle):
        try:
            discard(app, build, leave_link=bool(app.active) and _has_run(build, once_active))
        except OSError as error:
            notice(f"warning: {build} stays, since its added files cannot be kept: {error}")
    if app.active and set(once_active) - app.builds().keys():
        saved_paths.prepare(app)
        saved_paths.renew_links(app, once_active)
    for name in names_in(app.path):
        if name.endswith(TEMPORARY):
            remove(app.path / name)
    if not app.is_managed and all(map(saved_paths.is_stand_in, app.versions.glob("*"))):
        remove(app.path)


def discard(
    app: App, build: Path, *, leave_link: bool = False, also_in: Collection[Path] = ()
) -> None:
    """Delete a folder that has no manifest, less what Moorage did not install and has not kept."""
    if build.name.endswith(saved_paths.ASIDE):
        remove(build)
        return
    # Without either, it was never committed, and nothing but its trial has run from it.
    if (build / OWN_RECORD).exists() or _has_run(build, app.recently_active()):
        kept.rescue(app, build, also_in)
    saved_paths.retire(build, leave_link=leave_link)


def _has_run(build: Path, once_active: list[str]) -> bool:
    return build.name in once_active or (build / saved_paths.RETIRED).exists()


def sweep_unfinished(home: Home) -> None:
    """A first install that was killed has no later update to sweep up after it."""
    for app in App.all(home):
        if not app.is_managed:
            with contextlib.suppress(BlockingIOError), app.lock(wait=False):
                if not app.is_managed:
                    prune(app, keep=0)


def leftovers(app: App) -> list[str]:
    """What an interrupted run left behind."""
    folders = (name for name in _without_a_manifest(app) if name != app.active)
    return [name for name in folders if is_build_id(name.removesuffix(saved_paths.ASIDE))]


def strays(app: App) -> list[Path]:
    """What a program has put beside its environment. That stays until it is uninstalled."""
    return [app.versions / name for name in _without_a_manifest(app) if name not in leftovers(app)]


def _without_a_manifest(app: App) -> list[str]:
    names = (n for n in names_in(app.versions) if not saved_paths.is_stand_in(app.versions / n))
    return [name for name in names if "manifest" not in names_in(app.versions / name)]
