"""Where one profile keeps its config and its conversations."""

import re
from pathlib import Path
from typing import NamedTuple

from moorage_runtime.settings import Settings
from moorage_versions.base import config
from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall


class Profile(NamedTuple):
    home: Home
    name: str | None = None

    @classmethod
    def locate(cls, name: str | None) -> "Profile":
        if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
            raise WrongCall(
                f"{name!r} is not a profile name", "use letters, digits, dots and hyphens"
            )
        return cls(Home.locate(), name)

    @property
    def root(self) -> Path:
        return self.home.root / "profiles" / self.name if self.name else self.home.root

    @property
    def config_file(self) -> Path:
        return self.root / "config.toml" if self.name else self.home.config_file

    @property
    def sessions(self) -> Path:
        return self.root / "sessions"

    @property
    def live(self) -> Path:
        """The writer locks and sockets of conversations that have a process."""
        return self.root / "live"

    @property
    def projects(self) -> Path:
        return self.root / "projects"

    @property
    def serving(self) -> Path:
        """What `serve` keeps between runs: its token, and where each chat stands."""
        return self.root / "serve"

    def session_file(self, session: str) -> Path:
        return self.sessions / f"{session}.jsonl"

    def journal(self, session: str) -> Path:
        return self.sessions / f"{session}.journal"

    def settings(self) -> Settings:
        return config.load(self.config_file, Settings)

    def command(self, arguments: str) -> str:
        """A command for advice, which works when it is pasted."""
        return f"moorage {arguments}" + (f" --profile {self.name}" if self.name else "")
