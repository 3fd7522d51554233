"""Where things are in an environment, and where other tools keep theirs."""

import contextlib
import glob
import os
import re
import sys
from pathlib import Path

from moorage_launcher import system as launcher

assert sys.platform != "win32"

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
PIP_FILE, EDITOR = "pip.conf", "vi"
# Scripts that another kind of shell sources. It could not read a command's file.
FOR_OTHER_SHELLS = (".fish", ".csh", ".tcsh", ".ps1", ".bat", ".cmd", ".nu", ".xsh", ".elv")
# Where in `share/` man and the shells look, and wheels put their pages and completions.
SHARED: tuple[str, ...] = (
    *(f"man/man{section}" for section in range(1, 10)),
    "bash-completion/completions",
    "zsh/site-functions",
    "fish/vendor_completions.d",
)


def scripts(environment: Path) -> Path:
    return environment / "bin"


def script(environment: Path, name: str) -> Path:
    return Path(launcher.script(str(environment), name))


def python(environment: Path) -> Path:
    return script(environment, "python")


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/*/site-packages"), environment / "lib")


def base_python_in(prefix: Path, version: str) -> Path:
    return prefix / "bin" / f"python{version}"


def note_base(environment: Path, base: str) -> None:
    """Its interpreter is a link, which says it."""


def command_file(folder: Path, name: str) -> Path:
    return folder / name


def command_name(file: str) -> str:
    return file


def can_be_run(file: str) -> bool:
    """By its name, for a file that is no Python."""
    return True


def is_python(script: str) -> bool:
    return script.rstrip("0123456789.t") in ("python", "pypy")


def pythons_in(folder: str) -> list[str]:
    """The newest first. `folder` is on PATH, or is that of a whole Python."""
    found = (p for end in ("", "/bin") for p in glob.glob(f"{glob.escape(folder + end)}/python3*"))
    return sorted((path for path in found if re.search(r"/python3(\.\d+)?$", path)), reverse=True)


def registered_pythons() -> list[str]:
    return []


def bin_folder() -> Path:
    import platformdirs

    return platformdirs.user_bin_path()


def uv_data() -> Path:
    return Path(os.getenv("XDG_DATA_HOME") or "~/.local/share", "uv").expanduser()


def uv_config_folders() -> tuple[Path, list[Path]]:
    """The user's, and the system's with the first that counts first."""
    own = os.getenv("XDG_CONFIG_HOME", "")
    user = Path(own) if os.path.isabs(own) else Path.home() / ".config"
    return user / "uv", [Path(folder, "uv") for folder in [*_shared_config(), "/etc"]]


def pip_config_folders() -> tuple[list[Path], list[Path]]:
    """The user's and the system's. Later ones win."""
    system = [*(Path(folder, "pip") for folder in _shared_config()), Path("/etc")]
    config = os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config"
    user = [Path.home() / ".pip", Path(config, "pip")]
    if sys.platform == "darwin":
        system.append(Path("/Library/Application Support/pip"))
        user.append(Path.home() / "Library/Application Support/pip")
    return user, system


def early_pipx_homes() -> list[Path]:
    return [Path.home() / ".local/pipx"]


def scratch_variables(home: Path) -> dict[str, str]:
    """All that a program needs, for a user who has that empty home."""
    import pwd

    user = f"#{os.geteuid()}"
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(os.geteuid()).pw_name
    found = {"HOME": str(home), "USER": user, "LOGNAME": user, "PATH": SYSTEM_PATH}
    return found | {"LANG": "C.UTF-8", "TERM": "xterm"}


def own_platform() -> str:
    import platform
    import sysconfig

    if sys.platform == "darwin":
        return f"macos-{platform.machine()}"
    is_musl = "musl" in (sysconfig.get_config_var("HOST_GNU_TYPE") or "")
    return f"{sys.platform}-{'musl-' * is_musl}{platform.machine()}"


def _shared_config() -> list[str]:
    return [*filter(None, (os.getenv("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"))]
