"""A version that cannot start does not stay active, and one that can is never taken for broken.

One failed launch proves nothing, since the caller's variables, files or limits may be the cause.
A build is given up only if a damaged file explains the error, or if it now fails a trial that it
once passed, with nothing of the caller's.
"""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import json
import os
import resource
import shlex
import sys
import tempfile
import traceback

from . import STORE_FORMAT, builds, damage, history, notices, trials
from .hook import take_lease
from .launch import ACTIVE, FALLBACK, Launch, Refusal, active_build, read_manifest

TRIAL_SECONDS = 30
TERMINAL_SECONDS = 5  # a program that needs a terminal may wait there for ever


def fall_back(launch: Launch, error: Exception, restart: bool) -> None:
    """Start the last version that still starts, in place of this process. Or raise."""
    file = None
    if not isinstance(error, Refusal):  # which the launcher raises for what it saw itself
        file = damage.explaining(launch.path, error)
        if not file and not _fails_for_everyone(launch):
            raise error
    cause = str(error) if isinstance(error, Refusal) else describe(error)
    failure = f"{launch.name} {launch.build} cannot start: {cause}"
    if build := _go_back(launch, cause, file):
        if not restart:
            raise Refusal(f"{failure}\n  run your command again, and {build} will start")
        _warn(f"{failure}\n  going back to {build}")
        launch.hand_over(build, FALLBACK, take_lease(f"{launch.app}/versions/{build}"))
    if not isinstance(error, (Refusal, OSError)):
        traceback.print_exception(type(error), error, error.__traceback__, limit=-2)
    raise Refusal(f"{failure}\n  repair it:  {repair_command()}")


def go_back_for_the_next_launch(launch: Launch, file: str) -> None:
    cause = f"{ascii(file)[1:-1]} is missing or has changed"
    text = f"{launch.name} {launch.build} is damaged: {cause}"
    if (build := _go_back(launch, cause, file)) and build == active_build(launch.app):
        text += f"\n  the next launch goes back to {build}"
    atexit.register(_warn, text)  # below the traceback


def describe(error: Exception) -> str:
    line = traceback.format_exception_only(type(error), error)[-1].strip()
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:300])


def repair_command() -> str:
    return "sh " + shlex.quote(os.path.join(os.path.dirname(__file__), "repair.sh"))


def store_format(home: str) -> int:
    try:
        with open(home + "/format", "rb") as file:
            return int(file.read())
    except FileNotFoundError:
        return STORE_FORMAT


def _fails_for_everyone(launch: Launch) -> bool:
    # A child inherits the caller's limits, so under them its failure would say nothing.
    limits = {
        resource.RLIMIT_AS: 1 << 34,
        resource.RLIMIT_DATA: 1 << 34,
        resource.RLIMIT_NOFILE: 256,
    }
    if any(0 <= resource.getrlimit(kind)[0] < least for kind, least in limits.items()):
        return False
    with contextlib.suppress(OSError, KeyError, ValueError):
        manifest = read_manifest(launch.path)
        if manifest.get("tried") != trials.VARIABLES:
            return _fails_its_trial(launch.path, manifest, launch.command)
    return False


def _passed_by(manifest: dict[str, str], command: str) -> list[tuple[str, list[str] | None]]:
    """The trials that the command's module passed. One that never loaded has nothing to fail."""

    def module(name: str) -> str:
        target = manifest["command:" + name]
        return target.partition(":")[0] if ":" in target else name

    return [t for t in json.loads(manifest.get("trials", "[]")) if module(t[0]) == module(command)]


def _fails_its_trial(build: str, manifest: dict[str, str], command: str) -> bool:
    passed, given = _passed_by(manifest, command), manifest.get("tried", "")
    if given in (trials.NOTHING, trials.TERMINAL):
        telling = {trials.UNLOADABLE, trials.CRASHED, trials.LACKING, trials.REFUSED}
    else:  # It passed with the user's files, and may well need them.
        given, telling = trials.NOTHING, {trials.UNLOADABLE}
        passed = [(name, None) for name, _ in passed]
    seconds = TERMINAL_SECONDS if given == trials.TERMINAL else TRIAL_SECONDS
    with tempfile.TemporaryDirectory() as folder, trials.runner(folder) as runner:
        for name, arguments in passed:
            result = runner.run(build, name, manifest["command:" + name], arguments, given, seconds)
            if result.kind in telling:
                return True
    return False


def _go_back(launch: Launch, cause: str, file: str | None) -> str | None:
    """The build to start from now on. A pinned version gets no substitute."""
    for build in _candidates(launch) if launch.reason == ACTIVE else ():
        if _would_do(f"{launch.app}/versions/{build}", launch.command, file):
            with contextlib.suppress(OSError, ValueError):  # it starts even if this fails
                _repoint(launch, build, cause)
            return build
    return None


def _would_do(build: str, command: str, file: str | None) -> bool:
    """Builds share unchanged files, and so they may share the damage."""
    try:
        take_lease(build)
        manifest = read_manifest(build)
        if not ("complete" in manifest and "command:" + command in manifest):
            return False
        if not os.access(build + "/bin/python", os.X_OK):
            return False
        if file and any(damage.damaged(build, f"{build}/{file}".__eq__)):
            return False
        if not _passed_by(manifest, command):
            manifest |= {"trials": json.dumps([[command, None]]), "tried": ""}
        return not _fails_its_trial(build, manifest, command)
    except (OSError, KeyError, ValueError):
        return False


def _candidates(launch: Launch) -> list[str]:
    """Another launch may have gone back already. After that, only what was once active."""
    installed = builds.committed(launch.app)
    try:
        entries = history.load(launch.app)["history"]
        order = [*history.rollback_order(entries), *history.recently_active(entries)]
    except (OSError, ValueError):
        order = list(reversed(installed))
    wanted = dict.fromkeys([active_build(launch.app) or "", *order])
    return [build for build in wanted if build in installed and build != launch.build]


def _repoint(launch: Launch, build: str, cause: str) -> None:
    if not launch.owns_store():
        return
    with open(f"{launch.home}/locks/{launch.name}", "ab") as lock:
        # A launch never waits for an update, which is about to repoint the link anyway.
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if active_build(launch.app) == launch.build and store_format(launch.home) <= STORE_FORMAT:
            state = history.load(launch.app)
            with contextlib.suppress(OSError, KeyError):
                state.setdefault("rejected", {})[read_manifest(launch.path)["wheels"]] = cause
            history.switch(launch.app, state, build, "fallback", broken=launch.build, cause=cause)
    if os.path.lexists(f"{launch.app}/{history.SWITCHED_FROM}"):
        notices.start_updater(launch, "--after-switch")


def _warn(text: str) -> None:
    with contextlib.suppress(OSError, ValueError):  # the launch goes on if this cannot be said
        print(f"warning: {text}\n  repair it:  {repair_command()}", file=sys.stderr, flush=True)
