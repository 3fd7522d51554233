"""What spares the next build some work. It is safe to delete.

uv/        uv's cache for installing, which only uv's own commands change
unpacked/  which wheels that holds
build/     uv's cache for resolving and for building wheels
wheels/    wheels that came from no index, by hash
bytecode/  compiled modules
locks/     the digest of each lock that has been parsed
scratch/   the working folders of commands that run now
"""

import atexit
import contextlib
import functools
import os
import time
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import locks, ownership, system
from moorage_versions.base.files import make_folder, names_in, remove, rename
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.names import CORE
from moorage_versions.store import records, signed_pythons, unpacked

MAX_BUILD_BYTES = 128 << 20
PARTIAL_SECONDS = 7 * 86400
MAX_LOCKS = 10_000
OTHER_WHEELS = "plugin-wheels"  # in a build: those that no index has, but for the app's own


@contextlib.contextmanager
def in_use(home: Home) -> Iterator[None]:
    with ownership.writing(home):
        make_folder(_lock(home).parent)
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
        folder = until_trimmed(home)
        try:
            yield folder
        finally:
            remove(folder)


def until_trimmed(home: Home) -> Path:
    """A scratch folder for the rest of the command. The caller has the cache in use."""
    (folder := home.cache / "scratch" / os.urandom(8).hex()).mkdir(parents=True)
    return folder


def wheel_path(home: Home, sha256: str, filename: str) -> Path:
    return home.cache / "wheels" / sha256[: system.HASH_DIGITS] / filename


def add_wheel(home: Home, wheel: Path, name: str = "") -> tuple[Path, str]:
    """Copy a wheel in, so that what is resolved is what is installed. Gives its path and hash."""
    import shutil

    with scratch(home) as folder:
        copy = Path(shutil.copyfile(wheel, folder / (name or wheel.name)))
        sha256 = digest(copy)
        kept = wheel_path(home, sha256, copy.name)
        # Left alone if it is whole, since uv unpacks a file again when its times change.
        if not kept.exists() or digest(kept) != sha256:
            kept.parent.mkdir(parents=True, exist_ok=True)
            rename(copy, kept)
    return kept, sha256


def restore_wheels(home: Home, build: Path) -> Path | None:
    """Put the wheels that a build has kept into the cache again. Gives the app's own, if kept."""
    for wheel in build.glob(f"{OTHER_WHEELS}/*.whl"):
        add_wheel(home, wheel)
    return next((add_wheel(home, wheel)[0] for wheel in build.glob("wheels/*.whl")), None)


def digest(path: Path) -> str:
    import hashlib

    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def trim(home: Home) -> None:
    """Drop what no build uses, Pythons too. If the cache is in use, its user trims afterwards."""
    if not ownership.is_own(home):
        return
    with contextlib.suppress(OSError), locked(_lock(home), wait=False):
        builds = [file.parent for file in home.apps.glob("*/versions/*/manifest")]
        signed_pythons.remove_unused(home, builds)
        packages = {build: records.packages_listed(build) for build in builds}
        # The core is seldom updated, and its share of the cache would be 40 MB beside any app.
        packages = {
            build: names for build, names in packages.items() if names and CORE not in names
        }
        unpacked.keep_only(home, set().union(*packages.values()))
        lists = "".join((build / "pylock.toml").read_text("latin-1") for build in packages)
        evict_unlinked_bytecode(home)
        for folder in home.cache.glob("wheels/*"):
            resumable = time.time() - folder.stat().st_mtime < PARTIAL_SECONDS
            if folder.name not in lists and not (resumable and any(folder.glob("*.part"))):
                remove(folder)
        if not lists or _size(home.cache / "build") > MAX_BUILD_BYTES:
            _discard(home, home.cache / "build")
        if len(names_in(home.cache / "locks")) > MAX_LOCKS:
            remove(home.cache / "locks")
        remove(home.cache / "scratch")


def evict_unlinked_bytecode(home: Home) -> None:
    for folder in home.cache.glob("bytecode/*/"):
        for compiled in list(os.scandir(folder)):
            with contextlib.suppress(OSError):
                if os.stat(compiled).st_nlink == 1:
                    os.unlink(compiled)


def _discard(home: Home, folder: Path) -> None:
    # In one step, since uv would trust an entry that is half deleted.
    doomed = home.cache / "scratch" / os.urandom(8).hex()
    doomed.parent.mkdir(exist_ok=True)
    with contextlib.suppress(FileNotFoundError):
        folder.rename(doomed)
    remove(doomed)


def _size(folder: Path) -> int:
    paths = (os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return sum(system.size_on_disk(os.lstat(path)) for path in paths)


def _lock(home: Home) -> Path:
    return home.root / "locks" / ".cache"
