"""A version that cannot start does not stay active."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import shlex
import subprocess
import sys
import traceback

from . import STORE_FORMAT, builds, history
from .launch import ACTIVE, Launch, Refusal, active_build, read_manifest, take_lease

TRIAL_SECONDS = 30
# Runs a console script as a module, which imports its entry point and calls nothing.
IMPORT_ONLY = "import runpy, sys; del sys.argv[0]; runpy.run_path(sys.argv[0])"


def fall_back(launch: Launch, error: Exception, restart: bool) -> None:
    """Start the last version that still starts, in place of this process. Or raise."""
    if starts(launch.path, launch.command):
        raise error  # the program's own doing, or that of this one call
    cause = str(error) if isinstance(error, Refusal) else describe(error)
    failure = f"{launch.name} {launch.build} cannot start: {cause}"
    if launch.reason == ACTIVE:
        for build in _candidates(launch):
            path = f"{launch.app}/versions/{build}"
            if starts(path, launch.command):
                with contextlib.suppress(OSError, ValueError):  # it starts even if this fails
                    _repoint(launch, build, cause)
                if not restart:
                    raise Refusal(f"{failure}\n  run your command again, and {build} will start")
                with contextlib.suppress(OSError):  # and if this cannot be said
                    print(f"warning: {failure}\n  going back to {build}", file=sys.stderr)
                    print(f"  repair it:  {repair_command()}", file=sys.stderr, flush=True)
                launch.hand_over(build, ACTIVE, take_lease(path))
    if not isinstance(error, (Refusal, OSError)):
        traceback.print_exception(type(error), error, error.__traceback__, limit=-2)
    raise Refusal(f"{failure}\n  repair it:  {repair_command()}")


def describe(error: Exception) -> str:
    line = traceback.format_exception_only(type(error), error)[-1].strip()
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line[:300])


def repair_command() -> str:
    return "sh " + shlex.quote(os.path.join(os.path.dirname(__file__), "repair.sh"))


def call(build: str, command: str, target: str, arguments: list[str] | None) -> list[str]:
    """How to run a build's command without the launcher. No arguments: only load it."""
    python, script = [build + "/bin/python", "-I"], f"{build}/bin/{command}"
    if arguments is not None:
        return [*(python if target != "binary" else []), script, *arguments]
    if ":" in target:
        return [*python, "-c", IMPORT_ONLY, script]
    return [*python, "-c", "import sys; open(sys.argv[1])", script]


def starts(build: str, command: str) -> bool:
    """Whether `command` loads, and the trial that the build once passed still passes."""
    try:
        take_lease(build)
        manifest = read_manifest(build)
        trials = [(command, None), *json.loads(manifest.get("trials", "[]"))]
        for name, arguments in trials:
            subprocess.run(
                call(build, name, manifest["command:" + name], arguments),
                cwd="/",
                check=True,
                timeout=TRIAL_SECONDS,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
    except (OSError, KeyError, ValueError, subprocess.SubprocessError):
        return False
    return "complete" in manifest


def store_format(home: str) -> int:
    try:
        with open(home + "/format", "rb") as file:
            return int(file.read())
    except FileNotFoundError:
        return STORE_FORMAT


def _candidates(launch: Launch) -> list[str]:
    """Another launch may have gone back already. After that, only what was once active."""
    installed = builds.committed(launch.app)
    try:
        entries = history.load(launch.app)["history"]
        order = [*history.way_back(entries), *history.recently_active(entries)]
    except (OSError, ValueError):
        order = list(reversed(installed))
    wanted = dict.fromkeys([active_build(launch.app) or "", *order])
    return [build for build in wanted if build in installed and build != launch.build]


def _repoint(launch: Launch, build: str, cause: str) -> None:
    with open(f"{launch.home}/locks/{launch.name}", "ab") as lock:
        # A launch never waits for an update, which is about to repoint the link anyway.
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if active_build(launch.app) == launch.build and store_format(launch.home) <= STORE_FORMAT:
            state = history.load(launch.app)
            with contextlib.suppress(OSError, KeyError):
                state.setdefault("rejected", {})[read_manifest(launch.path)["wheels"]] = cause
            history.switch(launch.app, state, build, "fallback", broken=launch.build, cause=cause)
