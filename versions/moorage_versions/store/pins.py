"""Who else needs a build: sessions, background agents and folders.

A pin is written under the build's lease, and prune reads the pins again under the exclusive
lease. So a pin either holds its build or fails, and it never waits for an update.
"""

import contextlib
import functools
import json
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import builds, pin_file, pin_records
from moorage_launcher.launch import PIN_FILE, Refusal, read_manifest, take_lease
from moorage_versions.base.files import names_in
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure
from moorage_versions.store.apps import App, Manifest


class Pin(NamedTuple):
    record: Path
    owner: str
    label: str
    builds: tuple[str, ...]  # what it protects
    lapsed: bool = False
    trouble: str = ""


def hold(home: Home, owner: Path, version: str, label: str) -> str:
    """Keep a build of Moorage for as long as the file `owner` exists. Returns the build's id."""
    return hold_app(App.managed(home, MOORAGE), owner, version, label)


def hold_app(app: App, owner: Path, version: str, label: str = "") -> str:
    build = app.require(version)
    with contextlib.ExitStack() as stack:
        try:
            stack.callback(os.close, take_lease(str(app.versions / build)))
            read_manifest(str(app.versions / build))
        except FileNotFoundError:
            raise Failure(
                f"{app.name} {build} was pruned just now",
                f"install it again:  moorage install {app.name}=={builds.version_of(build)}",
            ) from None
        pin_records.write(str(app.path), _spelling(owner), build, label)
    return build


def release(home: Home, owner: Path, app: str = MOORAGE) -> None:
    Path(pin_records.path_of(str(home.apps / app), _spelling(owner))).unlink(missing_ok=True)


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


def _reader(app: App, manifests: dict[str, Manifest]) -> Callable[[Path], Pin]:
    # Many pins ask for the same, and each search goes through every build.
    select = functools.cache(functools.partial(builds.select, manifests, app.active))
    return functools.partial(_read_one, app, tuple(manifests), select)


def _read_one(
    app: App, every_build: tuple[str, ...], select: Callable[[str], str | None], record: Path
) -> Pin:
    try:
        fields = json.loads(record.read_bytes())
        owner, recorded = os.fspath(fields["owner"]), os.fspath(fields["build"])
        pin = Pin(record, owner, str(fields.get("label") or owner), ())
        mount = os.fspath(fields["mount"])
        if not builds.is_build_id(recorded):
            raise ValueError(recorded)
    except FileNotFoundError:
        return Pin(record, "", "", (), lapsed=True)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        # It could be for any build.
        return Pin(record, str(record), str(record), every_build, trouble="cannot be read")

    def protecting(wanted: str, trouble: str = "") -> Pin:
        build = select(wanted)
        return pin._replace(builds=(build,) if build else (), trouble=trouble)

    try:
        os.stat(owner)
        if os.path.basename(owner) != PIN_FILE:
            return protecting(recorded)
        wanted = pin_file.read(owner).get(app.name)
        return protecting(wanted) if wanted else pin._replace(lapsed=True)
    except (FileNotFoundError, NotADirectoryError):
        if os.path.ismount(mount):
            return pin._replace(lapsed=True)
        trouble = "is on a disk that is not mounted"
    except (OSError, Refusal, ValueError):
        trouble = "cannot be read"
    return protecting(recorded, trouble)


def _spelling(owner: Path) -> str:
    """One name for an owner, by whatever links its folder was reached."""
    return str(owner.absolute().parent.resolve() / owner.name)


def _age(path: Path) -> float:
    with contextlib.suppress(OSError):
        return time.time() - path.stat().st_mtime
    return 0
