"""What a launch passes on about updates: a yank, news, and that Moorage has work to do."""

import os
import sys
import time

from . import system

RETRY_SECONDS = 900  # if the check cannot run or does not finish, a launch tries again after this
WATCH_SECONDS = 5  # the least time between two launches that make sure of a watch


def mode_from_environment() -> "str | None":
    """MOORAGE_UPDATES, or off where CI is set."""
    in_ci = os.environ.get("CI", "").lower() not in ("", "0", "false")
    return os.environ.get("MOORAGE_UPDATES", "").strip().lower() or ("off" if in_ci else None)


def pass_on(app: str, build: str, is_check_due: bool) -> None:
    _show(f"{app}/yanked/{build.rpartition('-')[0]}", once=False)
    if not system.is_ours(app):
        return
    if all(map(os.isatty, (0, 1, 2))):
        _show(app + "/news", once=True)
    if _may_be_unwatched(app):
        _start_moorage(app, "--after-switch", "/unproven", WATCH_SECONDS)
    elif is_check_due and mode_from_environment() != "off":
        _start_moorage(app, "--scheduled", "/next-check", RETRY_SECONDS)


def _may_be_unwatched(app: str) -> bool:
    """Restarting a service may have killed the update that the service itself had started."""
    try:
        return not 0 < os.stat(app + "/unproven").st_mtime - time.time() <= WATCH_SECONDS
    except OSError:
        return False


def _start_moorage(app: str, option: str, stamp: str, pause: int) -> None:
    """The time of the file `stamp` keeps the next launches from doing the same."""
    import contextlib

    from .asking import installers

    with contextlib.suppress(OSError):
        os.utime(app + stamp, (time.time() + pause,) * 2)
        for installer in installers(app)[:1]:
            words = ["--ask", app, "run", "update", option, os.path.basename(app)]
            system.detach([*installer, *words], app + "/update.log")


def _show(path: str, once: bool) -> None:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read()
        if once:
            os.unlink(path)  # first, so that only one launch says it
        sys.stderr.write(text)
    except (OSError, AttributeError):
        pass
