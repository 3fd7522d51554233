"""Write a folder's .moorage.toml, which a team can commit."""

import contextlib
from pathlib import Path

from moorage_launcher import builds, choose, pin_file
from moorage_launcher.launch import PIN_FILE, Refusal
from moorage_versions.base.files import replace_file
from moorage_versions.base.messages import Failure
from moorage_versions.store import pins
from moorage_versions.store.apps import App


def pin(app: App, wanted: str | None) -> tuple[Path, str, str]:
    """Returns the file, what it now asks for, and the build that this means."""
    path = Path.cwd() / PIN_FILE
    # The lock keeps prune from finding the record before the file agrees with it.
    with app.lock():
        wanted = (wanted or builds.version_of(app.active or "")).strip().removeprefix("+")
        build = app.require(wanted)
        text = _edited(path, app.name, wanted)
        pins.hold_app(app, path, build)
        replace_file(path.resolve(), text)
    return path, wanted, build


def unpin(app: App) -> Path:
    """Take the app out of the nearest file that pins it."""
    try:
        wish = choose.folder_wish(app.name)
    except Refusal as refusal:
        raise Failure(str(refusal)) from None
    if wish is None:
        raise Failure(f"no {PIN_FILE} here or above pins {app.name}")
    path = Path(wish.origin)
    text = _edited(path, app.name, None)
    if text.strip() == b"[versions]" and not path.is_symlink():
        path.unlink()
    else:
        replace_file(path.resolve(), text)
    pins.release(app.home, path, app.name)
    return path


def note(app: App) -> None:
    """Let the working folder's pin protect its version, as a launch from here would."""
    with contextlib.suppress(Refusal, Failure, OSError):
        if wish := choose.folder_wish(app.name):
            pins.hold_app(app, Path(wish.origin), wish.wanted)


def _edited(path: Path, app: str, wanted: str | None) -> bytes:
    import tomlkit

    document = tomlkit.document()
    if path.exists():
        try:
            pin_file.read(str(path))
        except Refusal as refusal:
            raise Failure(str(refusal)) from None
        document = tomlkit.parse(path.read_text("utf-8-sig"))
    table = document.setdefault("versions", tomlkit.table())
    key = next((key for key in table if pin_file.normalize(key) == app), app)
    if wanted:
        table[key] = wanted
    else:
        del table[key]
    return document.as_string().encode()
