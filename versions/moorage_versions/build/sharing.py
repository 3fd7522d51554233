"""A write to one build must never show in another, or in the cache.

uv clones each file out of its cache. Where the file system cannot, it makes hard links. Those stay
only for what no program rewrites in place, which is native code and bytecode.
"""

import contextlib
import hashlib
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import remove
from moorage_versions.base.names import TEMPORARY
from moorage_versions.store import records


class Unsharing:
    """For a build that is being made."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.shared: set[str] = set()  # the paths that stay so
        self.hashes: dict[str, str] = {}  # of the copies, which then need not be read again

    def linked(self) -> list[tuple[str, int]]:
        return list(_linked(self.build))

    def copy(self, files: list[tuple[str, int]]) -> None:
        """In two halves, since it is mostly the kernel's work."""
        with ThreadPoolExecutor(1) as pool:
            first = pool.submit(self._copy, files[: len(files) // 2])
            self._copy(files[len(files) // 2 :])
        first.result()

    def _copy(self, files: list[tuple[str, int]]) -> None:
        for path, mode in files:
            # uv may be at work on another package, which may ship the same path.
            with contextlib.suppress(FileExistsError):
                if found := _make_own(path, mode):
                    self.hashes[path] = found
                    self.shared.discard(path)
                else:
                    self.shared.add(path)


def _make_own(path: str, mode: int) -> str | None:
    """By descriptors, which takes half the time of file objects. Gives the hash of the copy."""
    source, digest = os.open(path, os.O_RDONLY), hashlib.sha256()
    try:
        if _is_never_rewritten(path, data := os.read(source, 1 << 16)):
            return None
        os.unlink(path)
        copy = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        try:
            while data:
                digest.update(data[: (written := os.write(copy, data))])
                data = data[written:] or os.read(source, 1 << 16)
        finally:
            os.close(copy)
    finally:
        os.close(source)
    return records.as_text(digest)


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
