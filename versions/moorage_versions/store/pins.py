"""Who else needs a build: a program's saved sessions, and folders.

Each has a small record in the app's `pins/` folder, which lapses when its owner is gone. Those of
other users are in `guest-pins/`, where anybody can put anything.
"""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import GUEST_PINS, PIN_FILE, lock_beside, read_manifest, record_of
from moorage_launcher import system as launcher
from moorage_versions.base import ownership, system
from moorage_versions.base.files import delete, make_folder, names_in, replace_file
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import is_build_id, version_of
from moorage_versions.store import builds, choice, lock_file, missing, moves, pin_file
from moorage_versions.store.apps import App, Manifest

MAX_RECORD_BYTES = 65536


class Pin(NamedTuple):
    record: Path
    owner: str
    label: str
    builds: tuple[str, ...]  # what it protects
    lapsed: bool = False
    trouble: str = ""
    wanted: str = ""


def add(app: App, owner: Path, version: str, label: str = "") -> str:
    """Keep a build for as long as `owner` exists, and give its id.

    Prune reads the pins again under the exclusive lease, so this never waits for an update.
    """
    if guest := launcher.guest_in(str(app.path)):  # the home's owner may not see their files
        _drop_if_lapsed(app, [r for r in _records(app) if r.suffix == f".{guest}"])
    path = str(app.versions / (build := choice.require(app, version)))
    try:
        with open(launcher.take_lease(path), "rb"):
            fields = {"build": build, "label": label, "wheels": read_manifest(path).get("wheels")}
            _write(app, _canonical(owner), fields)
    except FileNotFoundError:
        raise Failure(
            f"{app.name} {build} was pruned just now",
            f"install it again:  moorage install {app.name}=={version_of(build)}",
        ) from None
    return build


def remove(app: App, owner: Path) -> None:
    if app.path.exists():
        delete(_record(app, _canonical(owner)))


def build_for(app: App, owner: Path) -> str:
    """What a program's session is pinned to. Never a substitute."""
    record = _record(app, str(owner))
    pin, drop = _reader(app, app.builds())(record), system.to_delete(record)
    if pin.trouble:
        raise Failure(f"the pin of {owner} {pin.trouble}", f"drop it:  {drop}")
    if pin.builds:
        return pin.builds[0]
    what, old = f"{owner} is pinned to {app.name} {pin.wanted}", version_of(pin.wanted)
    if not app.find(old):
        raise Failure(f"{what}, which is not installed", *missing.how_to_get(app, old))
    raise Failure(
        f"{what}, which is not installed; the {old} that is has other wheels",
        f"drop the pin:  {drop}",
    )


def read(app: App, manifests: dict[str, Manifest]) -> list[Pin]:
    return list(map(_reader(app, manifests), _records(app)))


def by_build(pins: list[Pin]) -> dict[str, list[Pin]]:
    grouped: dict[str, list[Pin]] = {}
    for pin in pins:
        for build in pin.builds:
            grouped.setdefault(build, []).append(pin)
    return grouped


def drop_lapsed(app: App) -> None:
    _drop_if_lapsed(app, _records(app))
    manifests = app.builds()
    for note in app.path.glob("locked/*"):
        if not builds.by_id(manifests, note.read_text("ascii", "replace").strip()):
            system.remove(note)


def follow_move(app: App) -> None:
    """File each pin under the path that its owner has now."""
    for pin in read(app, app.builds()):
        is_ours = pin.owner and pin.record.parent.name != GUEST_PINS
        if is_ours and pin.record not in (Path(pin.owner), _record(app, pin.owner)):
            _write(app, pin.owner, json.loads(pin.record.read_bytes()))
            delete(pin.record)


def _drop_if_lapsed(app: App, records: list[Path]) -> None:
    for pin in map(reader := _reader(app, app.builds()), records):
        # A pin may be written just before its owner, so a young record stays.
        if pin.lapsed and _age(pin.record) > 60 and reader(pin.record).lapsed:
            system.remove(pin.record)


def _records(app: App) -> list[Path]:
    folders = app.path / "pins", app.path / GUEST_PINS
    return [folder / name for folder in folders for name in names_in(folder) if name[0] != "."]


def _record(app: App, owner: str) -> Path:
    return Path(record_of(str(app.path), owner))


def _write(app: App, owner: str, fields: dict[str, str | None]) -> None:
    # The mount point tells an owner that was deleted from one whose disk is away.
    mount = str(next(filter(os.path.ismount, Path(owner).parents)))
    content = json.dumps(fields | {"owner": owner, "mount": mount}).encode() + b"\n"
    if not (record := _record(app, owner)).exists() or record.read_bytes() != content:
        with ownership.readable_by_others():
            make_folder(record.parent)
            replace_file(record, content)


def _content(record: Path) -> bytes:
    if record.parent.name != GUEST_PINS:
        return launcher.patiently(record.read_bytes)
    with system.open_anybodys(record) as file:
        if record.suffix != f".{os.fstat(file.fileno()).st_uid}":
            raise ValueError("it is in another user's name")
        return file.read(MAX_RECORD_BYTES)


def _reader(app: App, manifests: dict[str, Manifest]) -> Callable[[Path], Pin]:
    # Many pins ask for the same, and each search goes through every build.
    select = functools.cache(functools.partial(builds.select, manifests, app.recently_active()))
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
    is_a_guests = record.parent.name == GUEST_PINS
    try:
        fields = json.loads(_content(record))
        owner, recorded = os.fspath(fields["owner"]), os.fspath(fields["build"])
        owner = moved.follow(owner) if moved.former else owner
        label = f"{owner}, of user #{record.suffix[1:]}" if is_a_guests else fields.get("label")
        pin = Pin(record, owner, str(label or owner), ())
        mount = os.fspath(fields["mount"])
        if not is_build_id(recorded):
            raise ValueError(recorded)
    except FileNotFoundError:
        return Pin(record, "", "", (), lapsed=True)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        if is_a_guests:
            return Pin(record, "", "", (), lapsed=True)
        # It could be for any build.
        return Pin(record, str(record), str(record), tuple(manifests), trouble="cannot be read")

    def protecting(wanted: str, trouble: str = "") -> Pin:
        build = select(wanted)
        return pin._replace(builds=(build,) if build else (), trouble=trouble, wanted=wanted)

    try:
        os.stat(owner)
        if is_a_guests or os.path.basename(owner) != PIN_FILE:  # the very same wheels will do too
            same = (b for b, m in manifests.items() if m.get("wheels", "") == fields.get("wheels"))
            return protecting(select(recorded) or next(same, recorded))
        if not (wanted := pin_file.read(owner).get(app.name)):
            return pin._replace(lapsed=True)
        if (noted := lock_file.noted_build(app, lock_beside(owner, app.name))) is None:
            return protecting(wanted)
        return (protecting(noted) if is_build_id(noted) else pin)._replace(wanted=wanted)
    except (FileNotFoundError, NotADirectoryError):
        if os.path.ismount(mount) and os.path.exists(mount):
            return pin._replace(lapsed=True)
        trouble = "is on a disk that is not mounted"
    except (OSError, Failure, ValueError):
        trouble = "cannot be read"
    # That one user cannot see another's files is no fault.
    return protecting(recorded, "" if is_a_guests or not ownership.is_own(app.home) else trouble)


def _canonical(owner: Path) -> str:
    """One name for an owner, by whatever links its folder was reached."""
    return str(owner.absolute().parent.resolve() / owner.name)


def _age(path: Path) -> float:
    with contextlib.suppress(OSError):
        return time.time() - path.stat().st_mtime
    return 0
