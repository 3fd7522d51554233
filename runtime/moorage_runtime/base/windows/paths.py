"""What the file tools must know of paths and files."""

import os
import sys
from pathlib import Path

from moorage_versions.base import system

assert sys.platform == "win32"

BINARY, NOT_THROUGH_A_LINK = os.O_BINARY, 0
START_UP_NAMES = ("profile.ps1",)  # PowerShell's end so, wherever Documents has been moved


def why_not_a_plain_path(name: str, directory: Path) -> str:
    """Case and short names go when a path is resolved. These spellings would pass a rule by.

    It looks at no file, since even a look at a share sends the user's login to its server.
    """
    drive, rest = os.path.splitdrive(name.replace("/", "\\"))
    if drive[1:] != ":" and drive.casefold() not in ("", directory.drive.casefold()):
        return "it names a share or a device"
    if ":" in rest or rest.startswith(("\\\\", "\\??\\")):
        return "it names a stream or a device"
    for part in set(rest.split("\\")) - {".", ".."}:
        if part.endswith((".", " ")):
            return "Windows drops a dot or a space at the end of a name"
        if cause := system.why_unreachable(part):
            return cause
    return ""


def start_up_places() -> list[Path]:
    """Those that only this system has."""
    roaming = Path(os.getenv("APPDATA") or Path.home() / "AppData/Roaming")
    modules = (Path.home() / "Documents" / name for name in ("PowerShell", "WindowsPowerShell"))
    return [roaming / "Microsoft/Windows/Start Menu/Programs/Startup", *modules]


def a_new_file_would_be_the_same(path: Path, status: os.stat_result) -> bool:
    return False  # it would lose its rights and its streams
