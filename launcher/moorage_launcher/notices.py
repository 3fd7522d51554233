"""What a launch passes on about updates: a yank, news, and that a check is due."""

import os
import sys
import time

from . import system

RETRY_SECONDS = 900  # if the check cannot run or does not finish, a launch tries again after this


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
    if is_check_due and mode_from_environment() != "off":
        import contextlib

        from .asking import installers

        with contextlib.suppress(OSError):
            os.utime(app + "/next-check", (time.time() + RETRY_SECONDS,) * 2)
            for installer in installers(app)[:1]:
                check = ["--ask", app, "run", "update", "--scheduled", os.path.basename(app)]
                system.detach([*installer, *check], app + "/update.log")


def _show(path: str, once: bool) -> None:
    try:
        with open(path, encoding="utf-8", errors="replace") as file:
            text = file.read()
        if once:
            os.unlink(path)  # first, so that only one launch says it
        sys.stderr.write(text)
    except (OSError, AttributeError):
        pass
