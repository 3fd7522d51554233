"""Flushing, locking and deleting. A file that is open or running cannot be deleted here."""

import atexit
import contextlib
import ctypes
import errno
import hashlib
import msvcrt
import os
import re
import stat
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from moorage_launcher import system as launcher
from moorage_versions.base.names import TEMPORARY
from moorage_versions.base.windows import api

assert sys.platform == "win32"

# With 0o700, Python would shut a user out of what they made as an administrator.
PRIVATE_FOLDER, READ_ONLY_FILE = 0o777, 0o666
LINK_MODE = "copy"  # while one name of a library is loaded, none of its names can be deleted
HASH_DIGITS = 16  # in a folder's name, since a path may have only 260 characters
DISK_FULL = 112  # as the system numbers that error
_SHARING_VIOLATION, _LOCK_VIOLATION = 32, 33
_BRIEFLY = 1  # second

sync, make_alias = os.fsync, os.link
_once_we_have_ended: dict[Path, bool] = {}  # whether each goes with all that it holds


def make_pointer(text: str, path: str | os.PathLike[str]) -> None:
    """A file stands in for a link. As with a link, it is there whole or not at all."""
    draft = Path(path).with_name(f".{os.urandom(6).hex()}{TEMPORARY}")
    try:
        with open(draft, "xb", 0) as file:
            file.write(text.encode())
            sync(file.fileno())
        launcher.patiently(os.rename, draft, path)
    finally:
        _remove(api.unlimited(draft))


def flush(path: str | os.PathLike[str]) -> None:
    """Put a file's content, or a folder's list of names, on the disk. Not one that is running."""
    with contextlib.suppress(PermissionError):
        handle = api.open_file(path, api.WRITE, api.SHARE_ALL)
        try:
            if not api.kernel.FlushFileBuffers(handle) and os.path.isfile(path):
                api.checked(False, path)
        finally:
            api.kernel.CloseHandle(handle)


def flush_tree(folder: Path, *, names_only: bool = False) -> None:
    """No program can be started while it is open for this. NTFS logs changes of names in order."""
    from concurrent.futures import ThreadPoolExecutor

    def flush_if_there(path: str) -> None:
        with contextlib.suppress(FileNotFoundError):
            flush(path)

    walk = () if names_only else os.walk(api.unlimited(folder))
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(flush_if_there, (os.path.join(at, n) for at, _, ns in walk for n in ns)))
    flush(folder)


def flush_ahead(folder: Path) -> bool:
    return False


def flock(descriptor: int, *, shared: bool = False, wait: bool = False) -> bool:
    """False if the file system has no locks. Without `wait`, raises BlockingIOError."""
    handle, flags = api.Handle(msvcrt.get_osfhandle(descriptor)), 1 if shared else 3
    # Far past the file's end, since a lock keeps others from reading what it covers.
    place = (ctypes.c_uint64 * 4)(0, 0, 1 << 62)
    while not api.kernel.LockFileEx(handle, flags, 0, 1, 0, place):
        if ctypes.get_last_error() != _LOCK_VIOLATION:
            return False
        if not wait:
            raise BlockingIOError(errno.EAGAIN, os.strerror(errno.EAGAIN))
        time.sleep(0.02)  # the system's own wait would not end at Ctrl-C
    return True


@contextlib.contextmanager
def exclusive_lease(lease: Path) -> Iterator[bool]:
    """Raises BlockingIOError if a process has it open."""
    try:
        handle = api.open_file(lease, api.READ, 0)
    except OSError as error:
        raise BlockingIOError() if error.winerror == _SHARING_VIOLATION else error from None
    try:
        yield True
    finally:
        api.kernel.CloseHandle(handle)


@contextlib.contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """It leaves no file there."""
    digest = hashlib.sha256(os.fsencode(os.path.normcase(folder.resolve()))).hexdigest()
    mutex = api.Handle(api.kernel.CreateMutexW(None, False, f"Global\\moorage-{digest}"))
    try:
        while api.kernel.WaitForSingleObject(mutex, 100) == 0x102:  # it timed out
            pass
        yield
    finally:
        api.kernel.ReleaseMutex(mutex)
        api.kernel.CloseHandle(mutex)


@contextlib.contextmanager
def secret_file(content: bytes) -> Iterator[tuple[str, list[int]]]:
    """A path that a child can read. The system deletes it, however this process ends."""
    import tempfile

    with tempfile.NamedTemporaryFile(buffering=0, prefix="moorage-") as file:
        file.write(content)
        yield file.name, []


def remove(path: Path) -> None:
    """Delete a file or a tree as far as possible. What stays is rubbish for the next sweep."""
    _briefly(lambda: _remove(api.unlimited(path)))


def remove_though_in_use(path: Path, up_to: Path | None = None) -> None:
    """What is running is moved away, and goes once it has ended.

    An open lease cannot even be moved. It goes with its build, whose name is never used again.
    The folders from there `up_to` that one go too, if they are empty by then.
    """
    if _remove(api.unlimited(path)):
        return
    (trash := path.with_name(f".{os.urandom(6).hex()}{TEMPORARY}")).mkdir()
    if not _once_we_have_ended:
        atexit.register(_hand_over_the_rest)
    doomed = [trash]
    for number, file in enumerate(filter(Path.is_file, [path, *path.rglob("*")])):
        if not _briefly(lambda f=file, n=number: _move(f, trash / str(n))) and file.name == "lease":  # type: ignore[misc]
            doomed.append(file.parent)
    _remove(api.unlimited(path))
    for tree in doomed:
        above = [folder for folder in tree.parents if folder.is_relative_to(up_to or path)]
        _once_we_have_ended.update(dict.fromkeys(above, False) | {tree: True})


def delete_unless_in_use(path: Path) -> bool:
    return _briefly(lambda: _remove(api.unlimited(path)))


def rename_unless_in_use(path: Path, new: Path) -> bool:
    return _briefly(lambda: _move(path, new))


def is_native(path: str, start: bytes) -> bool:
    return False  # nothing is shared


def size_on_disk(facts: os.stat_result) -> int:
    return facts.st_size


def is_open_to_all(folder: str) -> bool:
    return Path(folder).parent == Path(Path(folder).anchor)  # as a drive's own folders are


def other_owner(path: Path) -> str | None:
    """A folder's rights say who may write there, and whoever does locks nobody out."""
    return None


def open_anybodys(path: Path) -> BinaryIO:
    return open(path, "rb")


def closed_to_others(path: Path) -> list[Path]:
    """There is no umask here, and a new file inherits its folder's rights."""
    return []


def why_unreachable(path: str) -> str:
    """Why a path can be no file's, if it cannot."""
    if re.fullmatch(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?", name := os.path.basename(path)):
        return f"Windows keeps the name {name} for a device"
    if len(path) >= 260 and os.path.exists(api.unlimited(path)) and not os.path.exists(path):
        return (
            "its path has 260 characters or more: name a shorter folder in MOORAGE_HOME, "
            "or enable long paths in Windows"
        )
    return ""


def _briefly(attempt: Callable[[], bool]) -> bool:
    deadline = time.monotonic() + _BRIEFLY
    while not attempt():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True


def _move(path: Path, new: Path) -> bool:
    with contextlib.suppress(OSError):
        os.rename(path, new)
    return not os.path.lexists(path)


def _remove(path: str) -> bool:
    try:
        attributes = os.lstat(path).st_file_attributes
        is_folder = attributes & stat.FILE_ATTRIBUTE_DIRECTORY
        if not attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT:
            for name in os.listdir(path) if is_folder else ():
                _remove(os.path.join(path, name))
            if attributes & stat.FILE_ATTRIBUTE_READONLY:
                os.chmod(path, stat.S_IWRITE)
        os.rmdir(path) if is_folder else os.unlink(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _hand_over_the_rest() -> None:
    """To cmd, which needs no file of ours. It gets the paths as variables, and so as mere text."""
    paths = sorted(_once_we_have_ended, key=lambda path: -len(path.parts))
    variables = {f"M{number}": str(path) for number, path in enumerate(paths)}
    trees = [name for name, path in variables.items() if _once_we_have_ended[Path(path)]]
    steps = [f'rd {"/s /q " * (name in trees)}"!{name}!"' for name in variables]
    done = "".join(f'if not exist "!{name}!" ' for name in trees) + "exit"
    folder = os.path.join(os.environ["SYSTEMROOT"], "System32")
    loop = f"for /l %i in (1,1,600) do (ping -n 2 127.0.0.1 & {' & '.join(steps)} & {done})"
    launcher.start_apart(
        f'"{folder}\\cmd.exe" /d /v:on /s /c "{loop}"',
        cwd=folder,
        env=os.environ | variables,
        **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL),
    )
