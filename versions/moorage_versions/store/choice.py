"""Which build starts: `+VERSION`, MOORAGE_VERSION, the nearest pin file, then the active one.

This is the one chooser. A launch that cannot look its build up gets the answer from here.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from moorage_launcher import ACTIVE, ARGUMENT, FOLDER, VARIABLE, lock_beside, pin_files
from moorage_versions.base import advice
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize, version_of
from moorage_versions.store import builds, lock_file, missing, pin_file
from moorage_versions.store.apps import App


class Request(NamedTuple):
    wanted: str
    reason: str
    origin: str  # the argument, the variable or the pin file


class Choice(NamedTuple):
    build: str
    reason: str
    why: str
    origin: str = ""
    asked: str = ""  # by a pin file: its words, or the id of its lock's build


def choose(app: App, plus: str = "", folder: str = "", words: Sequence[str] = ()) -> Choice:
    """`words` are the command and its arguments, for the advice if `plus` cannot be met."""
    if plus:
        request = Request(plus[1:], ARGUMENT, plus) if plus != "+current" else None
    else:
        request = request_here(app, folder)
    if request:
        return resolve(app, request, words)
    if not app.active:
        raise Failure(f"{app.name} has no active version", "mend it:  moorage doctor --fix")
    return Choice(app.active, ACTIVE, "it is the active version")


def request_here(app: App, folder: str = "") -> Request | None:
    """MOORAGE_VERSION is `1.2` for whatever app starts, or `moorage@1.2 black@26.1.0`."""
    variable = os.environ.get("MOORAGE_VERSION", "").strip()
    if variable and "@" not in variable:
        return Request(variable, VARIABLE, "MOORAGE_VERSION")
    entries = [entry.split("@") for entry in variable.split()]
    if not all(len(entry) == 2 and all(entry) for entry in entries):
        raise Failure(
            f"cannot read MOORAGE_VERSION, which is {variable[:200]!r}",
            "give one version, or entries like black@26.1.0 with spaces between them",
        )
    for name, wanted in entries:
        if normalize(name) == app.name:
            return Request(wanted, VARIABLE, "MOORAGE_VERSION")
    return folder_request(app, folder)


def folder_request(app: App, folder: str = "") -> Request | None:
    for path in pin_files(folder):
        if wanted := pin_file.read(path).get(app.name):
            return Request(wanted, FOLDER, path)
    return None


def resolve(app: App, request: Request, words: Sequence[str] = ()) -> Choice:
    """A missing version is an error, never a substitute."""
    wanted, reason, origin = request
    try:
        build = app.select(wanted)
    except ValueError:
        raise Failure(
            f"{origin} asks for {app.name} {wanted[:200]!r}, which is not a version",
            f"see the installed ones:  {advice.command('versions', app.name)}",
            *missing.ways_out(app, wanted, reason, words),
        ) from None
    why = f"{origin} asks for {'it' if reason == ARGUMENT else wanted}"
    if reason == FOLDER and (locked := _locked_build(app, request)):
        lock = os.path.basename(lock_beside(origin, app.name))
        return Choice(locked, reason, f"{why}, and {lock} locks this build", origin, locked)
    if not build:
        raise Failure(
            f"{origin} asks for {app.name} {wanted}, which is not installed",
            *missing.ways_to_meet(app, wanted, reason, origin, words),
            *missing.ways_out(app, wanted, reason, words),
        )
    return Choice(build, reason, why, origin, wanted)


def require(app: App, wanted: str) -> str:
    """The build that a command's argument names."""
    if build := app.find(wanted):
        return build
    raise Failure(
        f"{app.name} {wanted} is not installed",
        *missing.how_to_get(app, wanted.strip().removeprefix("+")),
        app.see_versions,
    )


def _locked_build(app: App, request: Request) -> str | None:
    """None if the pin has no lock. If it has, no other build of that version will do."""
    path = lock_beside(request.origin, app.name)
    if (noted := lock_file.noted_build(app, path)) is None:
        return None
    manifests = app.builds()
    if not (build := builds.by_id(manifests, noted)):
        raise Failure(
            f"{path} locks a build of {app.name} that is not installed",
            f"install it:  {missing.sync_command(request.origin)}",
            f"or unpin:    moorage unpin --app {app.name}",
        )
    if not builds.select({build: manifests[build]}, [], request.wanted):
        raise Failure(
            f"{request.origin} asks for {app.name} {request.wanted}, "
            f"but {path} holds {version_of(build)}",
            f"lock what it asks for:  moorage pin --lock --app {app.name}",
        )
    return build
