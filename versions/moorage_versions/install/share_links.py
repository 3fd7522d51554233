"""Manual pages and shell completions, linked into `share/` beside the folder of the commands.

Each link leads through `current`, so it follows a switch by itself. Its text says whose it is.
"""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import delete, make_folder, names_in, replace_pointer
from moorage_versions.base.messages import notice_once
from moorage_versions.store import records
from moorage_versions.store.apps import App, commands_of


def sync(app: App, bin_folder: Path) -> None:
    """Make them those of the active build, if there is one. Nothing here fails a command."""
    share = bin_folder.parent / "share"
    try:
        wanted = set(_shipped(app))
        for name in _ours(app, share) - wanted:
            delete(share / name)
        for name in sorted(wanted):
            _link(app, share, name)
    except OSError as error:
        notice_once(
            f"warning: the manual pages or completions of {app.name} are not all linked: "
            f"{error.strerror}: {error.filename}"
        )


def _link(app: App, share: Path, name: str) -> None:
    place, target = share / name, _target(app, name)
    if os.path.exists(place):
        if not (place.is_symlink() and os.readlink(place) == target):
            notice_once(f"note: {place} is not {app.name}'s, and stays as it is")
    elif not place.is_symlink() or _is_for(app, place, name):
        make_folder(place.parent)
        replace_pointer(place, target)


def _shipped(app: App) -> Iterator[str]:
    """By the packages whose commands the app offers."""
    build = app.active_path
    if not (found := list(_files_in(build / "share"))):
        return
    commands = {str(system.script(build, name)) for name in commands_of(app.active_manifest)}
    for record in (site := system.site_packages(build)).glob("*.dist-info/RECORD"):
        if b"/share/" in record.read_bytes():
            paths = records.listed_paths(str(record), str(site))
            if not commands.isdisjoint(paths):
                yield from (name for name in found if str(build / "share" / name) in paths)


def _ours(app: App, share: Path) -> set[str]:
    """Also the dead ones that the home left before it moved."""
    return {
        name
        for name in _files_in(share)
        if _is_for(app, place := share / name, name)
        if os.readlink(place) == _target(app, name) or not os.path.exists(place)
    }


def _is_for(app: App, place: Path, name: str) -> bool:
    with contextlib.suppress(OSError):
        return os.readlink(place).endswith(f"/apps/{app.name}/current/share/{name}")
    return False


def _target(app: App, name: str) -> str:
    return f"{app.path}/current/share/{name}"


def _files_in(share: Path) -> Iterator[str]:
    return (f"{folder}/{name}" for folder in system.SHARED for name in names_in(share / folder))
