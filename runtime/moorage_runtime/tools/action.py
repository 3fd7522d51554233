"""A tool call that is understood but not yet run, so that permission can be asked for it."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from moorage_runtime.base.interrupts import Interrupts

MAX_OUTPUT = 40_000


class ToolError(Exception):
    """The call failed, and the model is told why."""


class Action(NamedTuple):
    subject: str  # What `--allow` patterns match: a command, or a path as `locate` names it.
    run: Callable[[Interrupts], str]
    harmless: bool = False
    diff: str = ""


def locate(directory: Path, name: str) -> tuple[Path, str]:
    """The real path, and its name: relative inside `directory`, absolute outside."""
    path = Path(os.path.realpath(directory / os.path.expanduser(name)))
    return path, str(path.relative_to(directory) if path.is_relative_to(directory) else path)
