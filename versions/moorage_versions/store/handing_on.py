"""What a program has added to its build goes on into the next, as in an upgrade in place.

The files are copied whenever another build becomes active. The build that was left notes them in
its file `handed-on`. While they stay as noted, they live on elsewhere and need no keeping.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import delete, remove, rename, replace_file
from moorage_versions.base.messages import counted, notice
from moorage_versions.base.names import TEMPORARY
from moorage_versions.store import kept, processes, user_files
from moorage_versions.store.apps import HANDED_ON, App
from moorage_versions.store.kept import Stamp, noted_stamps, stamp_of


@contextlib.contextmanager
def between(app: App, old: str | None, new: str, *, is_broken: bool = False) -> Iterator[None]:
    """Around the block that puts `new` in the place of `old`. The caller holds the app's lock.

    From a build that `is_broken`, no code goes on that runs at every start: it may be the cause.
    """
    if not old or old == new:
        yield
        return
    source = app.versions / old
    handed = copy(app, source, new, is_broken=is_broken)
    yield
    if handed:
        with contextlib.suppress(OSError):  # without it, more is kept than need be
            replace_file(source / HANDED_ON, json.dumps(handed).encode(), 0o600)
        if processes.running(app.versions, [old]):
            notice(
                f"note: {app.name} has {counted(len(handed), 'file')} beside its code, which the "
                f"new build has now. It does not get what is still written in {old}"
            )


def copy(app: App, source: Path, build: str, *, is_broken: bool = False) -> dict[str, Stamp]:
    """From any environment. Gives the stamps of the files that `build` has now.

    What they displace there is kept. That is the state of the time when `build` was last active.
    """
    target, files = app.versions / build, user_files.added(source)
    if is_broken:
        site = system.site_packages(source)
        files = [f for f in files if not (f.parent == site and f.suffix in (".pth", ".py"))]
    if not ((when_left := noted_stamps(target)) or files):
        return {}
    places = {user_files.counterpart(path, source, target): path for path in files}
    own, handed, copies = set(user_files.added(target)), {}, {}
    for place, path in places.items():
        with contextlib.suppress(FileNotFoundError):
            stamp = stamp_of(path)
            is_written_since = place in own and not kept.is_noted(place, when_left)
            if is_written_since and stamp[:2] == when_left.get(str(place), [])[:2]:
                continue  # by a process that stayed on the target, and by none on the source
            if not user_files.are_alike(path, place):
                is_readable = os.access(path, os.R_OK) or path.is_symlink()
                if not (is_readable and _may_take(place, target, own)):
                    continue
                copies[place] = path
            handed[str(path)] = stamp
    displaced = own & copies.keys()
    if build not in app.recently_active():  # what its trial made is nobody's
        displaced = {place for place in displaced if not user_files.is_as_built(target, place)}
    if not is_broken:  # the program has deleted these since
        displaced |= {place for place in own - places.keys() if kept.is_noted(place, when_left)}
    with _staged(copies, source, target) as staged:
        kept.move(app, target, sorted(displaced))
        for place, copied in staged.items():
            _make_folder_like(place.parent, copies[place].parent)
            rename(copied, place)
    delete(target / HANDED_ON)
    return handed


def _may_take(place: Path, target: Path, own: set[Path]) -> bool:
    """Not the place of a file that the build ships, and never by way of a link."""
    for folder in place.parents[: len(place.parts) - len(target.parts) - 1]:
        if folder.is_symlink() or folder.is_file():
            return False
    return place in own or not os.path.lexists(place)


@contextlib.contextmanager
def _staged(copies: dict[Path, Path], source: Path, target: Path) -> Iterator[dict[Path, Path]]:
    """Gives a copy for each place. All are on the disk before the block, and in place after it."""
    if not copies:
        yield {}
        return
    remove(staging := target / f"copies{TEMPORARY}")
    staging.mkdir(system.PRIVATE_FOLDER, exist_ok=True)
    try:
        staged: dict[Path, Path] = {}
        for place, path in copies.items():
            with contextlib.suppress(FileNotFoundError):  # the program may be running
                staged[place] = _copy(path, staging / str(len(staged)), source, target)
        system.flush_tree(staging)
        yield staged
        system.flush_tree(target, names_only=True)
    finally:
        remove(staging)


def _copy(path: Path, copied: Path, source: Path, target: Path) -> Path:
    if path.is_symlink():
        if (leads_to := path.readlink()).is_relative_to(source):
            leads_to = user_files.counterpart(leads_to, source, target)
        copied.symlink_to(leads_to)
    elif path.is_dir():
        copied.mkdir(path.stat().st_mode)
    else:
        shutil.copy2(path, copied)
    return copied


def _make_folder_like(folder: Path, original: Path) -> None:
    """It may be its folder that keeps other users from a file."""
    if not folder.is_dir():
        _make_folder_like(folder.parent, original.parent)
        folder.mkdir(
            original.stat().st_mode | 0o700 if original.is_dir() else system.PRIVATE_FOLDER
        )
