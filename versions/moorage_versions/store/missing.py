"""What to do about a version that is asked for and not installed, in commands that can be pasted.

No install brings a build's id back, so there the request itself has to change.
"""

import contextlib
import os
import re
from collections.abc import Sequence
from typing import Any

from moorage_launcher import ARGUMENT, FOLDER, pin_files
from moorage_versions.base import advice, system
from moorage_versions.base.names import is_build_id, normalize, version_of
from moorage_versions.store import builds
from moorage_versions.store.apps import App


def ways_to_meet(
    app: App, wanted: str, reason: str, origin: str, words: Sequence[str]
) -> list[str]:
    version = _stand_in(app, wanted)
    if reason == FOLDER and not version:
        steps, sync = how_to_get(app, wanted), sync_command(origin)
        if steps[1:]:  # only the user knows a source that has it
            return [*steps, f"then the rest that is pinned here:  {sync}"]
        return [f"get all that is pinned here:  {sync}", "or just " + steps[0]]
    if not version or (reason == ARGUMENT and not words):
        return how_to_get(app, wanted)
    if reason == FOLDER:
        change = _beside(origin, f"moorage pin {system.quote(version)} --app {app.name}")
    elif reason == ARGUMENT:
        change = system.join([words[0], "+" + version, *words[1:]])
    else:
        change = _export(os.environ["MOORAGE_VERSION"].replace(wanted, version))
    return take(app, version, change)


def ways_out(app: App, wanted: str, reason: str, words: Sequence[str]) -> list[str]:
    """How to stop asking for it."""
    if reason == FOLDER:
        return [f"or unpin:    moorage unpin --app {app.name}"]
    if reason == ARGUMENT:
        again = system.join([*words[:1], "+current", "+" + wanted, *words[1:]])
        return [f"or, if that argument is for {app.name} itself:  {again}"] if words else []
    entries = os.environ["MOORAGE_VERSION"].split()
    rest = [e for e in entries if "@" in e and normalize(e.partition("@")[0]) != app.name]
    lines = [f"or stop asking for it:  {_export(' '.join(rest))}"]
    with contextlib.suppress(ValueError, StopIteration):
        if "@" not in "".join(entries):
            other = next(other.name for other in App.all(app.home) if other.select(wanted))
            only = _export(f"{other}@{''.join(wanted.split())}")
            lines.append(f"or, if it is meant for {other}:  {only}")
    return lines


def sync_command(pin_file: str) -> str:
    """`sync` reads only the nearest file."""
    return "moorage sync" if pin_files()[:1] == [pin_file] else _beside(pin_file, "moorage sync")


def take(app: App, version: str, command: str) -> list[str]:
    """`command` needs `version`, which is installed first if it has to be."""
    if app.select(version):
        return [f"take {version}, which is installed:  {command}"]
    return _install(f"install {version}, and take that", app, version, command)


def how_to_get(app: App, wanted: str) -> list[str]:
    if not (version := _stand_in(app, wanted)):
        return _install("install it", app, wanted)
    if app.select(version):
        return [f"ask for {version}, which is installed, in place of that build"]
    return _install(f"ask for {version} in place of that build, once you install it", app, version)


def wheel_beside(source: dict[str, Any], wanted: str) -> str | None:
    """The newest that fits, of those whose names differ from the source's in the version alone."""
    from packaging.version import Version

    folder, known = os.path.split(source["location"])
    found = {}
    with contextlib.suppress(OSError, ValueError):
        name, _, tags = known.split("-", 2)
        for file in os.listdir(folder):
            match = re.fullmatch(f"{re.escape(name)}-([^-]+)-{re.escape(tags)}", file)
            if match and match[1] in builds.specifier(wanted):
                found[Version(match[1])] = os.path.join(folder, file)
    extras = f"[{','.join(source['extras'])}]" if source.get("extras") else ""
    return found[max(found)] + extras if found else None


def _install(label: str, app: App, wanted: str, then: str = "") -> list[str]:
    def line_of(command: str) -> str:
        return f"{label}:  {system.and_then(command, then) if then else command}"

    source, is_range = app.state_if_readable().get("source", {}), builds.is_range(wanted)
    words = [*(["--no-switch"] if is_range else []), app.name + builds.with_operators(wanted)]
    # These hold one version, whatever is asked of them. In git, a tag can give another.
    if (kind := source.get("kind")) in ("wheel", "folder", "bundle") or (
        kind == "git" and is_range
    ):
        words = ["--no-switch", (kind == "wheel" and wheel_beside(source, wanted)) or "SOURCE"]
    elif advice.has_own_commands(app.name) and not is_range:
        return [line_of(f"{advice.command('update', app.name)} --to {system.quote(wanted)}")]
    line = line_of(system.join(["moorage", "install", *words]))
    return [line, "(SOURCE is a wheel, folder or URL that has it)"] if "SOURCE" in words else [line]


def _stand_in(app: App, wanted: str) -> str | None:
    """For a build's id: its version, or the active one if that is not known."""
    if not is_build_id(wanted):
        return None
    build = next((build for build in app.recently_active() if build[-8:] == wanted), wanted)
    if re.fullmatch(r"20\d{6}", build):  # a date that serves as a version
        return None
    with contextlib.suppress(ValueError):
        builds.specifier(version := version_of(build))
        return version
    return version_of(app.active or "") or "0"


def _beside(pin_file: str, command: str) -> str:
    folder = os.path.dirname(pin_file)
    return command if folder == os.getcwd() else system.in_folder(folder, command)


def _export(value: str) -> str:
    return system.to_set("MOORAGE_VERSION", value)
