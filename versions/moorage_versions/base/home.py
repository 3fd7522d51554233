"""Where Moorage keeps things, and which installed version this process belongs to."""

import os
import sys
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import STORE_FORMAT
from moorage_versions.base import system
from moorage_versions.base.names import MOORAGE

MIGRATING = "migrating"


class Home(NamedTuple):
    root: Path

    @classmethod
    def locate(cls) -> "Home":
        """`MOORAGE_HOME`, else the home that this process was launched from, else the default."""
        if chosen := os.environ.get("MOORAGE_HOME"):
            return cls(Path(chosen).expanduser().resolve())
        if build := own_build():
            return cls(build.parents[3])
        return cls(default_root())

    @property
    def config_file(self) -> Path:
        inside = self.root / "config.toml"
        if os.environ.get("MOORAGE_HOME") or inside.exists():
            return inside
        return _platform_folder("config") / "config.toml"

    @property
    def apps(self) -> Path:
        return self.root / "apps"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def kept(self) -> Path:
        return self.root / "kept"

    @property
    def launcher(self) -> Path:
        return self.root / "launcher.py"

    @property
    def is_behind(self) -> bool:
        """Whether its store is of an earlier format, or on its way from one."""
        try:
            found = int((self.root / "format").read_bytes())
        except FileNotFoundError:
            return os.path.isdir(self.apps)
        except (OSError, ValueError):  # which whoever changes the store reports
            return False
        return found < STORE_FORMAT or os.path.exists(self.root / MIGRATING)


def own_build() -> Path | None:
    """The version directory that this process runs from; None for a copy that pip or uv made."""
    prefix = Path(sys.prefix)
    if prefix.parts[-4:-1] != ("apps", MOORAGE, "versions"):
        return None
    # A home that has moved may be reached through a link at its old place.
    return prefix.parents[3].resolve().joinpath(*prefix.parts[-4:])


def uv_binary() -> str:
    """The copy of uv that came with this Moorage."""
    if os.path.exists(beside := system.command_file(Path(sys.executable).parent, "uv")):
        return str(beside)
    from uv import find_uv_bin

    return find_uv_bin()


def without_uv_variables() -> dict[str, str]:
    """The environment, for a run of uv that none of the user's settings concern."""
    return {key: value for key, value in os.environ.items() if not key.startswith("UV_")}


def default_root() -> Path:
    return _platform_folder("data").resolve()


def _platform_folder(kind: str) -> Path:
    import platformdirs

    folders = {"data": platformdirs.user_data_path, "config": platformdirs.user_config_path}
    return folders[kind](MOORAGE, appauthor=False)
