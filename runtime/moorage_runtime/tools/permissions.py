"""Whether a tool call may run. Only flags, the user's config and the user's answers count."""

import os
import re
from fnmatch import fnmatchcase
from typing import Literal

from moorage_runtime.tools import TOOLS
from moorage_runtime.tools.action import Action
from moorage_runtime.tools.mcp import PREFIX as MCP
from moorage_versions.base.messages import WrongCall

_PATTERN = re.compile(r"([\w*-]+)(?:\((.+)\))?", re.DOTALL)
_CHAINING = re.compile(r"&&|\|\||[;|\n]")
_HIDDEN_EFFECTS = re.compile(r"[&<>$`()]")
_CHANGES = "write", "edit"
# The start of a command that says what it does, whatever follows.
_VERB = (
    r"((uv|poetry|npm|pnpm|yarn|bun|pdm|hatch) run |(npx|uvx) )?(\S*python[\d.]* -m )?"
    r"((git|gh|go|cargo|npm|pnpm|yarn|bun|uv|pip|poetry|docker|kubectl|make|just|moorage) )?"
    r"(?P<last>[\w./][\w./:-]*)(?= |$)"
)
# These run or destroy whatever they are given.
_TOO_WIDE = (
    r"(.*/)?((ba|z|da|fi)?sh|python[\d.]*|node|perl|ruby|sudo|env|xargs|find|eval|exec|ssh|nohup"
    r"|timeout|time|rm|mv|cp|dd|curl|wget|sed|awk|tee|chmod|git|docker|uv|run|npx|uvx|moorage)"
)


class Permissions:
    def __init__(
        self, mode: str, allow: list[str], granted: dict[str, list[str]] | None = None
    ) -> None:
        self.mode = mode
        self.allow = [check(pattern) for pattern in allow]
        self.granted = {tool: list(subjects) for tool, subjects in (granted or {}).items()}

    def decide(self, tool: str, action: Action) -> Literal["run", "ask", "refuse"]:
        globs = self._globs(tool)
        if action.guarded:
            is_allowed = action.subject in [
                os.path.expanduser(x) for x in self._globs(tool, False) if x
            ]
        else:
            is_exact = action.subject in [*globs, *self.granted.get(tool, ())]
            allows = _allows_command if tool == "shell" else _allows_path
            is_allowed = action.harmless or self.mode == "auto" or is_exact or None in globs
            is_allowed = is_allowed or allows([glob for glob in globs if glob], action.subject)
        return "run" if is_allowed else "ask" if self.mode != "strict" else "refuse"

    def why_not(self, tool: str, action: Action) -> str:
        """Where the user might have expected the call to be allowed."""
        if action.guarded:
            return "this is a file of Moorage's, or one that is run at start-up, so it always asks"
        if not (globs := [glob for glob in self._globs(tool) if glob]):
            return ""
        if tool == "shell":
            part = next(x for x in _parts(action.subject) if not _allows_command(globs, x))
            if sign := _HIDDEN_EFFECTS.search(part):
                hint = " (the output has stderr already)" * ("2>&1" in part)
                return f"no glob covers a command with `{sign[0]}`, which could do more{hint}"
            return f"no rule covers `{part[:200]}`"
        if _is_in_git(action.subject):
            return "a rule covers .git only if it names it"
        return "a relative glob covers only the session's directory" * os.path.isabs(action.subject)

    def grant(self, tool: str, action: Action) -> None:
        """The user said "always", to what `always_covers` names."""
        self.granted.setdefault(tool, []).append(action.subject)

    def granted_rules(self) -> dict[str, tuple[str, str]]:
        """Each rule that "always" has made, with a call that made it."""
        calls = ((tool, subject) for tool, subjects in self.granted.items() for subject in subjects)
        return {
            rule: call for call in calls for rule in _widened(*call) or ["{}({})".format(*call)]
        }

    def revoke(self, rule: str) -> None:
        while call := self.granted_rules().get(rule):
            self.granted[call[0]].remove(call[1])
        self.allow = [pattern for pattern in self.allow if pattern != rule]

    def _globs(self, tool: str, with_granted: bool = True) -> list[str | None]:
        calls = ((name, subject) for name, subjects in self.granted.items() for subject in subjects)
        widened = [rule for call in calls for rule in _widened(*call)] * with_granted
        parsed = filter(None, map(_PATTERN.fullmatch, self.allow + widened))
        return [match[2] for match in parsed if fnmatchcase(tool, match[1])]


def check(pattern: str) -> str:
    match = _PATTERN.fullmatch(pattern.strip())
    if not match or not (match[1] in TOOLS or match[1].startswith(MCP)):
        raise WrongCall(
            f"{pattern!r} is not a pattern to allow",
            "name a tool, with or without a glob, like edit, edit(src/*) or shell(git diff *)",
            f"the tools are {', '.join(TOOLS)} and {MCP}SERVER__TOOL",
        )
    return match[0]


def always_covers(tool: str, action: Action) -> str:
    if action.guarded:
        return ""
    if tool in _CHANGES and _widened(tool, action.subject):
        return "every change inside this directory"
    if _widened(tool, action.subject):
        return "every note" if tool == "remember" else "every call of this tool"
    return "this exact command" if tool == "shell" else "this path"


def rule_to_save(tool: str, action: Action) -> str:
    """A rule for calls like this one, which is no wider than the user would expect."""
    subject = action.subject.strip()
    if action.guarded:
        return ""
    if rules := _widened(tool, subject):
        return next(rule for rule in rules if rule.startswith(tool))
    verb = (
        re.match(_VERB, subject) if tool == "shell" and _allows_command(["?*"], subject) else None
    )
    if verb and len(_parts(subject)) == 1 and not re.fullmatch(_TOO_WIDE, verb["last"]):
        return f"shell({verb[0]} *)"
    is_plain = subject.isprintable() and not {*subject} & {*"*?["} and 0 < len(subject) <= 200
    return f"{tool}({subject})" * (is_plain and subject == action.subject)


def _widened(tool: str, subject: str) -> list[str]:
    """The rules that "always" makes of a call; none if it covers just that call."""
    if tool in _CHANGES and not os.path.isabs(subject) and not _is_in_git(subject):
        return [f"{name}(*)" for name in _CHANGES]
    return [tool] if tool == "remember" or tool.startswith(MCP) else []


def _parts(command: str) -> list[str]:
    return [part.strip() for part in _CHAINING.split(command.strip())]


def _allows_command(globs: list[str], command: str) -> bool:
    """Each command of a chain must match, and none may redirect or substitute."""
    return "*" in globs or all(
        not _HIDDEN_EFFECTS.search(part)
        and any(fnmatchcase(part, glob) or f"{part} *" == glob for glob in globs)
        for part in _parts(command)
    )


def _allows_path(globs: list[str], path: str) -> bool:
    """A relative glob stays inside the directory, and out of .git, whose files run commands."""
    return any(
        os.path.isabs(glob) == os.path.isabs(path)
        and (not _is_in_git(path) or ".git" in glob)
        and fnmatchcase(path, glob)
        for glob in (os.path.normpath(os.path.expanduser(glob)) for glob in globs)
    )


def _is_in_git(path: str) -> bool:
    return ".git" in path.lower().split("/")
