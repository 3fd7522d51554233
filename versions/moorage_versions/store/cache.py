"""The cache that versions link their files from. It is safe to delete.

    uv/        uv's cache for resolving and installing: unpacked wheels and index pages
    build/     uv's cache for building wheels from folders
    wheels/    wheels that came from no index, by hash
    bytecode/  compiled modules
    scratch/   the working folders of commands that run now

An entry stays for as long as a version uses it, so the cache adds little to the versions' size.
"""

import atexit
import contextlib
import functools
import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import locks, ownership
from moorage_versions.base.files import names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.store import moves
from moorage_versions.store.apps import App

MAX_UNLINKED_BYTES = 128 << 20  # for each of build/ and the index pages in uv/
PARTIAL_SECONDS = 7 * 86400


@contextlib.contextmanager
def in_use(home: Home) -> Iterator[None]:
    ownership.require_own(home)
    with locked(_lock(home), shared=True):
        home.cache.mkdir(exist_ok=True)
        with contextlib.suppress(OSError):
            home.cache.chmod(0o700)  # uv notes URLs there, with their keys
        yield


def for_uv(home: Home, name: str) -> Path:
    """uv fails where it cannot lock its cache. There it gets one that ends with this command."""
    return (_on_a_local_disk() if locks.are_refused(_lock(home)) else home.cache) / name


@functools.cache
def _on_a_local_disk() -> Path:
    import tempfile

    for place in tempfile.gettempdir(), "/tmp", "/var/tmp", "/dev/shm":
        with contextlib.suppress(OSError):
            folder = Path(tempfile.mkdtemp(prefix="moorage-cache-", dir=place))
            atexit.register(remove, folder)
            (folder / "lock").touch()
            if not locks.are_refused(folder / "lock"):
                return folder
    raise Failure(
        "uv needs file locks, and they work neither in Moorage's home nor in the temporary folder",
        "set TMPDIR to a folder on a local disk, and try again",
    )


@contextlib.contextmanager
def in_use_then_trimmed(home: Home) -> Iterator[None]:
    """Downloads that were cut short stay, for the next try."""
    cut_short = False
    try:
        with in_use(home):
            yield
    except BaseException as error:
        is_offline = isinstance(error, Failure) and error.kind == Kind.NETWORK
        cut_short = is_offline or isinstance(error, KeyboardInterrupt)
        raise
    finally:
        if not cut_short:
            trim(home)


@contextlib.contextmanager
def scratch(home: Home) -> Iterator[Path]:
    """Not the system's temporary folder: that may be noexec, and no sweep of ours reaches it."""
    with in_use(home):
        folder = home.cache / "scratch" / os.urandom(8).hex()
        folder.mkdir(parents=True)
        try:
            yield folder
        finally:
            remove(folder)


def wheel_path(home: Home, sha256: str, filename: str) -> Path:
    return home.cache / "wheels" / sha256 / filename


def add_wheel(home: Home, wheel: Path) -> tuple[Path, str]:
    """Copy a wheel in, so that what is resolved is what is installed. Gives its path and hash."""
    import shutil

    with scratch(home) as folder:
        copy = Path(shutil.copyfile(wheel, folder / wheel.name))
        sha256 = digest(copy)
        kept = wheel_path(home, sha256, wheel.name)
        # Left alone if it is whole, since uv unpacks a file again when its times change.
        if not kept.exists() or digest(kept) != sha256:
            kept.parent.mkdir(parents=True, exist_ok=True)
            copy.replace(kept)
    return kept, sha256


def digest(path: Path) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def hashes_in_use(home: Home) -> set[str]:
    """Of the wheels that committed builds were made from."""
    found: set[str] = set()
    for manifest in home.apps.glob("*/versions/*/manifest"):
        with contextlib.suppress(OSError):
            lock = manifest.with_name("pylock.toml").read_text("utf-8", "replace")
            found.update(re.findall('sha256 = "([0-9a-f]{64})"', lock))
    return found


def trim(home: Home) -> None:
    """Drop what no version uses. If the cache is in use, whoever uses it trims afterwards."""
    if not ownership.is_own(home):
        return
    with contextlib.suppress(OSError), locked(_lock(home), wait=False):
        if not _has_moved(home):
            evict_unlinked(home)
        evict_unlinked_bytecode(home)
        in_use = hashes_in_use(home)
        for folder in home.cache.glob("wheels/*"):
            resumable = time.time() - folder.stat().st_mtime < PARTIAL_SECONDS
            if folder.name not in in_use and not (resumable and any(folder.glob("*.part"))):
                remove(folder)
        metadata = [
            home.cache / "uv" / name
            for name in names_in(home.cache / "uv")
            if not name.startswith(("archive-", "wheels-"))
        ]
        for group in [home.cache / "build"], metadata:
            if sum(map(_size, group)) > MAX_UNLINKED_BYTES:
                for folder in group:
                    _discard(home, folder)
        for folder in [home.cache / "scratch", *home.cache.glob("uv/.tmp*")]:
            remove(folder)


def _has_moved(home: Home) -> bool:
    """A copy may have lost its hard links, and its builds are yet to be made anew from here."""
    return any(moves.former_home(app, app.active_manifest) for app in App.all(home))


def evict_unlinked(home: Home) -> None:
    def is_linked(archive: Path) -> bool:
        return any(file.stat().st_nlink > 1 for file in archive.glob("*.dist-info/METADATA"))

    _evict(home, {a for a in home.cache.glob("uv/archive-*/*") if not is_linked(a)})


def evict_unlinked_bytecode(home: Home) -> None:
    for folder in home.cache.glob("bytecode/*/"):
        for compiled in list(os.scandir(folder)):
            with contextlib.suppress(FileNotFoundError):
                if compiled.stat().st_nlink == 1:
                    os.unlink(compiled)


def evict(home: Home, dist_info: str) -> None:
    """Forget a damaged package, so that the next build unpacks it afresh."""
    _evict(home, {found.parent for found in home.cache.glob(f"uv/archive-*/*/{dist_info}")})


def _evict(home: Home, archives: set[Path]) -> None:
    if not archives:
        return
    kept = {archive.name for archive in set(home.cache.glob("uv/archive-*/*")) - archives}
    # uv trusts a pointer without looking at its archive, so the pointers go first. Each is a link
    # and some files of the same stem.
    for bucket in [*home.cache.glob("uv/wheels-*"), *home.cache.glob("uv/sdists-*")]:
        for parent, folders, names in os.walk(bucket):
            paths = [Path(parent, name) for name in [*folders, *names]]
            links = {path: path.readlink().name in kept for path in paths if path.is_symlink()}
            for path in paths:
                is_pointer = path in links or bucket.name.startswith("wheels")
                alive = links.get(path) or links.get(path.with_suffix(""))
                if is_pointer and not alive and (path in links or path.name in names):
                    path.unlink(missing_ok=True)
            # A source distribution's own files hold no pointers.
            folders[:] = [name for name in folders if name != "src"]
    for folder in sorted(home.cache.glob("uv/wheels-*/*/**/"), reverse=True):
        with contextlib.suppress(OSError):
            folder.rmdir()
    for archive in archives:
        _discard(home, archive)


def _discard(home: Home, folder: Path) -> None:
    # In one step, since uv would trust an entry that is half deleted.
    doomed = home.cache / "scratch" / os.urandom(8).hex()
    doomed.parent.mkdir(exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        folder.rename(doomed)
    remove(doomed)


def _size(folder: Path) -> int:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(os.lstat(path).st_blocks * 512 for path in paths)


def _lock(home: Home) -> Path:
    return home.root / "locks" / ".cache"
