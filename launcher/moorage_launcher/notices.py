"""What a launch passes on about updates: news, a yank, and that a check is due."""

from __future__ import annotations

import contextlib
import os
import sys
import time

from .launch import Launch, active_build

# If the updater cannot run or does not finish, a launch tries again after this long.
RETRY_SECONDS = 900


def yank_warning(app: str, version: str) -> str:
    try:
        with open(f"{app}/yanked/{version}", encoding="utf-8", errors="replace") as file:
            return file.read()
    except OSError:
        return ""


def show(launch: Launch) -> None:
    with contextlib.suppress(OSError, AttributeError):
        sys.stderr.write(yank_warning(launch.app, launch.build.rpartition("-")[0]))
    if all(map(os.isatty, (0, 1, 2))) and launch.owns_store():
        news = launch.app + "/news"
        with contextlib.suppress(OSError), open(news, encoding="utf-8", errors="replace") as file:
            os.unlink(news)  # first, so that only one launch says it
            sys.stderr.write(file.read())


def mode_from_environment() -> str | None:
    """MOORAGE_UPDATES, or off where CI is set."""
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return os.environ.get("MOORAGE_UPDATES", "").strip().lower() or ("off" if in_ci else None)


def start_check(launch: Launch) -> None:
    if mode_from_environment() == "off" or not active_build(launch.home + "/apps/moorage"):
        return
    if launch.owns_store():
        with contextlib.suppress(OSError):
            os.utime(launch.app + "/next-check", (time.time() + RETRY_SECONDS,) * 2)
            start_updater(launch, "--scheduled")


def start_updater(launch: Launch, option: str) -> None:
    """Detached. The launch waits for one fork. Raises OSError."""
    if not (build := active_build(moorage := launch.home + "/apps/moorage")):
        return
    if child := os.fork():
        os.waitpid(child, 0)
        return
    try:
        os.setsid()
        if not os.fork():  # so that the program is left no child to wait for
            _become_updater(launch, f"{moorage}/versions/{build}/bin/python", option)
    finally:
        os._exit(0)


def _become_updater(launch: Launch, python: str, option: str) -> None:
    os.chdir("/")
    os.nice(10)
    # It must not keep the caller's terminal, pipes or locks open.
    for name in os.listdir("/dev/fd"):
        with contextlib.suppress(OSError):
            os.close(int(name))
    os.open(os.devnull, os.O_RDONLY)
    os.dup(os.open(launch.app + "/update.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600))
    for descriptor in 0, 1, 2:
        os.set_inheritable(descriptor, True)
    if os.environ.get("MOORAGE_HOME"):
        os.environ["MOORAGE_HOME"] = launch.home
    words = ["moorage", "moorage", "update", option, launch.name]
    os.execv(python, [python, "-I", launch.launcher, *words])
