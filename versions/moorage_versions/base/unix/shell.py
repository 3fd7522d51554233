"""Commands for the user to paste, and the user's PATH."""

import os
import sys
from pathlib import Path

from moorage_launcher import system as launcher

assert sys.platform != "win32"

quote, join = launcher.quote, launcher.join
TO_GIVE_NO_INPUT = "add </dev/null"


def to_delete(path: Path, *, tree: bool = False) -> str:
    return join(["rm", *(["-rf"] if tree else []), str(path)])


def to_set(variable: str, value: str) -> str:
    return f"export {variable}={quote(value)}" if value else f"unset {variable}"


def to_take_over(folder: Path) -> str:
    return f"sudo chown -hR {os.geteuid()}:{os.getegid()} {quote(str(folder))}"


def and_then(first: str, second: str) -> str:
    return f"{first} && {second}"


def in_folder(folder: str, command: str) -> str:
    return f"(cd {quote(folder)} && {command})"


def to_put_on_path(folder: Path) -> str:
    file, line = _start_up_line(folder)
    return line if file.endswith(".fish") else f"echo {quote(line)} >> {file} && {line}"


def path_setting() -> str:
    """Where `put_on_path` writes, as it is shown."""
    return _start_up_line(Path())[0]


def is_put_on_path(folder: Path) -> bool:
    file = _start_up_file()
    return (
        file.is_file() and os.fsencode(_start_up_line(folder)[1]) in file.read_bytes().splitlines()
    )


def put_on_path(folder: Path) -> None:
    (file := _start_up_file()).parent.mkdir(parents=True, exist_ok=True)
    with open(file, "ab") as opened:
        opened.write(os.fsencode(f"\n{_start_up_line(folder)[1]}\n"))


def _start_up_line(folder: Path) -> tuple[str, str]:
    file = _start_up_file()
    is_at_home = file.is_relative_to(Path.home())
    shown = f"~/{quote(str(file.relative_to(Path.home())))}" if is_at_home else quote(str(file))
    if file.suffix == ".fish":
        return shown, f"fish_add_path -m {quote(str(folder))}"
    return shown, f'export PATH={quote(str(folder))}:"$PATH"'


def _start_up_file() -> Path:
    """One that the user's shell reads in each new terminal."""
    shell, home = os.path.basename(os.environ.get("SHELL", "")), Path.home()
    if shell == "fish":
        return home / ".config/fish/config.fish"
    if shell == "zsh":
        return Path(os.environ.get("ZDOTDIR") or home, ".zshrc")
    if shell == "bash" and sys.platform == "darwin":  # a login shell, which reads the first alone
        files = [home / name for name in (".bash_profile", ".bash_login", ".profile")]
        return next(filter(Path.exists, files), files[0])
    return home / (".bashrc" if shell == "bash" else ".profile")
