"""A write to one build must never show in another, or in the cache.

uv clones each file out of its cache. Where the file system cannot, it makes hard links. Those stay
only for what no program rewrites in place, which is native code and bytecode.
"""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import remove
from moorage_versions.base.names import TEMPORARY


def unshare(build: Path) -> set[str]:
    """Of a build that is being made. Gives the paths that are still shared."""
    return {path for path, mode in _linked(build) if not _make_own(path, mode)}


def _make_own(path: str, mode: int) -> bool:
    """By descriptors, which takes half the time of file objects over thousands of small files."""
    with contextlib.ExitStack() as opened:
        opened.callback(os.close, source := os.open(path, os.O_RDONLY))
        if _is_never_rewritten(path, data := os.read(source, 1 << 16)):
            return False
        os.unlink(path)
        opened.callback(os.close, copy := os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode))
        while data:
            data = data[os.write(copy, data) :] or os.read(source, 1 << 20)
    return True


def unshare_in_use(build: Path, open_files: set[str]) -> None:
    """Of a committed build. An open file stays, or its holder would write to one with no name."""
    remove(staging := build / f"copies{TEMPORARY}")
    staging.mkdir()
    copies = {}
    for number, (path, _) in enumerate(list(_linked(build))):
        with open(path, "rb", 0) as file:
            if path not in open_files and not _is_never_rewritten(path, file.read(4)):
                copies[path] = shutil.copy2(path, staging / str(number))
    system.flush_tree(staging)
    for path, copy in copies.items():
        os.replace(copy, path)
    staging.rmdir()
    system.flush_tree(build)


def _is_never_rewritten(path: str, start: bytes) -> bool:
    return path.endswith(".pyc") or system.is_native(path, start)


def _linked(folder: str | Path) -> Iterator[tuple[str, int]]:
    for entry in list(os.scandir(folder)):
        if entry.is_dir(follow_symlinks=False):
            yield from _linked(entry.path)
        elif entry.is_file(follow_symlinks=False) and entry.stat().st_nlink > 1:
            yield entry.path, entry.stat().st_mode & 0o777
