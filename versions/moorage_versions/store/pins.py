"""Who else needs a build: sessions, background agents and folders.

The launcher's `pin_records` writes them, for the agent and for `import moorage` alike.
"""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import builds, lock_file, pin_file, pin_records
from moorage_launcher.launch import PIN_FILE, Refusal
from moorage_versions.base import ownership
from moorage_versions.base.files import names_in
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure
from moorage_versions.store import moves
from moorage_versions.store.apps import App, Manifest


class Pin(NamedTuple):
    record: Path
    owner: str
    label: str
    builds: tuple[str, ...]  # what it protects
    lapsed: bool = False
    trouble: str = ""
    wanted: str = ""


def add_for_moorage(home: Home, owner: Path, version: str, label: str) -> str:
    """Keep a build of Moorage for as long as the file `owner` exists. Returns the build's id."""
    return add(App.managed(home, MOORAGE), owner, version, label)


def add(app: App, owner: Path, version: str, label: str = "") -> str:
    ownership.require_own(app.home)
    build = app.require(version)
    try:
        pin_records.hold(str(app.path), _canonical(owner), build, label)
    except FileNotFoundError:
        raise Failure(
            f"{app.name} {build} was pruned just now",
            f"install it again:  moorage install {app.name}=={builds.version_of(build)}",
        ) from None
    return build


def remove(home: Home, owner: Path, app: str = MOORAGE) -> None:
    if ownership.is_own(home):  # or else the record lapses by itself
        Path(_record(App(home, app), _canonical(owner))).unlink(missing_ok=True)


def read(app: App, manifests: dict[str, Manifest]) -> list[Pin]:
    records = (app.path / "pins" / name for name in names_in(app.path / "pins") if name[0] != ".")
    return list(map(_reader(app, manifests), records))


def by_build(pins: list[Pin]) -> dict[str, list[Pin]]:
    grouped: dict[str, list[Pin]] = {}
    for pin in pins:
        for build in pin.builds:
            grouped.setdefault(build, []).append(pin)
    return grouped


def drop_lapsed(app: App) -> None:
    manifests = app.builds()
    for pin in read(app, manifests):
        # A pin may be written just before its owner, so a young record stays.
        if pin.lapsed and _age(pin.record) > 60 and _reader(app, manifests)(pin.record).lapsed:
            pin.record.unlink(missing_ok=True)
    for note in app.path.glob("locked/*"):
        noted = note.read_text("ascii", "replace").strip()
        if not (builds.is_build_id(noted) and builds.select(manifests, None, noted)):
            note.unlink()


def follow_move(app: App) -> None:
    """File each pin under the path that its owner has now."""
    for pin in read(app, app.builds()):
        if pin.owner and str(pin.record) not in (pin.owner, _record(app, pin.owner)):
            fields = json.loads(pin.record.read_bytes())
            pin_records.write(
                str(app.path),
                pin.owner,
                fields["build"],
                fields.get("label", ""),
                fields.get("wheels", ""),
            )
            pin.record.unlink()


def _record(app: App, owner: str) -> str:
    return pin_records.path_of(str(app.path), owner)


def _reader(app: App, manifests: dict[str, Manifest]) -> Callable[[Path], Pin]:
    # Many pins ask for the same, and each search goes through every build.
    select = functools.cache(functools.partial(builds.select, manifests, app.active))
    # Or the first prune in a home that has moved would find every session's pin lapsed.
    moved = moves.of(app, manifests)
    return functools.partial(_read_one, app, manifests, select, moved)


def _read_one(
    app: App,
    manifests: dict[str, Manifest],
    select: Callable[[str], str | None],
    moved: moves.Moves,
    record: Path,
) -> Pin:
    try:
        fields = json.loads(record.read_bytes())
        owner, recorded = os.fspath(fields["owner"]), os.fspath(fields["build"])
        owner = moved.follow(owner) if moved.former else owner
        pin = Pin(record, owner, str(fields.get("label") or owner), ())
        mount = os.fspath(fields["mount"])
        if not builds.is_build_id(recorded):
            raise ValueError(recorded)
    except FileNotFoundError:
        return Pin(record, "", "", (), lapsed=True)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        # It could be for any build.
        return Pin(record, str(record), str(record), tuple(manifests), trouble="cannot be read")

    def protecting(wanted: str, trouble: str = "") -> Pin:
        build = select(wanted)
        return pin._replace(builds=(build,) if build else (), trouble=trouble, wanted=wanted)

    try:
        os.stat(owner)
        file = os.path.join(os.path.dirname(owner), PIN_FILE)
        if owner not in (file, lock := lock_file.beside(file, app.name)):
            same = select(recorded) or pin_records.build_for(fields, manifests)
            return protecting(same or recorded)
        os.stat(file)
        if not (wanted := pin_file.read(file).get(app.name)):
            return pin._replace(lapsed=True)
        if owner == lock:  # The pin file's own record speaks for both.
            return pin
        if (document := lock_file.read(lock)) is None:
            return protecting(wanted)
        noted = lock_file.noted_build(str(app.path), document)
        return (protecting(noted) if builds.is_build_id(noted) else pin)._replace(wanted=wanted)
    except (FileNotFoundError, NotADirectoryError):
        if os.path.ismount(mount):
            return pin._replace(lapsed=True)
        trouble = "is on a disk that is not mounted"
    except (OSError, Refusal, ValueError):
        trouble = "cannot be read"
    return protecting(recorded, trouble)


def _canonical(owner: Path) -> str:
    """One name for an owner, by whatever links its folder was reached."""
    return str(owner.absolute().parent.resolve() / owner.name)


def _age(path: Path) -> float:
    with contextlib.suppress(OSError):
        return time.time() - path.stat().st_mtime
    return 0
