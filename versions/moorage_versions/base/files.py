"""File changes that a crash or a power cut cannot leave half done."""

import contextlib
import os
import sys
from pathlib import Path

from moorage_launcher.durable import flush, replace_file, replace_link

__all__ = [
    "flush",
    "flush_tree",
    "make_folder",
    "names_in",
    "remove",
    "replace_file",
    "replace_link",
]


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Create `path` and its parents, so that they outlast a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        os.makedirs(path, mode, exist_ok=True)
        flush(path.parent)


def flush_tree(folder: Path) -> None:
    if sys.platform != "linux":
        for parent, _, names in os.walk(folder):
            for path in [parent, *(os.path.join(parent, name) for name in names)]:
                flush(path)
        flush(folder.parent)
        return
    import ctypes

    # One syncfs takes a tenth of the time of an fsync for each of a thousand files.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []


def remove(path: Path) -> None:
    """Delete a file or a tree as far as possible. What stays is rubbish for the next sweep."""
    import shutil

    with contextlib.suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)
