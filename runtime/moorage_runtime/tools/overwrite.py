"""Give a file new content, and change nothing else about it."""

import contextlib
import os
import stat
from pathlib import Path

from moorage_versions.base.files import replace_file


def overwrite(path: Path, before: bytes | None, after: bytes) -> None:
    if before is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        return replace_file(path, after)
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    if _a_new_file_would_be_the_same(path, status):
        replace_file(path, after, mode)  # In one step, whatever crashes.
    else:
        _in_place(path, before, after)
    if stat.S_IMODE(path.stat().st_mode) != mode:  # by the umask, or since a write clears setuid
        with contextlib.suppress(PermissionError):
            path.chmod(mode)
    return None


def _a_new_file_would_be_the_same(path: Path, status: os.stat_result) -> bool:
    owners = {(status.st_uid, status.st_gid), (os.geteuid(), path.parent.stat().st_gid)}
    is_plain = status.st_nlink == 1 and owners == {(os.geteuid(), os.getegid())}
    # Only on Linux can Python see attributes and access lists.
    if not (is_plain and os.access(path.parent, os.W_OK) and hasattr(os, "listxattr")):
        return False
    with contextlib.suppress(OSError):
        is_mounted = status.st_dev != path.parent.stat().st_dev
        return not (is_mounted or os.listxattr(path) or os.listxattr(path.parent))
    return False


def _in_place(path: Path, before: bytes, after: bytes) -> None:
    descriptor = os.open(path, os.O_WRONLY | os.O_NOFOLLOW)
    try:
        # What is new at the end comes first, so that a full disk shows before any byte is lost.
        _write(descriptor, after[len(before) :], len(before))
        _write(descriptor, after[: len(before)], 0)
        os.ftruncate(descriptor, len(after))
        os.fsync(descriptor)
    except OSError:
        with contextlib.suppress(OSError):
            os.ftruncate(descriptor, len(before))
            _write(descriptor, before, 0)
        raise
    finally:
        os.close(descriptor)


def _write(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    while done < len(data):
        done += os.pwrite(descriptor, data[done:], offset + done)
