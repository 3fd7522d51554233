"""Install what a pin file names. No app's active version changes, unless it had none."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import FOLDER, PIN_FILE
from moorage_versions.base import system, urls
from moorage_versions.base.messages import Failure, can_ask, confirm, notice
from moorage_versions.base.names import MOORAGE, is_build_id
from moorage_versions.base.settings import load_settings
from moorage_versions.build import builder
from moorage_versions.install import resolving, search_path, stubs, takeover
from moorage_versions.install.building import build
from moorage_versions.install.committing import commit
from moorage_versions.install.decisions import Goal, Resolved, Switch
from moorage_versions.sources import app_indexes, interpreter, other_pythons, pylock, spec
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugins import Plugin
from moorage_versions.sources.pylock import Offer, Package, WheelList
from moorage_versions.sources.spec import INDEX, RELEASES, WHEEL, Source
from moorage_versions.store import builds, cache, choice, folder_pins, lock_file, missing
from moorage_versions.store.apps import App
from moorage_versions.team import own_sources
from moorage_versions.team.lock_format import Asked, Lock


class Pinned(NamedTuple):
    app: App
    wanted: str
    file: Path

    @property
    def request(self) -> choice.Request:
        return choice.Request(self.wanted, FOLDER, str(self.file))

    def installed(self) -> str | None:
        """The build that a launch would take."""
        with contextlib.suppress(Failure):
            return self.app.active and choice.resolve(self.app, self.request).build
        return None


def pins_here() -> tuple[Path, dict[str, str]]:
    file, pinned = folder_pins.nearest()
    if not file:
        raise Failure(
            f"there is no {PIN_FILE} here or above", "write one:  moorage pin --lock --app NAME"
        )
    return file, pinned


def require(pinned: Pinned) -> str:
    app = pinned.app
    build = choice.resolve(app, pinned.request).build
    state = app.state()
    names = stubs.names_of(app.builds()[build])
    files = (system.command_file(stubs.bin_folder(app, state), name) for name in names)
    if not app.active or not all(map(Path.exists, files)):
        raise Failure(f"the commands of {app.name} are missing", "write them:  moorage sync")
    return build


def sync(pinned: Pinned, *, yes: bool, force: bool) -> str:
    """Gives the build. `yes` accepts foreign sources, and commands that hide other programs."""
    app, path = pinned.app, folder_pins.lock_of(pinned.app, pinned.file)
    with cache.in_use_then_trimmed(app.home), app.lock():
        if there := pinned.installed():
            folder_pins.register(app, pinned.file, there, there if path.exists() else pinned.wanted)
            stubs.sync(app)  # an earlier run may have been cut short
            return there
        if (document := lock_file.read(str(path))) is None:
            resolved, marks = _by_version(pinned), {}
        else:
            resolved, marks = (
                _from_lock(pinned, Lock.of(path, document, app.name), yes),
                {"lock": "yes"},
            )
        settings, goal = load_settings(app.home), Goal(version=resolved.offer.wheels.version)
        approve = functools.partial(_require_consent_to_hide, app, set(), yes)
        new, resolved = build(app, resolved, settings, goal, marks, approve)
        with takeover.making_room(app, new, force=force):
            folder_pins.register(app, pinned.file, new, new if document else pinned.wanted)
            if document is not None:
                folder_pins.note_locked(app, document, new)
            outcome = commit(app, new, resolved, settings, Switch.NO)
    for remark in outcome.offer.remarks:
        notice(remark)
    if not outcome.before:
        state = app.state()
        search_path.warn_about_path(stubs.bin_folder(app, state), state["commands"])
    return outcome.build


def _by_version(pinned: Pinned) -> Resolved:
    """From the app's own source, or from the user's index if it is not installed."""
    app, wanted, state = pinned.app, pinned.wanted, pinned.app.state()
    if is_build_id(wanted) and not wanted.isdecimal():
        require(pinned)  # raises, since no install brings a build's id back
    if app.name == MOORAGE and "source" not in state:
        app.require_managed()
    try:
        allowed = builds.specifier(wanted)
    except ValueError:
        raise Failure(
            f"{pinned.file} asks for {app.name} {wanted!r}, which is not a version"
        ) from None
    remembered = Source.remembered_or_index(state, app.name)
    request = spec.parse(app.name + builds.with_operators(wanted))
    source = remembered._replace(range=request.source.range)
    if source.kind == WHEEL and (beside := missing.wheel_beside(state["source"], wanted)):
        source = spec.parse(beside).source
    known = resolving.resolve(app, Goal(source, request.version))
    if (version := known.offer.wheels.version) not in allowed:
        raise Failure(
            f"{pinned.file} asks for {app.name} {wanted}, but {remembered} holds {version}",
            *missing.how_to_get(app, wanted),
        )
    offer = known.offer._replace(source=remembered, remarks=())  # the pin's range is not the app's
    return Resolved(remembered, known.python, offer)


def _from_lock(pinned: Pinned, lock: Lock, yes: bool) -> Resolved:
    app = pinned.app
    python, packages = _python_for(app, lock)
    chosen = app_indexes.of(app)
    wheels = WheelList(app.name, lock.asked.extras, packages, indexes=chosen.indexes)
    _require_agreement(pinned, lock, wheels.version)
    wheels = wheels._replace(plugins=_plugins(lock.asked, packages))
    if app.active and builder.builds_of(app, wheels, python):
        source = Source.remembered_or_index(app.state(), app.name)
        return Resolved(source, python, Offer(wheels, source))

    found = own_sources.find(app, wheels, python, chosen.indexes)
    own_sources.require_addresses(lock.path, found.foreign)
    foreign = {package["name"] for package in found.foreign}
    source = _source_for_updates(app, lock.asked, wheels, foreign)
    lines = own_sources.describe(found.foreign)
    if source.is_signed and not app.active:
        lines.append(f"{source}, with the fingerprint {source.fingerprint}: its later updates")
    _require_consent(lock, lines, yes)
    taken = [own_sources.take_in(app, p) if p["name"] in foreign else p for p in found.packages]
    # A plugin that the user's index has is looked up there later, and not where the lock says.
    listed = _plugins(lock.asked, [p for p in packages if p["name"] in foreign])
    in_cache = {
        p["name"] for p in taken if str(app.home.cache) in pylock.file_of(p).get("path", "")
    }
    wheels = wheels._replace(packages=taken, plugins=listed, direct=frozenset(in_cache))
    siblings = set() if source.is_signed else in_cache - {app.name, *(p.name for p in listed)}
    offer = Offer(wheels, source, to_remember=app_indexes.to_remember(chosen, wheels, siblings))
    if source.is_signed:  # its repository has them all, so the build need not keep them
        offer = offer._replace(wheels=wheels._replace(direct=frozenset()))
    if found.release:
        offer = offer._replace(signed=found.release.signed, yanked=found.release.yanked)
        if (shipped := found.release.python) and shipped.version == python.version:
            wheels, python = offer.wheels._replace(python=found.release.wheels.python), shipped
            offer = offer._replace(wheels=wheels, python=shipped)
    return Resolved(source, python, offer)


def _python_for(app: App, lock: Lock) -> tuple[Interpreter, list[Package]]:
    """That of whoever locked it gives the very same wheels, but is fetched only if none will do."""

    def candidates() -> Iterator[Interpreter]:
        usual = other_pythons.for_update(app, None)
        if usual.version != lock.asked.python and (
            same := interpreter.find(app.home, lock.asked.python)
        ):
            yield same
        yield usual

    for python in candidates():
        with contextlib.suppress(Failure):
            return python, lock.packages_for(python)
    python = interpreter.choose(app.home, lock.asked.python)
    return python, lock.packages_for(python)


def _require_agreement(pinned: Pinned, lock: Lock, version: str) -> None:
    with contextlib.suppress(ValueError):
        if version in builds.specifier(pinned.wanted):
            return
    name = pinned.app.name
    raise Failure(
        f"{pinned.file} asks for {name} {pinned.wanted}, but {lock.path} holds {version}",
        f"install what it asks for, then lock that:  moorage pin --lock --app {name}",
    )


def _plugins(asked: Asked, at_their_files: list[Package]) -> tuple[Plugin, ...]:
    files = {package["name"]: pylock.file_of(package) for package in at_their_files}
    return tuple(
        Plugin(plugin.name, "", _at(files[plugin.name]).to_state(), plugin.commands)
        if not plugin.requirement and files.get(plugin.name)
        else Plugin(plugin.name, plugin.requirement or plugin.name, commands=plugin.commands)
        for plugin in asked.plugins
    )


def _source_for_updates(app: App, asked: Asked, wheels: WheelList, foreign: set[str]) -> Source:
    if remembered := Source.remembered_in(app.state()):
        return remembered
    if (named := asked.repository) and app.name in foreign:
        location = urls.require_readable(named.location, "the lock's repository")
        return Source(RELEASES, location, channel=named.channel, fingerprint=named.fingerprint)
    # A name that the user's index lacks is never looked up there, since a stranger could take it.
    source = _at(pylock.file_of(wheels.own)) if app.name in foreign else Source(INDEX, app.name)
    return source._replace(extras=asked.extras)


def _at(file: dict[str, str]) -> Source:
    return spec.parse(file.get("path") or file.get("url", "")).source


def _require_consent(lock: Lock, places: list[str], yes: bool) -> None:
    if places:
        notice("\n  ".join([f"{lock.path} names sources that are not your own:", *places]))
        _ask("Install from them, and run what they hold?", lock.asked.app, yes)


def _require_consent_to_hide(app: App, agreed: set[Path], yes: bool, commands: list[str]) -> None:
    folder = stubs.bin_folder(app, app.state())
    if hidden := sorted(set(search_path.hidden_by(folder, commands)) - agreed):
        notice("\n  ".join([f"{app.name} has commands that would hide these:", *map(str, hidden)]))
        _ask("Install it all the same?", app.name, yes)
        agreed.update(hidden)  # a second try at the build does not ask again


def _ask(question: str, app: str, yes: bool) -> None:
    if not (yes or confirm(question)):
        advice = ["if you trust it:  moorage sync --yes"] * (not can_ask())
        raise Failure(f"{app} was not installed", *advice)
