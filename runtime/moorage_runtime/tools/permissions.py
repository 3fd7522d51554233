"""Whether a tool call may run. Only flags, the user's config and the user's answers count."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch, fnmatchcase
from glob import escape
from pathlib import Path
from typing import Literal

from moorage_runtime.tools import TOOLS, command_rules
from moorage_runtime.tools.action import Action
from moorage_runtime.tools.mcp import PREFIX as MCP
from moorage_runtime.tools.secret_files import folded
from moorage_versions.base.messages import WrongCall

_PATTERN = re.compile(r"([\w*-]+)(?:\((.+)\))?", re.DOTALL)
_CHANGES = "write", "edit"
# To deny a path to one of a pair is to deny it to both.
_SIBLING = {"read": "search", "search": "read", "write": "edit", "edit": "write"}

Granted = Mapping[str, Sequence[str]]  # By tool, the subjects of the calls that got "always".


@dataclass(frozen=True)
class Permissions:
    """As they stand at one call."""

    mode: str
    allow: Sequence[str] = ()
    granted: Granted = field(default_factory=dict)
    deny: Sequence[str] = ()
    directory: Path = Path()

    def decide(self, tool: str, action: Action) -> Literal["run", "ask", "refuse"]:
        if self.denying_rule(tool, action):
            return "refuse"
        if self._allows(action.counts_as or tool, action):
            return "run"
        return "refuse" if self.mode == "strict" else "ask"

    def denying_rule(self, tool: str, action: Action) -> str | None:
        for rule, glob in self._denials(tool, action.counts_as):
            if glob is None:
                is_denied = True
            elif tool in _SIBLING:
                path = str(self.directory / action.subject)
                is_denied = any(fnmatchcase(folded(path), x) for x in self._as_paths(glob))
            elif "shell" in (tool, action.counts_as):
                is_denied = command_rules.is_denied(glob, action.subject)
            else:
                is_denied = fnmatchcase(action.subject, glob)
            if is_denied:
                return rule
        return None

    def unreadable(self) -> list[str]:
        """Globs for the folded, absolute paths that may not be read."""
        return [path for _, glob in self._denials("read") for path in self._as_paths(glob or "*")]

    def why_not(self, tool: str, action: Action) -> str:
        """Where the user might have expected the call to be allowed."""
        if action.guarded:
            return "this is a file of Moorage's, or one that is run at start-up, so it always asks"
        if action.is_secret:
            return "this file may hold secrets, which the model's server would get"
        if not (globs := [glob for glob in self._globs(tool) if glob]):
            return ""
        if tool == "shell":
            return command_rules.why_not_allowed(globs, action.subject)
        if _is_in_git(action.subject):
            return "a rule covers .git only if it names it"
        return "a relative glob covers only the session's directory" * os.path.isabs(action.subject)

    def _allows(self, tool: str, action: Action) -> bool:
        subject = action.subject
        if action.guarded:
            return subject in [
                os.path.expanduser(x).replace(os.sep, "/") for x in _globs_in(self.allow, tool) if x
            ]
        if action.harmless or self.mode == "auto" or None in (found := self._globs(tool)):
            return True
        globs = [glob for glob in found if glob]
        if subject in [*globs, *self.granted.get(tool, ())]:
            return True
        if tool == "shell":
            return not command_rules.why_not_allowed(globs, subject)
        return _allows_path(globs, subject)

    def _globs(self, tool: str) -> list[str | None]:
        widened = [rule for call in _calls(self.granted) for rule in _widened(*call)]
        return _globs_in([*self.allow, *widened], tool)

    def _denials(self, tool: str, counts_as: str | None = None) -> Iterator[tuple[str, str | None]]:
        for match in filter(None, map(_PATTERN.fullmatch, self.deny)):
            names = tool, counts_as, match[2] and _SIBLING.get(tool)
            if any(name and fnmatchcase(name, match[1]) for name in names):
                yield match[0], match[2]

    def _as_paths(self, glob: str) -> list[str]:
        """With and without its links resolved. A folder stands for all that it holds."""
        here = Path(escape(str(self.directory)))
        written = os.path.normpath(here / os.path.expanduser(glob))
        paths = {written, os.path.realpath(written), *[glob] * glob.startswith("*")}
        return [folded(form) for path in paths for form in (path, f"{path}/*")]


def check(pattern: str) -> str:
    match = _PATTERN.fullmatch(pattern.strip())
    if not match or "\0" in pattern or not (match[1] in TOOLS or match[1].startswith(MCP)):
        raise WrongCall(
            f"{pattern!r} is not a pattern to allow or deny",
            "name a tool, with or without a glob, like edit, edit(src/*) or shell(pytest *)",
            f"the tools are {', '.join(TOOLS)} and {MCP}SERVER__TOOL",
        )
    return match[0]


def rules_of(granted: Granted) -> list[str]:
    return [*dict.fromkeys(rule for call in _calls(granted) for rule in _rules_for(*call))]


def without_rule(granted: Granted, rule: str) -> dict[str, list[str]]:
    return {
        tool: [subject for subject in subjects if rule not in _rules_for(tool, subject)]
        for tool, subjects in granted.items()
    }


def always_covers(tool: str, action: Action) -> str:
    if action.guarded:
        return ""
    if tool in _CHANGES and _widened(tool, action.subject):
        return "every change inside this directory"
    if _widened(tool, action.subject):
        return "every note" if tool == "remember" else "every call of this tool"
    return "this exact command" if tool == "shell" else "this path"


def rule_to_save(tool: str, action: Action) -> str:
    """Empty if no rule would say just this call."""
    subject = action.subject
    if action.guarded:
        return ""
    if rules := _widened(tool, subject):
        return next(rule for rule in rules if rule.startswith(tool))
    if tool == "shell" and (glob := command_rules.glob_for_checker(subject)):
        return f"shell({glob})"
    is_plain = subject.isprintable() and not {*subject} & {*"*?["} and 0 < len(subject) <= 200
    return f"{tool}({subject})" if is_plain and subject == subject.strip() else ""


def _calls(granted: Granted) -> Iterator[tuple[str, str]]:
    return ((tool, subject) for tool, subjects in granted.items() for subject in subjects)


def _rules_for(tool: str, subject: str) -> list[str]:
    return _widened(tool, subject) or [f"{tool}({subject})"]


def _widened(tool: str, subject: str) -> list[str]:
    """The rules that "always" makes of a call; none if it covers just that call."""
    if tool in _CHANGES and not os.path.isabs(subject) and not _is_in_git(subject):
        return [f"{name}(*)" for name in _CHANGES]
    return [tool] if tool == "remember" or tool.startswith(MCP) else []


def _globs_in(rules: Sequence[str], tool: str) -> list[str | None]:
    """None stands for a rule that covers every call."""
    parsed = filter(None, map(_PATTERN.fullmatch, rules))
    return [match[2] for match in parsed if fnmatchcase(tool, match[1])]


def _allows_path(globs: list[str], path: str) -> bool:
    """A relative glob stays inside the directory, and out of .git, whose files run commands."""
    return any(
        os.path.isabs(glob) == os.path.isabs(path)
        and (not _is_in_git(path) or ".git" in glob)
        and fnmatch(path, glob)
        for glob in (os.path.normpath(os.path.expanduser(glob)) for glob in globs)
    )


def _is_in_git(path: str) -> bool:
    return ".git" in path.lower().split("/")
