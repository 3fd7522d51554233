"""Which version applies here: `+VERSION`, then MOORAGE_VERSION, then the nearest pin file."""

from __future__ import annotations

import contextlib
import os
import sys
from collections import namedtuple

from . import builds, shortcuts
from .launch import ACTIVE, ARGUMENT, FOLDER, VARIABLE, Launch, Refusal, active_build, pin_files

VersionRequest = namedtuple("VersionRequest", ["wanted", "reason", "origin"])


def choose_for(launch: Launch) -> tuple[str, str] | None:
    """The build and the reason for it, or None where nothing speaks against the active one."""
    facts = shortcuts.gather(launch)
    request = _request_for(launch)
    if request is None:
        if active := active_build(launch.app):
            shortcuts.leave(launch, facts, (active, ACTIVE))
        return None
    if request.reason != FOLDER:
        choice = resolve(launch.app, request, launch), request.reason
        shortcuts.leave(launch, facts, choice)
        return choice

    from . import lock_file, pin_records

    lock, lock_time = lock_file.beside(request.origin, launch.name), None
    try:
        lock_time = shortcuts.settled_time(lock)
    except (OSError, ValueError):
        facts = None
    choice = resolve(launch.app, request, launch), FOLDER
    # A file that came with a clone protects its version from its first use on.
    with contextlib.suppress(OSError):  # a read-only home is not pruned either
        if launch.owns_store():
            record = pin_records.write_for_folder(launch.app, request.origin, choice[0])
            shortcuts.leave(launch, facts, choice, record, (lock, lock_time))
    return choice


def _request_for(launch: Launch) -> VersionRequest | None:
    if launch.wanted == "current":
        return None
    if launch.wanted:
        return VersionRequest(launch.wanted, ARGUMENT, "+" + launch.wanted)
    try:
        request = request_here(launch.name)
    except ImportError:  # no tomllib before Python 3.11, but Moorage's own Python has it
        moorage = launch.home + "/apps/moorage"
        with contextlib.suppress(OSError):
            launch.restart(active_build(moorage) or "", app=moorage)
        raise Refusal(
            f"reading {pin_files()[0]} needs Python 3.11, and {launch.name} runs on "
            f"{sys.version.split()[0]}\n  let Moorage lend its own:  moorage setup"
        ) from None
    return request


def request_here(name: str, folder: str = "") -> VersionRequest | None:
    """MOORAGE_VERSION is `1.2` for whatever app starts, or `moorage@1.2 black@26.1.0`."""
    variable = os.environ.get("MOORAGE_VERSION", "").strip()
    if variable and "@" not in variable:
        return VersionRequest(variable, VARIABLE, "MOORAGE_VERSION")
    for app, _, wanted in (entry.partition("@") for entry in variable.split()):
        if app.lower().replace("_", "-") == name:
            return VersionRequest(wanted, VARIABLE, "MOORAGE_VERSION")
    return folder_request(name, folder)


def folder_request(name: str, folder: str = "") -> VersionRequest | None:
    for path in pin_files(folder):
        from . import pin_file

        if wanted := pin_file.read(path).get(name):
            return VersionRequest(wanted, FOLDER, path)
    return None


def resolve(app: str, request: VersionRequest, launch: Launch | None = None) -> str:
    """A missing version is an error, never a substitute."""
    name, (wanted, reason, origin) = os.path.basename(app), request
    try:
        build = builds.find(app, wanted)
        if reason == FOLDER and (locked := _locked_build(app, request)):
            return locked
        if build:
            return build
        is_version = True
    except ValueError:
        is_version = False

    from . import missing

    if is_version:
        what = f"{origin} asks for {name} {wanted}, which is not installed"
        advice = missing.advice(app, wanted, reason, origin, launch)
    else:
        what = f"{origin} asks for {name} {wanted!r}, which is not a version"
        advice = [f"see the installed ones:  moorage versions {name}"]
        advice += missing.ways_out(app, wanted, reason, launch)
    raise Refusal("\n  ".join([what, *advice]))


def _locked_build(app: str, request: VersionRequest) -> str | None:
    """None if the pin has no lock. If it has, no other build of that version will do."""
    from . import lock_file

    name = os.path.basename(app)
    path = lock_file.beside(request.origin, name)
    if (document := lock_file.read(path)) is None:
        return None
    noted, manifests = lock_file.noted_build(app, document), builds.committed(app)
    if builds.is_build_id(noted) and (build := builds.select(manifests, None, noted)):
        if builds.select({build: manifests[build]}, None, request.wanted):
            return build
        raise Refusal(
            f"{request.origin} asks for {name} {request.wanted}, "
            f"but {path} holds {builds.version_of(build)}\n"
            f"  lock what it asks for:  moorage pin --lock --app {name}"
        )
    from .missing import sync_command

    raise Refusal(
        f"{path} locks a build of {name} that is not installed\n"
        f"  install it:  {sync_command(request.origin)}\n"
        f"  or unpin:    moorage unpin --app {name}"
    )


def install_command(name: str, wanted: str) -> str:
    import shlex

    from .specifiers import is_range

    if builds.is_build_id(wanted):
        wanted = builds.version_of(wanted) or wanted
    wanted = "".join(wanted.split())
    requirement = name + ("==" if wanted[0].isalnum() else "") + wanted
    return f"moorage install {'--no-switch ' * is_range(wanted)}{shlex.quote(requirement)}"
