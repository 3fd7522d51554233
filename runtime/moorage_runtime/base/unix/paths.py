"""What the file tools must know of paths and files."""

import contextlib
import os
import sys
from pathlib import Path

assert sys.platform != "win32"

BINARY, NOT_THROUGH_A_LINK = 0, os.O_NOFOLLOW
START_UP_NAMES: tuple[str, ...] = ()


def why_not_a_plain_path(name: str, directory: Path) -> str:
    return ""


def start_up_places() -> list[Path]:
    """Those that only this system has."""
    return [Path.home() / "Library/LaunchAgents"]


def a_new_file_would_be_the_same(path: Path, status: os.stat_result) -> bool:
    owners = {(status.st_uid, status.st_gid), (os.geteuid(), path.parent.stat().st_gid)}
    is_plain = status.st_nlink == 1 and owners == {(os.geteuid(), os.getegid())}
    # Only on Linux can Python see attributes and access lists.
    if sys.platform == "linux" and is_plain and os.access(path.parent, os.W_OK):
        with contextlib.suppress(OSError):
            is_mounted = status.st_dev != path.parent.stat().st_dev
            return not (is_mounted or os.listxattr(path) or os.listxattr(path.parent))
    return False
