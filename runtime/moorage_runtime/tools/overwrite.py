"""Give a file new content, and change nothing else about it."""

import contextlib
import os
import stat
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_runtime.base import system
from moorage_versions.base.files import replace_file


def overwrite(path: Path, before: bytes | None, after: bytes) -> None:
    if before is None:
        path.parent.mkdir(parents=True, exist_ok=True)
        return replace_file(path, after)
    status = path.stat()
    mode = stat.S_IMODE(status.st_mode)
    if system.a_new_file_would_be_the_same(path, status):
        replace_file(path, after, mode)  # In one step, whatever crashes.
    else:
        _in_place(path, before, after)
    if stat.S_IMODE(path.stat().st_mode) != mode:  # by the umask, or since a write clears setuid
        with contextlib.suppress(PermissionError):
            path.chmod(mode)
    return None


def _in_place(path: Path, before: bytes, after: bytes) -> None:
    descriptor = launcher.patiently(
        os.open, path, os.O_WRONLY | system.BINARY | system.NOT_THROUGH_A_LINK
    )
    try:
        # What is new at the end comes first, so that a full disk shows before any byte is lost.
        _write(descriptor, after[len(before) :], len(before))
        _write(descriptor, after[: len(before)], 0)
        os.ftruncate(descriptor, len(after))
        system.sync(descriptor)
    except OSError:
        with contextlib.suppress(OSError):
            os.ftruncate(descriptor, len(before))
            _write(descriptor, before, 0)
        raise
    finally:
        os.close(descriptor)


def _write(descriptor: int, data: bytes, offset: int) -> None:
    done = 0
    os.lseek(descriptor, offset, os.SEEK_SET)
    while done < len(data):
        done += os.write(descriptor, data[done:])
