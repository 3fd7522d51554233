"""Where one profile keeps its config and its conversations."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from moorage_runtime.settings import Settings
from moorage_versions.base import config, ownership, system
from moorage_versions.base.files import names_in
from moorage_versions.base.home import Home
from moorage_versions.base.messages import WrongCall


class Profile(NamedTuple):
    home: Home
    name: str | None = None

    @classmethod
    def locate(cls, name: str | None, *, only_reading: bool = False) -> "Profile":
        if name is not None and not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}", name):
            raise WrongCall(
                f"{name!r} is not a profile name", "use letters, digits, dots and hyphens"
            )
        if name and (cause := system.why_unreachable(name)):
            raise WrongCall(f"{name!r} is not a profile name", cause=cause)
        home = Home.locate()
        if not only_reading:
            ownership.require_own(home)
        return cls(home, name)

    @classmethod
    def all(cls, home: Home) -> list["Profile"]:
        return [cls(home, name) for name in [None, *names_in(home.root / "profiles")]]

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
    def serve_folder(self) -> Path:
        """What `serve` keeps between runs: its token, and where each chat stands."""
        return self.root / "serve"

    def session_file(self, session: str) -> Path:
        return self.sessions / f"{session}.jsonl"

    def journal(self, session: str) -> Path:
        return self.sessions / f"{session}.journal"

    def typed(self, session: str) -> Path:
        """What was typed in its terminal."""
        return self.sessions / f"{session}.typed"

    @property
    def backups(self) -> Path:
        """For each session, the files as they were before the agent changed them."""
        return self.root / "undo"

    @property
    def settings_file(self) -> config.File[Settings]:
        return config.File(self.config_file, Settings, self.command("config edit"))

    def settings(self) -> Settings:
        return config.load(self.settings_file)

    def command(self, arguments: str) -> str:
        """A command for advice, which works when it is pasted."""
        return command(arguments, self.name)

    def resume_command(self, session: str, directory: str | None) -> str:
        """A session resumes only in its own directory."""
        resume = self.command(f"-r {session}")
        with contextlib.suppress(OSError, ValueError):
            if directory and not os.path.samefile(directory, "."):
                return system.and_then(f"cd {system.quote(directory)}", resume)
        return resume


def command(arguments: str, profile: str | None) -> str:
    return f"moorage {arguments}" + (f" --profile {profile}" if profile else "")
