"""Mend what the doctor found. A committed build never changes, so a repair is a new build."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moorage_versions.base import ownership
from moorage_versions.base.files import rename
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind, notice
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import StoreSettings, sound_settings
from moorage_versions.build import additions
from moorage_versions.doctor import checks, relocate
from moorage_versions.doctor.finding import Finding
from moorage_versions.install import health, hooks, launcher_copy, resolving, stubs
from moorage_versions.install.building import build
from moorage_versions.install.committing import commit
from moorage_versions.install.decisions import Goal, Resolved, Switch
from moorage_versions.sources import interpreter, other_pythons, pylock, unbuilt
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer, WheelList
from moorage_versions.sources.resolve import NO_CHOICES, Choices
from moorage_versions.sources.spec import WHEEL, Source
from moorage_versions.store import (
    cache,
    failures,
    handing_on,
    history,
    moves,
    prune,
    signed_pythons,
)
from moorage_versions.store.apps import SWITCHED_FROM, App, State, base_of, require_known_format


def fix(home: Home, findings: list[Finding], python: str | None = None) -> None:
    """A repair that fails is reported, and the others go on. `python` stands in for lost ones."""
    ownership.require_own(home)
    require_known_format(home)
    stand_in = interpreter.choose(home, python) if python else None
    if any(finding.check == "launcher" for finding in findings):
        launcher_copy.upgrade(home, force=True)
        notice("Rewrote the launcher")
    # For all apps before any is rebuilt, since they may share the name of a command.
    for app in App.all(home):
        if any(finding.check == "moved" and finding.app == app.name for finding in findings):
            with _reporting(), app.lock():
                relocate.relocate(app, _state(app), moves.of(app, app.builds()))
    settings = sound_settings(home)
    for app in App.all(home):
        broken = {finding.build for finding in findings if finding.app == app.name} - {""}
        with _reporting(), cache.in_use(home), app.lock():
            _state(app)
            # The active one first: it is the one that the user is waiting for.
            for old in sorted(broken, key=lambda name: (name != app.active, name)):
                with _reporting():
                    _rebuild(app, old, settings, stand_in)
            prune.remove_unless_running(app, _replaced(app))
            prune.sweep(app)
            if app.active:
                stubs.sync(app)
        with _reporting():
            if any(f.check == failures.AFTER_SWITCH and f.app == app.name for f in findings):
                _repeat_after_switch(app)
            health.settle(app)
    cache.trim(home)


def after_a_move(home: Home, python: str | None = None, *, also_a_copy: bool = False) -> None:
    """A copy takes the original's commands only when it is told to."""
    formers = ((app, moves.former_home(app, app.active_manifest)) for app in App.all(home))
    has_moved = any(former and not moves.is_still_there(app, former) for app, former in formers)
    if findings := (has_moved or also_a_copy) and checks.after_a_move(home):
        ownership.require_own(home)
        notice(f"This home has moved to {home.root}, so its apps are built anew")
        fix(home, findings, python)


@contextlib.contextmanager
def _reporting() -> Iterator[None]:
    try:
        yield
    except Failure as failure:
        notice(f"error: {failure}")


def _repeat_after_switch(app: App) -> None:
    """Unless a repair has just made another switch."""
    if not os.path.lexists(app.path / SWITCHED_FROM):
        new, *earlier = app.recently_active()
        hooks.run_after_switch(hooks.Change(app, [*earlier, new][0], new))


def _state(app: App) -> State:
    try:
        state = app.state()
    except Failure:
        rename(app.path / "state.json", aside := app.path / "state.json.damaged")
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


def _rebuild(app: App, old: str, settings: StoreSettings, stand_in: Interpreter | None) -> None:
    manifest = app.builds().get(old, {})
    if not manifest and old != app.active:
        raise Failure(f"{app.name} {old} was removed in the meantime")
    marks = {"replaces": f"{old} {manifest.get('replaces', '')}".strip()}
    marks["lock"] = manifest.get("lock", "")
    refusals = []
    for python in _pythons_for(app, app.state(), old, stand_in):
        try:
            new, resolved = build(app, _resolve(app, old, python), settings, marks=marks)
            break
        except Failure as failure:
            if failure.kind in (Kind.NETWORK, Kind.DISK):
                raise
            refusals.append(failure)
    else:
        raise refusals[0] if refusals else _no_python(app, old)

    remarks = [f"on Python {python.version}"] * (python.version != manifest.get("python"))
    remarks += [f"without {name}" for name in additions.in_build(app.versions / old)]
    notice(", ".join([f"Rebuilt {app.name} {old} as {new}", *remarks]))
    if old == app.active:
        has_moved = moves.former_home(app, manifest)
        cause = "its home had moved" if has_moved else "it was damaged, or its Python was"
        commit(app, new, resolved, settings, Switch.REPAIR, broken=old, cause=cause)
    else:
        # So that a rollback reaches the repair, and prune keeps it, as they would have the old.
        (state := app.state()).get("rejected", {}).pop(resolved.offer.wheels.digest, None)
        for entry in state["history"]:
            entry["build"] = new if entry["build"] == old else entry["build"]
        with handing_on.between(app, old, new, is_broken=True):
            app.save(state)


def _pythons_for(
    app: App, state: State, old: str, stand_in: Interpreter | None
) -> Iterator[Interpreter]:
    """The one that it was built on, if that is still there. Else those that may stand in."""
    manifests = app.builds()
    manifest = manifests.get(old, {})
    base = base_of(manifest) or state.get("python")
    base = base and moves.of(app, manifests).follow(base)
    found = interpreter.version_at(Path(base)) if base and os.path.exists(base) else None
    if found and found == manifest.get("python", found):
        yield interpreter.choose(app.home, None, base)
    elif stand_in:
        yield stand_in
    elif base and signed_pythons.name_in(base):
        yield interpreter.choose(app.home, None)  # only to ask the release for its own again
    else:
        yield from other_pythons.fitting(app, old, base)


def _no_python(app: App, old: str) -> Failure:
    return Failure(
        f"cannot rebuild {app.name} {old}: it needs Python "
        f"{other_pythons.requires_python(app, old)}, and none was found",
        "install one, then:  moorage doctor --fix",
        "or name one:        moorage doctor --fix --python PATH",
    )


def _resolve(app: App, old: str, python: Interpreter) -> Resolved:
    """The same wheels where they fit and are at hand; else the same version, resolved anew."""
    path, manifest = app.versions / old, app.builds().get(old, {})
    own_wheel = cache.restore_wheels(app.home, path)
    source = Source.remembered_in(app.state())
    extras: tuple[str, ...] = ()
    choices = NO_CHOICES
    if wheels := WheelList.of_build(path):
        extras = wheels.extras
        versions = {p["name"]: p["version"] for p in wheels.packages if "version" in p}
        moved = moves.of(app, app.builds())
        wheels = wheels._replace(packages=_with_paths_followed(wheels.packages, moved))
        choices = Choices(
            as_of=wheels.exclude_newer,
            preferred=versions,
            known_plugins=wheels.plugins,
            placed=unbuilt.placed(path, wheels) if own_wheel else {},
        )
        files = map(pylock.file_of, wheels.packages)
        at_hand = all(Path(file["path"]).exists() for file in files if "path" in file)
        same = manifest.get("python") == python.version and manifest.get("wheels") == wheels.digest
        has_its_python = signed_pythons.name_in(python.path) == wheels.python
        if at_hand and same and (has_its_python or not wheels.python):
            return Resolved(known := source or Source("", ""), python, Offer(wheels, known))
    if own_wheel and not (source and source.is_signed):
        source = Source(WHEEL, str(own_wheel), extras)
    goal = Goal(source, version_of(old), python=python.path, choices=choices)
    return resolving.resolve(app, goal)


def _with_paths_followed(value: Any, moved: moves.Moves) -> Any:
    if isinstance(value, list):
        return [_with_paths_followed(each, moved) for each in value]
    if isinstance(value, dict):
        return {
            key: moved.follow(each) if key == "path" else _with_paths_followed(each, moved)
            for key, each in value.items()
        }
    return value


def _replaced(app: App) -> list[str]:
    manifests = app.builds()
    kept = {*checks.not_replaced(manifests), app.active}
    return [name for name in manifests if name not in kept]
