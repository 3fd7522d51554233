"""Where a repository's files are kept: here a folder on this disk."""

import contextlib
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import delete, flush, make_folder, replace_file, replacing
from moorage_versions.store import cache


class Place:
    url: str | None = None  # where users read it, if that follows from where it is
    has_folders = True

    def __init__(self, path: Path) -> None:
        self.path = path

    def __str__(self) -> str:
        return str(self.path.absolute())

    def create(self) -> None:
        make_folder(self.path)

    @contextlib.contextmanager
    def alone(self) -> Iterator[None]:
        """One publisher at a time."""
        with system.folder_lock(self.path):
            yield

    def names(self) -> list[str]:
        files = (path for path in self.path.rglob("*") if path.is_file())
        return [path.relative_to(self.path).as_posix() for path in files]

    def has(self, name: str) -> bool:
        return (self.path / name).exists()

    def file(self, name: str) -> Path:
        """On this disk, though it may have to be fetched for that."""
        return self.path / name

    def add(self, name: str, file: Path, sha256: str) -> None:
        """A file that nothing names yet. It is in its place by the next `replace`."""
        if not (target := self.path / name).exists() or cache.digest(target) != sha256:
            make_folder(target.parent)
            with replacing(target) as copy:
                flush(shutil.copyfile(file, copy))

    def replace(self, name: str, content: bytes) -> None:
        make_folder((self.path / name).parent)
        replace_file(self.path / name, content)

    def delete(self, names: Iterable[str]) -> None:
        for path in (self.path / name for name in names):
            delete(path)
            if path.parent.parent == self.path / "files":
                with contextlib.suppress(OSError):
                    path.parent.rmdir()
