"""Whether typing a command reaches the bin folder, and what to do if it does not."""

import os
import shlex
import shutil
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base.files import make_folder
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
        return [f"{folder} is not on PATH\n  add it:  {_path_command(folder)}"]
    found = {command: shutil.which(command) for command in commands}
    return [
        f"{first} comes before {folder / command} on PATH\n"
        f"  remove that copy, or put this folder first:  {_path_command(folder)}"
        for command, first in found.items()
        if first and Path(first).resolve() != (folder / command).resolve()
    ]


def hidden_by(folder: Path, commands: Iterable[str]) -> list[Path]:
    """The programs that these commands would come before, or will once `folder` is put on PATH."""
    entries = [os.path.realpath(entry) for entry in os.get_exec_path()]
    own = os.path.realpath(folder)
    before = os.pathsep.join(entries[: entries.index(own)] if own in entries else [])
    new = [name for name in commands if not os.path.lexists(folder / name)]
    found = (shutil.which(name) for name in new if not shutil.which(name, path=before))
    return [Path(program) for program in found if program]


def _is_on_path(folder: Path) -> bool:
    return folder.resolve() in (Path(entry).resolve() for entry in os.get_exec_path())


def _offer_to_add(folder: Path) -> None:
    name, line = _start_up_line(folder)
    file = Path(name).expanduser()
    if file.is_file() and os.fsencode(line) in file.read_bytes().splitlines():
        notice(f"{name} adds it already, so open a new terminal")
    elif confirm(f"Add it in {name} for you?"):
        make_folder(file.parent)
        with open(file, "ab") as opened:
            opened.write(os.fsencode(f"\n{line}\n"))
        notice("Added. It applies in each new terminal")


def _start_up_line(folder: Path) -> tuple[str, str]:
    """A file that the user's shell reads as it starts, and the line for it."""
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return "~/.config/fish/config.fish", f"fish_add_path -m {shlex.quote(str(folder))}"
    file = {"zsh": "~/.zshrc", "bash": "~/.bashrc"}.get(shell, "~/.profile")
    return file, f'export PATH={shlex.quote(str(folder))}:"$PATH"'


def _path_command(folder: Path) -> str:
    file, line = _start_up_line(folder)
    return line if file.endswith(".fish") else f"echo {shlex.quote(line)} >> {file} && {line}"
