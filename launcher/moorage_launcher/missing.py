"""What to do about a version that is asked for and not installed, in commands that can be pasted.

No install brings a build's id back, so there the request itself has to change.
"""

from __future__ import annotations

import contextlib
import os
import re
import shlex
from typing import Any

from . import builds, history, specifiers
from .launch import ARGUMENT, FOLDER, Launch, active_build, pin_files
from .pin_file import normalize

_SOURCE = "SOURCE"


def advice(app: str, wanted: str, reason: str, origin: str, launch: Launch | None) -> list[str]:
    name = os.path.basename(app)
    if not (version := _stand_in(app, wanted)):
        steps = how_to_get(app, wanted)
        if reason == FOLDER and steps[1:]:  # only the user knows a source that has it
            steps.append(f"then the rest that is pinned here:  {sync_command(origin)}")
        elif reason == FOLDER:
            steps = [f"get all that is pinned here:  {sync_command(origin)}", "or just " + steps[0]]
        return [*steps, *ways_out(app, wanted, reason, launch)]
    if reason == FOLDER:
        change = shlex.join(["moorage", "pin", version, "--app", name])
        if (folder := os.path.dirname(origin)) != os.getcwd():
            change = f"(cd {shlex.quote(folder)} && {change})"
    elif reason == ARGUMENT and launch:
        change = shlex.join([launch.command, "+" + version, *launch.arguments])
    else:
        change = _export(os.environ["MOORAGE_VERSION"].replace(wanted, version))
    return [*take(app, version, change), *ways_out(app, wanted, reason, launch)]


def sync_command(pin_file: str) -> str:
    """`sync` reads only the nearest file."""
    if pin_files()[:1] == [pin_file]:
        return "moorage sync"
    return f"(cd {shlex.quote(os.path.dirname(pin_file))} && moorage sync)"


def take(app: str, version: str, command: str) -> list[str]:
    """`command` needs `version`, which is installed first if it has to be."""
    if builds.find(app, version):
        return [f"take {version}, which is installed:  {command}"]
    return _install(f"install {version}, and take that", app, version, f" && {command}")


def how_to_get(app: str, wanted: str) -> list[str]:
    if not (version := _stand_in(app, wanted)):
        return _install("install it", app, wanted)
    if builds.find(app, version):
        return [f"ask for {version}, which is installed, in place of that build"]
    return _install(f"ask for {version} in place of that build, once you install it", app, version)


def ways_out(app: str, wanted: str, reason: str, launch: Launch | None) -> list[str]:
    """How to stop asking for it."""
    name = os.path.basename(app)
    if reason == FOLDER:
        return [f"or unpin:    moorage unpin --app {name}"]
    if reason == ARGUMENT and launch:
        again = shlex.join([launch.command, "+current", "+" + wanted, *launch.arguments])
        return [f"or, if that argument is for {name} itself:  {again}"]
    entries = os.environ["MOORAGE_VERSION"].split()
    rest = [e for e in entries if "@" in e and normalize(e.partition("@")[0]) != name]
    lines = [f"or stop asking for it:  {_export(' '.join(rest))}"]
    if "@" not in "".join(entries) and (other := _app_that_has(os.path.dirname(app), wanted)):
        only = _export(f"{other}@{''.join(wanted.split())}")
        lines.append(f"or, if it is meant for {other}:  {only}")
    return lines


def _install(label: str, app: str, wanted: str, then: str = "") -> list[str]:
    words = _install_arguments(app, wanted)
    line = f"{label}:  {shlex.join(['moorage', 'install', *words])}{then}"
    return [line, *[f"({_SOURCE} is a wheel, folder or URL that has it)"] * (_SOURCE in words)]


def _install_arguments(app: str, wanted: str) -> list[str]:
    source, is_range = _state(app).get("source", {}), specifiers.is_range(wanted)
    kind = source.get("kind")
    # These hold one version, whatever is asked of them. In git, a tag can give another.
    if kind in ("wheel", "folder", "bundle") or (kind == "git" and is_range):
        return ["--no-switch", (kind == "wheel" and wheel_beside(source, wanted)) or _SOURCE]
    clauses = "".join(wanted.split()).split(",")
    specifier = ",".join("==" * clause[0].isalnum() + clause for clause in clauses)
    return [*["--no-switch"] * is_range, os.path.basename(app) + specifier]


def wheel_beside(source: dict[str, Any], wanted: str) -> str | None:
    """The newest that fits, of those whose names differ from the source's in the version alone."""
    folder, known = os.path.split(source["location"])
    found = {}
    with contextlib.suppress(OSError, ValueError):
        name, _, tags = known.split("-", 2)
        for file in os.listdir(folder):
            match = re.fullmatch(f"{re.escape(name)}-([^-]+)-{re.escape(tags)}", file)
            with contextlib.suppress(ValueError):
                if match and specifiers.matches(match[1], wanted):
                    found[specifiers.key(match[1])] = os.path.join(folder, file)
    extras = f"[{','.join(source['extras'])}]" if source.get("extras") else ""
    return found[max(found)] + extras if found else None


def _stand_in(app: str, wanted: str) -> str | None:
    """For a build's id: its version, or the active one if that is not known."""
    if not builds.is_build_id(wanted):
        return None
    once_active = [entry["build"] for entry in _state(app).get("history", [])]
    build = next((build for build in once_active if build[-8:] == wanted), wanted)
    if re.fullmatch(r"20\d{6}", build):  # a date that serves as a version
        return None
    with contextlib.suppress(ValueError):
        specifiers.key(version := builds.version_of(build))
        return version
    return builds.version_of(active_build(app) or "") or "0"


def _app_that_has(apps: str, wanted: str) -> str | None:
    with contextlib.suppress(OSError, ValueError):
        return next(
            (a for a in sorted(os.listdir(apps)) if builds.find(f"{apps}/{a}", wanted)), None
        )
    return None


def _export(value: str) -> str:
    return f"export MOORAGE_VERSION={shlex.quote(value)}" if value else "unset MOORAGE_VERSION"


def _state(app: str) -> dict[str, Any]:
    try:
        return history.load(app)
    except (OSError, ValueError):  # it may be another user's
        return {}
