"""Commands for the user to paste into PowerShell, 5.1 too, and the user's PATH."""

import contextlib
import ctypes
import os
import sys
import winreg
from pathlib import Path

from moorage_launcher import system as launcher

assert sys.platform == "win32"

quote, join = launcher.quote, launcher.join
TO_GIVE_NO_INPUT = "put $null | before the command"


def to_delete(path: Path, *, tree: bool = False) -> str:
    flags = ["-Recurse", "-Force"] if tree else []
    return join(["Remove-Item", *flags, "-LiteralPath", str(path)])


def to_set(variable: str, value: str) -> str:
    return f"$env:{variable} = {_text(value) if value else '$null'}"


def to_take_over(folder: Path) -> str:
    return join(["icacls", str(folder), "/reset", "/t"])


def and_then(first: str, second: str) -> str:
    return f"{first}; if ($?) {{ {second} }}"


def in_folder(folder: str, command: str) -> str:
    return and_then(f"Push-Location -LiteralPath {quote(folder)}", f"{command}; Pop-Location")


def to_put_on_path(folder: Path) -> str:
    """SetEnvironmentVariable would expand the %NAMES% in it, so that only announces the change."""
    first, key = _text(f"{folder};"), r"HKCU:\Environment"
    known = f"(Get-Item {key}).GetValue('Path', '', 'DoNotExpandEnvironmentNames')"
    return (
        f"Set-ItemProperty {key} Path ({first} + {known}) -Type ExpandString; "
        "[Environment]::SetEnvironmentVariable('_MOORAGE', $null, 'User'); "
        f"$env:Path = {first} + $env:Path"
    )


def path_setting() -> str:
    """Where `put_on_path` writes, as it is shown."""
    return "your account's Path"


def is_put_on_path(folder: Path) -> bool:
    entries = winreg.ExpandEnvironmentStrings(_users_path()).split(";")
    return folder in (Path(entry.strip('"')) for entry in entries)


def put_on_path(folder: Path) -> None:
    value = ";".join(filter(None, [os.fspath(folder), _users_path()]))
    with winreg.CreateKey(winreg.HKEY_CURRENT_USER, "Environment") as key:
        winreg.SetValueEx(key, "Path", 0, winreg.REG_EXPAND_SZ, value)
    # WM_SETTINGCHANGE to all windows, so that Explorer gives it to the next terminal.
    ctypes.WinDLL("user32").SendMessageTimeoutW(0xFFFF, 0x1A, 0, "Environment", 2, 5000, None)


def _users_path() -> str:
    with (
        contextlib.suppress(FileNotFoundError),
        winreg.OpenKey(winreg.HKEY_CURRENT_USER, "Environment") as key,
    ):
        return str(winreg.QueryValueEx(key, "Path")[0])
    return ""


def _text(value: str) -> str:
    return quoted if (quoted := quote(value)) != value else f"'{value}'"
