"""What a tool works with, and a call that is understood but not yet run."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from moorage_runtime.base import system
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.sessions.projects import Project
from moorage_runtime.tools import secret_files
from moorage_runtime.tools.jobs import Jobs


class ToolError(Exception):
    """The call failed, and the model is told why."""


class Arguments(msgspec.Struct, forbid_unknown_fields=True):
    """An argument that was ignored would leave the model sure of something that did not happen."""


@dataclass
class Workspace:
    directory: Path
    jobs: Jobs = field(default_factory=Jobs)
    project: Project | None = None
    keys: Sequence[str] = ()  # The model sees a mark in place of each.
    is_guarded: Callable[[Path], bool] = lambda _: False
    seen: Callable[[str], str | None] = lambda _: None  # A file's digest, as the model knows it.
    before_change: Callable[[Path, bytes | None, bytes], None] = lambda *_: None
    show_output: Callable[[str, int], None] = lambda *_: None
    environment: Mapping[str, str] = field(default_factory=lambda: os.environ)  # Of commands.
    secret_files: Sequence[str] = ()  # These two are globs, as in the module `secret_files`.
    unreadable: Callable[[], Sequence[str]] = tuple
    lock_folder: Path | None = None  # Conversations take turns at it to change a file.

    def locate(self, name: str) -> tuple[Path, str]:
        """The real path, and its name: relative inside the directory, absolute outside."""
        if cause := system.why_not_a_plain_path(name, self.directory):
            raise ToolError(f"{name} cannot be used, since {cause}.")
        given = self.directory / os.path.expanduser(name)
        try:
            path = Path(os.path.realpath(given, strict=True))
        except FileNotFoundError:
            path = Path(os.path.realpath(given))
            # Past a link that it cannot follow, realpath follows no more of them.
            present = next(x for x in [path, *path.parents] if os.path.lexists(x))
            if os.path.realpath(present, strict=True) != str(present):
                raise ToolError(f"{name} leads through a link that cannot be followed.") from None
        return path, self.name_of(path)

    def holds_secrets(self, name: str) -> bool:
        """By the name as it was given, or by where its links lead."""
        given = os.path.normpath(self.directory / os.path.expanduser(name))
        is_secret = re.compile(secret_files.expression(self.secret_files)).match
        paths = given, str(self.locate(name)[0])
        return not os.path.isdir(given) and any(
            is_secret(secret_files.folded(path)) for path in paths
        )

    def name_of(self, path: Path) -> str:
        inside = path.is_relative_to(self.directory)
        return (path.relative_to(self.directory) if inside else path).as_posix()


class Action(NamedTuple):
    subject: str  # What `--allow` patterns match: a command, or a path as `locate` names it.
    run: Callable[[Interrupts], str]
    harmless: bool = False
    diff: str = ""
    guarded: bool = False  # Only a rule that names this very file allows it.
    is_secret: bool = False  # It would read a file that may hold secrets.
    counts_as: str | None = None  # The tool whose rules apply, if that is another.
    seen: dict[str, str] = {}  # noqa: RUF012  Once it has run, as in `Message.seen`.
