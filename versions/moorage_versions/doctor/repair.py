"""Mend what the doctor found. A committed build never changes, so a repair is a new build."""

import contextlib
import json
from pathlib import Path

from moorage_launcher import history
from moorage_launcher.builds import version_of
from moorage_versions.base import settings
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.build import builder as build
from moorage_versions.doctor import checks as doctor
from moorage_versions.doctor.checks import Finding
from moorage_versions.install import launcher_copy
from moorage_versions.sources import interpreter
from moorage_versions.sources import pylock as locks
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Lock
from moorage_versions.sources.resolve import resolve
from moorage_versions.sources.spec import WHEEL, Source
from moorage_versions.store import cache, prune, stubs
from moorage_versions.store.apps import App, State


def fix(home: Home, findings: list[Finding]) -> None:
    """A repair that fails is reported, and the others go on."""
    if any(finding.check == "launcher" for finding in findings):
        launcher_copy.offer(home, doctor.launcher_source(home), repair=True)
        notice("Rewrote the launcher")
    for app in App.all(home):
        own = [finding for finding in findings if finding.app == app.name]
        with cache.in_use(home), app.lock():
            state = _state(app)
            # The active one first: it is the one that the user is waiting for.
            broken = {finding.build for finding in own if finding.build}
            for old in sorted(broken, key=lambda name: (name != app.active, name)):
                try:
                    notice(f"Rebuilt {app.name} {old} as {_rebuild(app, state, old)}")
                except Failure as failure:
                    notice(f"error: {failure}")
            prune.remove_unless_running(app, _replaced(app))
            prune.sweep(app)
            if app.active:
                stubs.sync(app, state)
    cache.trim(home)


def _state(app: App) -> State:
    try:
        state = app.state()
    except Failure:
        aside = (app.path / "state.json").replace(app.path / "state.json.damaged")
        notice(
            f"Set {aside} aside. Name the source again:  moorage update {app.name} --from SOURCE"
        )
        state = app.state()
    builds = app.builds()
    if app.is_managed and builds and not (app.active and (app.versions / app.active).is_dir()):
        once_active = [b for b in history.recently_active(state["history"]) if b in builds]
        app.switch(state, [*once_active, *reversed(builds)][0], "repair")
        notice(f"Made {app.name} {app.active} active")
    return state


def _rebuild(app: App, state: State, old: str) -> str:
    manifest = app.builds().get(old, {})
    if not manifest and old != app.active:
        raise Failure(f"{app.name} {old} was removed in the meantime")
    base = json.loads(manifest["base"]) if "complete" in manifest else state.get("python")
    python = interpreter.choose(app.home, None, base)
    lock = _lock(app, state, old, python)
    replaces = f"{old} {manifest.get('replaces', '')}".strip()
    new = build.build(app, lock, python, settings.load(app.home), replaces, manifest)
    state.get("rejected", {}).pop(lock.digest, None)
    if old == app.active:
        state["python"] = python.path
        app.switch(state, new, "repair", broken=old, cause="it was damaged, or its Python was")
    else:
        # So that a rollback reaches the repair, and prune keeps it, as they would have the old.
        for entry in state["history"]:
            entry["build"] = new if entry["build"] == old else entry["build"]
        app.save(state)
    return new


def _lock(app: App, state: State, old: str, python: Interpreter) -> Lock:
    """The same wheels where they fit and are at hand; else the same version, resolved anew."""
    path, manifest = app.versions / old, app.builds().get(old, {})
    own_wheel = next(path.glob("wheels/*.whl"), None)
    own_wheel = own_wheel and cache.add_wheel(app.home, own_wheel)[0]
    extras: tuple[str, ...] = ()
    with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
        lock = Lock.read(path / "pylock.toml")
        extras = lock.extras
        files = map(locks.file_of, lock.packages)
        at_hand = all(Path(file["path"]).exists() for file in files if "path" in file)
        same = manifest.get("python") == python.version and manifest.get("wheels") == lock.digest
        if at_hand and same:
            return lock
    source = Source.from_state(state["source"]) if "source" in state else None
    if own_wheel and not (source and source.is_signed):
        source = Source(WHEEL, str(own_wheel), extras)
    if source is None:
        raise Failure(
            f"cannot rebuild {app.name} {old}: where it came from is not known",
            f"say it:  moorage update {app.name} --from SOURCE",
        )
    offer = resolve(app.home, source, python, version_of(old))
    offer.download()
    return offer.lock


def _replaced(app: App) -> list[str]:
    manifests = app.builds()
    replaced = {old for m in manifests.values() for old in m.get("replaces", "").split()}
    return [name for name in manifests if name in replaced and name != app.active]
