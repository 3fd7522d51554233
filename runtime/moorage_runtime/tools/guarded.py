"""The files that decide what runs later, or what the agent may do. A change to one always asks."""

import os
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_runtime.base import system
from moorage_runtime.profile import Profile

_OF_MOORAGE = (
    *("config.toml", "AGENTS.md", "history", "launcher.py", "__pycache__", launcher.REPAIR),
    "signed-pythons",
    *("apps", "cache", "kept", "live", "profiles", "projects", "serve", "sessions", "undo"),
    *("format", "installer", "locks", "trust", "pythons", "shared-names.json", "rollout-id"),
)
_OF_THE_USER = (
    *(".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout", ".bash_aliases"),
    *(".kshrc", ".cshrc", ".tcshrc", ".login", ".xonshrc", ".xprofile", ".pam_environment"),
    *(".bashrc.d", ".gitconfig", ".ssh", ".local/bin"),
)
_OF_ZSH = ".zshenv", ".zprofile", ".zshrc", ".zlogin", ".zlogout"
_IN_CONFIG = "fish", "nushell", "git", "moorage", "autostart", "environment.d", "systemd"
_ANYWHERE = ".moorage.toml", ".envrc"


def is_guarded(profile: Profile, path: Path) -> bool:
    """`path` is a real one, and a start-up file is often a link into a repository of dotfiles."""
    user, home = Path.home(), profile.home
    config = Path(os.getenv("XDG_CONFIG_HOME") or user / ".config")
    places = [
        home.config_file,
        profile.config_file,
        *(home.root / name for name in _OF_MOORAGE),
        *home.root.glob("launcher_r*"),
        *(user / name for name in _OF_THE_USER + _OF_ZSH),
        *(Path(os.getenv("ZDOTDIR") or user, name) for name in _OF_ZSH),
        *(config / name for name in _IN_CONFIG),
        *system.start_up_places(),
        *(Path(os.environ[name]) for name in ("BASH_ENV", "ENV") if os.getenv(name, "")[:1] == "/"),
    ]
    folded = Path(str(path).casefold())  # as macOS compares them
    is_by_name = folded.name in _ANYWHERE or folded.name.endswith(system.START_UP_NAMES)
    return is_by_name or any(
        folded.is_relative_to(os.path.realpath(place).casefold()) or _is_same(path, place)
        for place in places
    )


def _is_same(path: Path, other: Path) -> bool:
    """By a hard link."""
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)
