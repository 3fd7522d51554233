"""The commands in the bin folder. A file that is not ours is never overwritten unasked.

A command is a stub, which calls the launcher, or a link to a file that a shell must source.
Where several apps have one name, it stays with the app whose file is there until the user says.
"""

import contextlib
import json
import os
import re
from collections.abc import Collection, Iterable
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import make_folder, names_in, replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.install import command_files, launcher_copy, share_links
from moorage_versions.store.apps import App, Manifest, State, commands_of

ASIDE = ".before-moorage"  # ends the name of a file that gave way; then a number, if need be


def bin_folder(app: App, state: State) -> Path:
    """Where the app's commands are already, else where the user wants them."""
    if known := state.get("bin"):
        return Path(known)
    named = os.environ.get("MOORAGE_BIN_DIR") or App(app.home, MOORAGE).state().get("bin")
    return require_lasting(app.home, Path(named or system.bin_folder()).expanduser().absolute())


def require_lasting(home: Home, folder: Path) -> Path:
    """Commands in a build, be it another home's, would change it and be pruned with it."""
    for place in [folder.resolve(), *folder.resolve().parents]:
        is_a_build = os.path.exists(place / "manifest") and os.path.exists(place / "lease")
        if is_a_build or place in (home.apps.resolve(), home.cache.resolve()):
            raise Failure(
                f"commands cannot go into {folder}, since Moorage deletes what is in {place}",
                "name another folder in MOORAGE_BIN_DIR, or unset that",
            )
    return folder


def owner(home: Home, path: Path) -> str | None:
    """The app of this home whose command `path` is."""
    found = command_files.origin(path)
    return found.app if found and os.path.realpath(found.home) == str(home.root) else None


def in_the_way(app: App, folder: Path, names: Iterable[str]) -> list[Path]:
    """The files that belong to no app of this home."""
    paths = (system.command_file(folder, name) for name in names)
    return [path for path in paths if os.path.lexists(path) and not owner(app.home, path)]


def links_of(manifest: Manifest) -> list[str]:
    return [key.removeprefix("link:") for key in manifest if key.startswith("link:")]


def names_of(manifest: Manifest) -> list[str]:
    return list(dict.fromkeys([*commands_of(manifest), *links_of(manifest)]))


def noted_names(state: State) -> list[str]:
    return [*state.get("commands", []), *state.get("links", [])]


def holder(app: App, path: Path) -> str:
    """Which app is to have `path`, a name that `app` offers."""
    there = owner(app.home, path)
    if there == app.name:
        return app.name
    others = [other.name for other in _rivals(app, path)]
    preferred = there, _choices(app.home).get(name_of(path))
    return next((name for name in preferred if name in [app.name, *others]), app.name)


def give_command(name: str, app: str) -> str:
    return f"moorage use --command {system.quote(name)} --app {app}"


def give(app: App, name: str) -> str | None:
    """Let `app` have a name that other apps have too. Returns the one that had it."""
    with app.lock():
        state = app.state()
        if name not in noted_names(state):
            raise Failure(
                f"{app.name} has no command {name[:200]}",
                f"it has {', '.join(noted_names(state))}",
            )
        path = system.command_file(bin_folder(app, state), name)
        if in_the_way(app, path.parent, [name]):
            raise Failure(
                f"{path} is not Moorage's", f"move it aside:  moorage update {app.name} --force"
            )
        before = owner(app.home, path)
        take(app, path)
    return before


def take(app: App, path: Path) -> None:
    """Write a command over another app's. The caller holds the app's lock."""
    with launcher_copy.lock(app.home):
        _note_choice(app.home, name_of(path), app.name)
        write(app, app.state(), path)


def sync(app: App, replacing: Collection[Path] = ()) -> None:
    """Make the bin folder match the app's builds. The caller holds the app's lock.

    `replacing` are another installer's links, which each give way in one step.
    """
    _renew_start(app)  # no command is written before what it starts, also after a kill
    state, manifests = app.state(), app.builds().values()
    folder, known = bin_folder(app, state), noted_names(state)
    # Those of all its builds, since `+VERSION` and pins can reach any of them.
    links = sorted({name for manifest in manifests for name in links_of(manifest)})
    commands = sorted({name for m in manifests for name in commands_of(m)} - set(links))
    with launcher_copy.lock(app.home):
        withdraw(
            app,
            [
                system.command_file(folder, name)
                for name in known
                if name not in [*commands, *links]
            ],
        )
        # Noted first, so that no stub is ever left that nothing knows of.
        wanted = {"bin": str(folder), "commands": commands, "links": links}
        if any(state.get(key, []) != value for key, value in wanted.items()):
            app.save(state := state | wanted)
        for path in (system.command_file(folder, name) for name in [*commands, *links]):
            if path not in replacing and in_the_way(app, folder, [name_of(path)]):
                notice(
                    f"warning: {path} is not {app.name}'s, so that command was not written\n"
                    f"  move it aside:  moorage update {app.name} --force"
                )
            elif (chosen := holder(app, path)) == app.name:
                write(app, state, path)
            else:
                _note_choice(app.home, name_of(path), chosen)
                if name_of(path) not in known:
                    notice(
                        f"{name_of(path)} is also a command of {chosen}, which keeps the name\n"
                        f"  give it to {app.name}:  {give_command(name_of(path), app.name)}"
                    )
        share_links.sync(app, folder)


def withdraw(app: App, paths: Iterable[Path]) -> None:
    """Each name goes to another app that has it, or back to the file that gave way.

    The caller holds the launcher's lock.
    """
    for path in paths:
        if os.path.lexists(path) and owner(app.home, path) != app.name:
            continue
        if heirs := _rivals(app, path):
            write(heirs[0], heirs[0].state(), path)
            _note_choice(app.home, name_of(path), heirs[0].name)
            notice(f"{name_of(path)} now starts {heirs[0].name}")
            continue
        _note_choice(app.home, name_of(path), None)
        if aside := set_aside(path):
            command_files.put_back(aside[-1], path)
            notice(f"Put {aside[-1].name} back as {path}")
        else:
            command_files.delete(path)


def set_aside(path: Path) -> list[Path]:
    """The files that have given way to the command `path`, the latest last."""
    pattern = re.escape(path.name + ASIDE) + r"\d*"
    names = [name for name in names_in(path.parent) if re.fullmatch(pattern, name)]
    return [path.with_name(name) for name in sorted(names, key=len)]


def renew(app: App) -> None:
    """After a switch: `start/` follows the active build, and so does a command of another kind."""
    _renew_start(app)
    with launcher_copy.lock(app.home):
        state = app.state_if_readable()
        for path in (system.command_file(Path(state["bin"]), n) for n in noted_names(state)):
            if owner(app.home, path) == app.name:
                write(app, state, path)
        if "bin" in state:
            share_links.sync(app, Path(state["bin"]))


def _renew_start(app: App) -> None:
    command_files.renew_start(app)
    launcher_copy.ensure_compiled(app)


def name_of(path: Path) -> str:
    return system.command_name(path.name)


def is_current(app: App, state: State, path: Path) -> bool:
    return command_files.is_current(app, path, *_script_for(app, state, name_of(path)))


def write(app: App, state: State, path: Path) -> None:
    if not is_current(app, state, path):
        make_folder(path.parent)
        command_files.write(app, path, *_script_for(app, state, name_of(path)))


def _script_for(app: App, state: State, command: str) -> tuple[Path, str]:
    """As the active build has it, or else the newest that does. A link has no target."""
    manifests = app.builds()
    targets = {build: commands_of(manifests[build]).get(command, "") for build in manifests}
    build = next((b for b in [app.active or "", *reversed(manifests)] if targets.get(b)), "")
    target = "" if command in state.get("links", []) else targets.get(build, "script")
    return system.script(app.versions / build, command), target


def _rivals(app: App, path: Path) -> list[App]:
    """The other apps that have this name in this folder."""
    return [
        other
        for other in App.all(app.home)
        if other != app and other.active
        if name_of(path) in noted_names(state := other.state_if_readable())
        if os.path.realpath(state["bin"]) == os.path.realpath(path.parent)
    ]


def _choices(home: Home) -> dict[str, str]:
    """Who has each shared name, for when its file is lost."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((home.root / "shared-names.json").read_bytes()))
    return {}


def _note_choice(home: Home, name: str, app: str | None) -> None:
    if (choices := _choices(home)).get(name) != app:
        kept = {key: value for key, value in (choices | {name: app}).items() if value}
        replace_file(home.root / "shared-names.json", json.dumps(kept, indent=1).encode() + b"\n")
