"""Write a folder's .moorage.toml, which a team can commit, and look after its locks."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorage_launcher import builds, choose, lock_file, pin_file, shortcuts
from moorage_launcher.launch import PIN_FILE, Refusal, pin_files
from moorage_versions.base.files import make_folder, remove, replace_file
from moorage_versions.base.messages import Failure
from moorage_versions.store import pins
from moorage_versions.store.apps import App

WHEELS = ".moorage-wheels"  # beside a lock: the wheels that no server has


class Written(NamedTuple):
    file: Path
    wanted: str
    build: str  # what that means here
    written: tuple[str, ...] = ()  # the names of the lock's files


def pin(app: App, wanted: str | None) -> Written:
    """In the working folder, with no lock."""
    path = Path.cwd() / PIN_FILE
    # The lock keeps prune from finding the record before the file agrees with it.
    with app.lock():
        wanted = (wanted or builds.version_of(app.active or "")).strip().removeprefix("+")
        build = app.require(wanted)
        text = edited(path, app.name, wanted)
        pins.add(app, path, build)
        remove_lock(app, path)
        replace_file(path.resolve(), text)
    return Written(path, wanted, build)


def unpin(app: App) -> Path:
    """Take the app out of the nearest file that pins it."""
    if (request := request_for(app)) is None:
        raise Failure(f"no {PIN_FILE} here or above pins {app.name}")
    path = Path(request.origin)
    text = edited(path, app.name, None)
    if text.strip() == b"[versions]" and not path.is_symlink():
        path.unlink()
    else:
        replace_file(path.resolve(), text)
    remove_lock(app, path)
    pins.remove(app.home, path, app.name)
    return path


def request_for(app: App) -> choose.VersionRequest | None:
    with refusals_as_failures():
        return choose.folder_request(app.name)


def nearest() -> tuple[Path | None, dict[str, str]]:
    with refusals_as_failures():
        return next(((Path(path), pin_file.read(path)) for path in pin_files()), (None, {}))


def register_nearest(app: App) -> None:
    """Let the working folder's pin protect its version, as a launch from here would."""
    with contextlib.suppress(Refusal, Failure, OSError):
        if request := choose.folder_request(app.name):
            register(app, Path(request.origin), choose.resolve(str(app.path), request))


def register(app: App, path: Path, build: str) -> None:
    pins.add(app, path, build)
    if (lock := lock_of(app, path)).exists():
        pins.add(app, lock, build)  # for Moorage 0.1, which would take any build of the version


def lock_of(app: App, path: Path) -> Path:
    return Path(lock_file.beside(str(path), app.name))


def lock_here(app: App) -> Path:
    return lock_of(app, Path.cwd() / PIN_FILE)


def note_locked(app: App, document: dict[str, Any], build: str) -> None:
    """From now on, launches take `build` for this lock. The caller holds the app's lock."""
    note = Path(lock_file.note_path(str(app.path), document))
    make_folder(note.parent)
    replace_file(note, build.encode() + b"\n")
    remove(app.path / shortcuts.FOLDER)


def remove_lock(app: App, path: Path) -> None:
    if os.path.lexists(lock := lock_of(app, path)):
        lock.unlink()
        remove_wheels(app, path)
        pins.remove(app.home, lock, app.name)


def remove_wheels(app: App, path: Path, but: Collection[Path] = ()) -> None:
    for wheel in set(wheel_folder(app, path).glob("*.whl")) - set(but):
        wheel.unlink()
    with contextlib.suppress(OSError):
        wheel_folder(app, path).rmdir()
        (path.parent / WHEELS).rmdir()


def wheel_folder(app: App, path: Path) -> Path:
    """It may have come with a clone, so it must not lead elsewhere."""
    if (folder := path.parent.resolve() / WHEELS / app.name).resolve() != folder:
        raise Failure(f"{folder} is reached through a link", "remove the link")
    return folder


@contextlib.contextmanager
def refusals_as_failures() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise Failure(str(refusal)) from None


def edited(path: Path, app: str, wanted: str | None) -> bytes:
    import tomlkit

    document = tomlkit.document()
    if path.exists():
        with refusals_as_failures():
            pin_file.read(str(path))
        document = tomlkit.parse(path.read_text("utf-8-sig"))
    table = document.setdefault("versions", tomlkit.table())
    key = next((key for key in table if pin_file.normalize(key) == app), app)
    if wanted:
        table[key] = wanted
    else:
        del table[key]
    return document.as_string().encode()
