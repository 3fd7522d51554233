"""The home's `kept/` folder: files that Moorage did not install, and was about to delete."""

import contextlib
import itertools
import json
import os
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.files import make_folder, names_in
from moorage_versions.base.messages import counted, notice
from moorage_versions.store import news, user_files
from moorage_versions.store.apps import HANDED_ON, App

Stamp = list[int]  # a file's size, mtime and ctime


def rescue(app: App, build: Path, also_in: Collection[Path] = ()) -> None:
    """Before an uncommitted build is deleted. `also_in` are other tools' environments that stay."""
    move(app, build, _unique(app, build, also_in))


def rescue_foreign(app: App, environment: Path, tool: str) -> None:
    """Before another tool removes its environment, which must stay whole in case it does not."""
    if files := _unique(app, environment, ()):
        folder = _new_folder(app, tool)
        for path in files:
            (place := folder / path.relative_to(environment)).parent.mkdir(
                parents=True, exist_ok=True
            )
            shutil.copy2(path, place, follow_symlinks=False)
        _finish(folder, len(files), f"{tool}'s copy of {app.name}")


def move(app: App, build: Path, paths: list[Path]) -> None:
    """By renaming, which needs no room, and which a process that has the file open follows."""
    for empty in (path for path in paths if _is_folder(path) and not names_in(path)):
        empty.rmdir()
    if files := [path for path in paths if os.path.lexists(path)]:
        folder = _new_folder(app, build.name)
        for path in files:
            (place := folder / path.relative_to(build)).parent.mkdir(parents=True, exist_ok=True)
            launcher.patiently(shutil.move, path, place)
        _finish(folder, len(files), f"{app.name} {build.name}")


@contextlib.contextmanager
def told_at_the_next_start(app: App) -> Iterator[None]:
    """For work whose output nobody sees."""
    before = set(_folders(app))
    try:
        yield
    finally:
        for folder in sorted(set(_folders(app)) - before):
            news.add(app, f"Files that were added to {app.name} or changed in it are in {folder}")


def stamp_of(path: Path) -> Stamp:
    facts = path.lstat()
    return [facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns]


def noted_stamps(build: Path) -> dict[str, Stamp]:
    """Of the files that it handed on, by path."""
    with contextlib.suppress(OSError, ValueError, TypeError):
        return dict(json.loads((build / HANDED_ON).read_bytes()))
    return {}


def is_noted(path: Path, stamps: dict[str, Stamp]) -> bool:
    return str(path) in stamps and stamps[str(path)] == stamp_of(path)


def _unique(app: App, environment: Path, also_in: Collection[Path]) -> list[Path]:
    """What was added or changed, and exists nowhere else."""
    handed, found = noted_stamps(environment), user_files.added(environment)
    found = [path for path in found if not (_is_folder(path) or is_noted(path, handed))]
    if not (found := list(dict.fromkeys(found + user_files.changed(environment)))):
        return []
    builds = [app.versions / name for name in app.builds()]
    others = {other: noted_stamps(other) for other in [*builds, *also_in, *_folders(app)]}

    def is_in(other: Path, path: Path) -> bool:
        twin = user_files.counterpart(path, environment, other)
        # A twin that was handed on may itself be deleted without a look.
        return user_files.are_alike(path, twin) and not is_noted(twin, others[other])

    return [path for path in found if not any(is_in(other, path) for other in others)]


def _is_folder(path: Path) -> bool:
    return path.is_dir() and not path.is_symlink()


def _folders(app: App) -> list[Path]:
    return [app.home.kept / app.name / name for name in names_in(app.home.kept / app.name)]


def _new_folder(app: App, name: str) -> Path:
    make_folder(app.home.kept, 0o700)
    names = itertools.chain([name], (f"{name}.{number}" for number in itertools.count(2)))
    folder = next(f for name in names if not (f := app.home.kept / app.name / name).exists())
    make_folder(folder)
    return folder


def _finish(folder: Path, count: int, place: str) -> None:
    system.flush_tree(folder)
    notice(f"Kept {counted(count, 'file')} that had been added or changed in {place}, in {folder}")
