"""Whether a tool call may run. Only flags, the user's config and the user's answers count."""

import os
import re
from fnmatch import fnmatchcase
from typing import Literal

from moorage_runtime.tools import TOOLS
from moorage_runtime.tools.action import Action
from moorage_versions.base.messages import WrongCall

_PATTERN = re.compile(r"(\w+)(?:\((.+)\))?", re.DOTALL)
_CHAINING = re.compile(r"&&|\|\||[;|\n]")
_HIDDEN_EFFECTS = re.compile(r"[&<>$`()]")


class Permissions:
    def __init__(self, mode: str, allow: list[str]) -> None:
        self.mode = mode
        self.allow = allow
        self._patterns = [_parse(pattern) for pattern in allow]
        self._granted: set[tuple[str, str]] = set()

    def decide(self, tool: str, action: Action) -> Literal["run", "ask", "refuse"]:
        if action.harmless or self.mode == "auto" or self._allows(tool, action.subject):
            return "run"
        return "ask" if self.mode == "ask" else "refuse"

    def grant(self, tool: str, action: Action) -> None:
        """The user said "always": to this command, to notes, or to changes inside the directory."""
        if tool == "remember":
            self._patterns.append((tool, None))
        if tool in ("write", "edit") and not os.path.isabs(action.subject):
            self._patterns += [("write", "*"), ("edit", "*")]
        self._granted.add((tool, action.subject))

    def _allows(self, tool: str, subject: str) -> bool:
        globs = [glob for name, glob in self._patterns if name == tool]
        if None in globs or subject in globs or (tool, subject) in self._granted:
            return True
        allows = _allows_command if tool == "shell" else _allows_path
        return allows([glob for glob in globs if glob], subject)


def _parse(pattern: str) -> tuple[str, str | None]:
    match = _PATTERN.fullmatch(pattern.strip())
    if not match or match[1] not in TOOLS:
        raise WrongCall(
            f"{pattern!r} is not a pattern to allow",
            "write a tool's name, with or without a glob:  edit, edit(src/*), shell(git diff *)",
            f"the tools are {', '.join(TOOLS)}",
        )
    return match[1], match[2]


def _allows_command(globs: list[str], command: str) -> bool:
    """Each command of a chain must match, and none may redirect or substitute."""
    parts = [part.strip() for part in _CHAINING.split(command.strip())]
    return "*" in globs or all(
        not _HIDDEN_EFFECTS.search(part)
        and any(fnmatchcase(part, glob) or f"{part} *" == glob for glob in globs)
        for part in parts
    )


def _allows_path(globs: list[str], path: str) -> bool:
    """A relative glob stays inside the directory, and out of .git, whose files run commands."""
    in_git = ".git" in path.lower().split("/")
    return any(
        os.path.isabs(glob) == os.path.isabs(path)
        and (not in_git or ".git" in glob)
        and fnmatchcase(path, glob)
        for glob in (os.path.normpath(os.path.expanduser(glob)) for glob in globs)
    )
