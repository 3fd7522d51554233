"""Where things are in an environment, and where other tools keep theirs."""

import contextlib
import itertools
import os
import re
import sys
import winreg
from pathlib import Path

from moorage_launcher import system as launcher

assert sys.platform == "win32"

_WINDOWS = os.environ.get("SYSTEMROOT", r"C:\Windows")
SYSTEM_PATH = rf"{_WINDOWS}\System32;{_WINDOWS};{_WINDOWS}\System32\WindowsPowerShell\v1.0"
PIP_FILE, EDITOR = "pip.ini", "notepad"
FOR_OTHER_SHELLS = (".ps1", ".bat", ".cmd")  # these run within the shell that calls them
SHARED: tuple[str, ...] = ()  # nothing here reads manual pages or completions from `share/`
_OF_THE_MACHINE = re.compile(
    r"SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|PATHEXT|OS|PROCESSOR_\w+|NUMBER_OF_PROCESSORS|COMPUTERNAME"
    r"|(COMMON)?PROGRAM(FILES|W6432|DATA).*|ALLUSERSPROFILE|PUBLIC|USER(NAME|DOMAIN)"
)


def scripts(environment: Path) -> Path:
    return environment / "Scripts"


def script(environment: Path, name: str) -> Path:
    return Path(launcher.script(str(environment), name))


def python(environment: Path) -> Path:
    return script(environment, "python")


def site_packages(environment: Path) -> Path:
    return environment / "Lib" / "site-packages"


def base_python_in(prefix: Path, version: str) -> Path:
    return prefix / "python.exe"


def note_base(environment: Path, base: str) -> None:
    """As venv does. The folder alone would not tell a free-threaded Python from its neighbour."""
    with open(environment / "pyvenv.cfg", "ab") as file:
        file.write(f"executable = {base}\n".encode())


def command_file(folder: Path, name: str) -> Path:
    return folder / (name if name.endswith(FOR_OTHER_SHELLS) else f"{name}.exe")


def command_name(file: str) -> str:
    return file.lower().removesuffix(".exe")


def can_be_run(file: str) -> bool:
    """By its name, for a file that is no Python."""
    return file.lower().endswith((".exe", *FOR_OTHER_SHELLS))


def is_python(script: str) -> bool:
    return bool(re.fullmatch(r"(?i)(python|pypy)w?[\d.]*[tw]?\.exe", script))


def pythons_in(folder: str) -> list[str]:
    """`folder` is on PATH, or is that of a whole Python. The Store's stand-in would open a shop."""
    path = os.path.join(folder, "python.exe")
    return [path] if os.path.isfile(path) and os.path.getsize(path) else []


def registered_pythons() -> list[str]:
    """Those that the `py` launcher lists."""
    found = []
    for root in winreg.HKEY_CURRENT_USER, winreg.HKEY_LOCAL_MACHINE:
        for company in _subkeys(root, r"Software\Python"):
            for tag in _subkeys(root, company):
                with contextlib.suppress(OSError):
                    found += pythons_in(winreg.QueryValue(root, rf"{tag}\InstallPath"))
    return found


def bin_folder() -> Path:
    return Path.home() / ".local" / "bin"  # which uv and pipx have put on PATH for many


def uv_data() -> Path:
    early = _roaming() / "uv" / "data"
    return early if early.exists() else early.parent


def uv_config_folders() -> tuple[Path, list[Path]]:
    """The user's, and the system's with the first that counts first."""
    return _roaming() / "uv", [Path(os.getenv("SYSTEMDRIVE", "C:") + r"\ProgramData\uv")]


def pip_config_folders() -> tuple[list[Path], list[Path]]:
    """The user's and the system's. Later ones win."""
    shared = os.getenv("PROGRAMDATA") or r"C:\ProgramData"
    return [Path.home() / "pip", _roaming() / "pip"], [Path(shared, "pip")]


def early_pipx_homes() -> list[Path]:
    return [Path.home() / ".local" / "pipx", Path.home() / "pipx"]


def scratch_variables(home: Path) -> dict[str, str]:
    """All that a program needs, for a user who has that empty home."""
    local, roaming = home / "AppData" / "Local", home / "AppData" / "Roaming"
    for folder in local / "Temp", roaming:
        folder.mkdir(parents=True)
    places = {"USERPROFILE": home, "HOME": home, "TEMP": local / "Temp", "TMP": local / "Temp"}
    places |= {"LOCALAPPDATA": local, "APPDATA": roaming}
    # platformdirs asks the system, and not the variables above.
    places |= {"WIN_PD_OVERRIDE_LOCAL_APPDATA": local, "WIN_PD_OVERRIDE_APPDATA": roaming}
    found = {name: value for name, value in os.environ.items() if _OF_THE_MACHINE.fullmatch(name)}
    found |= {"HOMEDRIVE": home.drive, "HOMEPATH": str(home)[len(home.drive) :]}
    # A console takes any text, where the trial's pipe would take only that of the code page.
    found |= {"PATH": SYSTEM_PATH, "PYTHONIOENCODING": "utf-8"}
    return found | {name: str(path) for name, path in places.items()}


def own_platform() -> str:
    """That of this Python, which may be emulated."""
    import sysconfig

    kind = sysconfig.get_platform()
    return "windows-" + {"win-amd64": "x86_64", "win-arm64": "aarch64"}.get(kind, "x86")


def _roaming() -> Path:
    return Path(os.getenv("APPDATA") or Path.home() / "AppData" / "Roaming")


def _subkeys(root: int, name: str) -> list[str]:
    found = []
    with contextlib.suppress(OSError), winreg.OpenKey(root, name) as key:
        for index in itertools.count():
            found.append(rf"{name}\{winreg.EnumKey(key, index)}")
    return found
