"""File changes that a crash or a power cut cannot leave half done."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.names import TEMPORARY

flush, remove = system.flush, system.remove


def replace_file(path: str | os.PathLike[str], content: bytes, mode: int = 0o666) -> None:
    with replacing(path) as temporary:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            system.sync(descriptor)


def replace_pointer(path: str | os.PathLike[str], text: str) -> None:
    """A symbolic link, on a system that has those."""
    with replacing(path) as temporary:
        system.make_pointer(text, temporary)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a temporary path beside `path`. What the block makes there then takes its place."""
    folder = os.path.dirname(path) or "."
    temporary = os.path.join(folder, f".{os.urandom(6).hex()}{TEMPORARY}")
    try:
        yield temporary
        rename(temporary, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    flush(folder)


def rename(path: str | os.PathLike[str], new: str | os.PathLike[str]) -> None:
    """Over any file that is there. It waits for a reader where the system makes it."""
    launcher.patiently(os.replace, path, new)


def delete(path: str | os.PathLike[str]) -> None:
    """A file that must be gone. For one that merely should, there is `remove`."""
    with contextlib.suppress(FileNotFoundError):
        launcher.patiently(os.unlink, path)


def changed_at(facts: os.stat_result) -> int:
    """On Windows, ctime is when the file was made."""
    return max(facts.st_ctime_ns, facts.st_mtime_ns)


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Create `path` and its parents, so that they outlast a power cut."""
    if not path.is_dir():
        if path.parent != path:  # a drive that is not there
            make_folder(path.parent)
        os.makedirs(path, mode | system.PRIVATE_FOLDER, exist_ok=True)
        flush(path.parent)


def names_in(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
