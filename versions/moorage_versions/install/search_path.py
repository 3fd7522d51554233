"""Whether typing a command reaches the bin folder, and what to do if it does not."""

import os
import shutil
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.messages import confirm, notice

OFFER = "_MOORAGE_OFFER_PATH"  # set by a repository's install script


def warn_about_path(folder: Path, commands: Iterable[str]) -> None:
    for trouble in path_problems(folder, commands):
        notice(f"warning: {trouble}")
    if os.environ.get(OFFER) and not _is_on_path(folder):
        _offer_to_add(folder)


def path_problems(folder: Path, commands: Iterable[str]) -> list[str]:
    """Why typing a command would not reach its stub, and what to do."""
    if not _is_on_path(folder):
        return [f"{folder} is not on PATH\n  add it:  {system.to_put_on_path(folder)}"]
    found = {system.command_file(folder, name): shutil.which(name) for name in commands}
    return [
        f"{first} comes before {ours} on PATH\n"
        f"  remove that copy, or put this folder first:  {system.to_put_on_path(folder)}"
        for ours, first in found.items()
        if first and Path(first).resolve() != ours.resolve()
    ]


def hidden_by(folder: Path, commands: Iterable[str]) -> list[Path]:
    """The programs that these commands would come before, or will once `folder` is put on PATH."""
    entries = [os.path.realpath(entry) for entry in os.get_exec_path()]
    own = os.path.realpath(folder)
    before = os.pathsep.join(entries[: entries.index(own)] if own in entries else [])
    new = [name for name in commands if not os.path.lexists(system.command_file(folder, name))]
    found = (shutil.which(name) for name in new if not shutil.which(name, path=before))
    return [Path(program) for program in found if program]


def _is_on_path(folder: Path) -> bool:
    return folder.resolve() in (Path(entry).resolve() for entry in os.get_exec_path())


def _offer_to_add(folder: Path) -> None:
    if system.is_put_on_path(folder):
        notice(f"{system.path_setting()} adds it already, so open a new terminal")
    elif confirm(f"Add it in {system.path_setting()} for you?"):
        system.put_on_path(folder)
        notice("Added. It applies in each new terminal")
