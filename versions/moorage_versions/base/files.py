"""File changes that a crash or a power cut cannot leave half done."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

TEMPORARY = ".moorage-new"


def flush(path: str | os.PathLike[str]) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def replace_file(path: str | os.PathLike[str], content: bytes, mode: int = 0o666) -> None:
    with replacing(path) as temporary:
        descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode)
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)


def replace_link(path: str | os.PathLike[str], target: str) -> None:
    with replacing(path) as temporary:
        os.symlink(target, temporary)


@contextlib.contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[str]:
    """Gives a temporary path beside `path`. What the block makes there then takes its place."""
    folder = os.path.dirname(path) or "."
    temporary = os.path.join(folder, f".{os.urandom(6).hex()}{TEMPORARY}")
    try:
        yield temporary
        os.replace(temporary, path)
    except BaseException as error:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, os.fspath(path)) from error
        raise
    flush(folder)


def make_folder(path: Path, mode: int = 0o777) -> None:
    """Create `path` and its parents, so that they outlast a power cut."""
    if not path.is_dir():
        make_folder(path.parent)
        os.makedirs(path, mode, exist_ok=True)
        flush(path.parent)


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
