"""Flushing, locking, linking and deleting."""

import contextlib
import errno
import fcntl
import os
import stat
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from moorage_launcher import system as launcher

assert sys.platform != "win32"

PRIVATE_FOLDER, READ_ONLY_FILE = 0o700, 0o444
LINK_MODE = "clone"  # how uv takes a file out of its cache
HASH_DIGITS = 64  # in a folder's name
DISK_FULL = errno.ENOSPC  # as the system numbers that error
_F_FULLFSYNC = 51
_NATIVE_STARTS = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"  # the others are Mach-O's

make_pointer = make_alias = os.symlink


def sync(descriptor: int) -> None:
    """On macOS, fsync leaves the data in the drive's cache, to be written in any order."""
    if sys.platform == "darwin":
        with contextlib.suppress(OSError):  # a network's file system may not have it
            fcntl.fcntl(descriptor, _F_FULLFSYNC)
            return
    os.fsync(descriptor)


def flush(path: str | os.PathLike[str]) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    with _opened(path) as descriptor:
        sync(descriptor)


def flush_tree(folder: Path, *, names_only: bool = False) -> None:
    if flush_ahead(folder):
        return
    for parent, _, names in os.walk(folder):
        for path in [parent, *(os.path.join(parent, name) for name in names if not names_only)]:
            with contextlib.suppress(FileNotFoundError):  # a program may be at work there
                if stat.S_IFMT(os.lstat(path).st_mode) in (stat.S_IFREG, stat.S_IFDIR):
                    with _opened(path) as descriptor:
                        os.fsync(descriptor)
    flush(folder.parent)  # which empties the drive's cache, once for all


def flush_ahead(folder: Path) -> bool:
    """Where that takes one call, which needs a tenth of the time of one for each file."""
    if sys.platform != "linux":
        return False
    import ctypes

    with _opened(folder) as descriptor:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    return True


def flock(descriptor: int, *, shared: bool = False, wait: bool = False) -> bool:
    """False if the file system has no locks. Without `wait`, raises BlockingIOError."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # ENOLCK, ENOSYS and EOPNOTSUPP, and numbers of some vendors' own
        return False
    return True


@contextlib.contextmanager
def exclusive_lease(lease: Path) -> Iterator[bool]:
    """False if the file system has no locks. Raises BlockingIOError if a process has it."""
    # For writing where that is allowed, since NFS gives an exclusive lock to no other.
    with open(lease, "r+b" if os.access(lease, os.W_OK) else "rb") as file:
        yield flock(file.fileno())


@contextlib.contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """It leaves no file there. Where the file system has no such lock, it does nothing."""
    with _opened(folder) as descriptor:
        flock(descriptor, wait=True)
        yield


@contextlib.contextmanager
def secret_file(content: bytes) -> Iterator[tuple[str, list[int]]]:
    """A path that a child can read once, and the descriptors to pass. It reaches no disk."""
    from concurrent.futures import ThreadPoolExecutor

    def write() -> None:
        with contextlib.suppress(BrokenPipeError), open(writing, "wb") as file:
            file.write(content)

    reading, writing = os.pipe()
    with ThreadPoolExecutor(1) as pool:
        written = pool.submit(write)
        try:
            if len(content) <= 4096:  # what any pipe holds with no reader
                written.result()  # so that a child never reads an empty file for a failed write
            yield f"/dev/fd/{reading}", [reading]
        finally:
            os.close(reading)
        written.result()


def remove(path: Path) -> None:
    """Delete a file or a tree as far as possible. What stays is rubbish for the next sweep."""
    import shutil

    with contextlib.suppress(OSError):
        path.unlink()
    shutil.rmtree(path, ignore_errors=True)


def remove_though_in_use(path: Path, up_to: Path | None = None) -> None:
    remove(path)


def delete_unless_in_use(path: Path) -> bool:
    path.unlink(missing_ok=True)
    return True


def is_native(path: str, start: bytes) -> bool:
    """Whether a file that begins so is a library or a program in machine code."""
    return start.startswith(_NATIVE_STARTS) or path.endswith((".so", ".dylib", ".exe"))


def size_on_disk(facts: os.stat_result) -> int:
    return facts.st_blocks * 512


def is_open_to_all(folder: str) -> bool:
    return bool(os.stat(folder).st_mode & stat.S_IWOTH)


def other_owner(path: Path) -> str | None:
    """As sudo names that user. None if this process may change what is there."""
    import pwd

    if not launcher.guest_in(str(path)):
        return None
    owner = path.stat().st_uid
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(owner).pw_name
    return f"#{owner}"


def open_anybodys(path: Path) -> BinaryIO:
    """In a folder where all may write, it could be a link, or a pipe that never opens."""
    if not stat.S_ISREG(os.lstat(path).st_mode):
        raise ValueError("it is not a plain file")
    return open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb")


def closed_to_others(path: Path) -> list[Path]:
    """The folders on the way that neither its group nor all users may enter."""
    folders = (folder for folder in [*path.parents[::-1], path] if folder.is_dir())
    return [f for f in folders if not f.stat().st_mode & (stat.S_IXGRP | stat.S_IXOTH)]


def why_unreachable(path: str) -> str:
    """Why a path can be no file's, if it cannot."""
    return ""


@contextlib.contextmanager
def _opened(path: str | os.PathLike[str]) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)
