"""Write a folder's .moorage.toml, which a team can commit, and look after its locks."""

import contextlib
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from moorage_launcher import PIN_FILE, lock_beside, pin_files
from moorage_versions.base import ownership, system
from moorage_versions.base.files import delete, make_folder, replace_file
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize, version_of
from moorage_versions.store import choice, lock_file, pin_file, pins, recent_pins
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
    with app.lock(), editing(app, path):
        wanted = (wanted or version_of(app.active or "")).strip().removeprefix("+")
        build = choice.require(app, wanted)
        text = edited(path, app.name, wanted)
        register(app, path, build, wanted)
        remove_lock(app, path)
        replace_file(path.resolve(), text)
    return Written(path, wanted, build)


def unpin(app: App) -> Path:
    """Take the app out of the nearest file that pins it."""
    if (request := choice.folder_request(app)) is None:
        raise Failure(f"no {PIN_FILE} here or above pins {app.name}")
    path = Path(request.origin)
    asked = [request.wanted]
    with contextlib.suppress(Failure):
        asked.append(choice.resolve(app, request).build)
    with editing(app, path):
        text = edited(path, app.name, None)
        if text.strip() == b"[versions]" and not path.is_symlink():
            delete(path)
        else:
            replace_file(path.resolve(), text)
        remove_lock(app, path)
    if app.is_managed and ownership.is_own(app.home):
        with app.lock():
            pins.remove(app, path)
            for each in asked:
                recent_pins.forget(app, path, each)
    return path


def nearest() -> tuple[Path | None, dict[str, str]]:
    return next(((Path(path), pin_file.read(path)) for path in pin_files()), (None, {}))


def register_nearest(app: App) -> None:
    """Let the working folder's pin protect its version, as a launch from here would."""
    with contextlib.suppress(Failure, OSError):
        if request := choice.folder_request(app):
            chosen = choice.resolve(app, request)
            register(app, Path(request.origin), chosen.build, chosen.asked)


def register(app: App, file: Path, build: str, asked: str) -> str:
    """Gives the name of the record that a launch under this pin is to touch."""
    with ownership.writing(app.home):
        pins.add(app, file, build)
        return recent_pins.note(app, file, asked)


@contextlib.contextmanager
def editing(app: App, file: Path) -> Iterator[None]:
    """From reading a pin file to replacing it, since other apps and homes have lines in it."""
    with contextlib.ExitStack() as held:
        if ownership.is_own(app.home):  # enough for one home, also where the folder has no locks
            held.enter_context(locked(app.home.root / "locks" / ".pin-files"))
        held.enter_context(system.folder_lock(file.resolve().parent))
        held.enter_context(ownership.writing_elsewhere())
        yield


def lock_of(app: App, path: Path) -> Path:
    return Path(lock_beside(str(path), app.name))


def lock_here(app: App) -> Path:
    return lock_of(app, Path.cwd() / PIN_FILE)


def note_locked(app: App, document: dict[str, Any], build: str) -> None:
    """From now on, launches take `build` for this lock. The caller holds the app's lock."""
    note = lock_file.note_path(app, document)
    make_folder(note.parent)
    replace_file(note, build.encode() + b"\n")


def remove_lock(app: App, path: Path) -> None:
    if os.path.lexists(lock := lock_of(app, path)):
        delete(lock)
        remove_wheels(app, path)


def remove_wheels(app: App, path: Path, but: Collection[Path] = ()) -> None:
    for wheel in set(wheel_folder(app, path).glob("*.whl")) - set(but):
        delete(wheel)
    with contextlib.suppress(OSError):
        wheel_folder(app, path).rmdir()
        (path.parent / WHEELS).rmdir()


def wheel_folder(app: App, path: Path) -> Path:
    """It may have come with a clone, so it must not lead elsewhere."""
    if (folder := path.parent.resolve() / WHEELS / app.name).resolve() != folder:
        raise Failure(f"{folder} is reached through a link", "remove the link")
    return folder


def edited(path: Path, app: str, wanted: str | None) -> bytes:
    import tomlkit

    document = tomlkit.document()
    if path.exists():
        pin_file.read(str(path))
        document = tomlkit.parse(path.read_text("utf-8-sig"))
    table = document.setdefault("versions", tomlkit.table())
    key = next((key for key in table if normalize(key) == app), app)
    if wanted:
        table[key] = wanted
    else:
        table.pop(key, None)
    return document.as_string().encode()
