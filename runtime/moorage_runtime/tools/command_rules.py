"""What a glob in a `shell(…)` rule says about a command line. No I/O.

To allow, every command of the line must match, as it is written. To deny, any one is enough,
however it is quoted, nested or wrapped.
"""

import itertools
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from moorage_runtime.base import system
from moorage_runtime.tools import powershell_syntax, shell_syntax

_TOO_DEEP = "it is nested too deeply to be checked"
_BEFORE_THE_PROGRAM = re.compile(r"\w+\+?=.*|[!{]|if|then|elif|else|while|until|do", re.DOTALL)
_RUN_A_SCRIPT = {"sh", "bash", "zsh", "dash", "eval", "su", "watch", "trap"}
_RUN_THEIR_ARGUMENTS = _RUN_A_SCRIPT | {
    *("sudo", "doas", "env", "command", "builtin", "exec", "time", "timeout", "nohup", "setsid"),
    *("nice", "ionice", "stdbuf", "flock", "xargs", "find", "parallel", "busybox", "coproc"),
    *("function", "uv", "uvx", "npx", "poetry", "pipx"),
}
# Test runners and linters: the only commands for which "save" offers any arguments.
_CHECKER = re.compile(
    r"((uv|poetry|pdm|hatch) run )?(python[\d.]* -m )?"
    r"(pytest|unittest|mypy|pyright|pylint|flake8|ruff check|shellcheck)(?= |$)"
    r"|(npx )?(eslint|jest|vitest|tsc)(?= |$)"
    r"|((npm|pnpm|yarn) test|cargo (test|check|clippy)|go (test|vet))(?= |$)"
)


def why_not_allowed(globs: Sequence[str], text: str, syntax: str = system.SHELL_SYNTAX) -> str:
    """Empty if the globs allow it."""
    if "*" in globs or text in globs:
        return ""
    try:
        line = (shell_syntax if syntax == "bash" else powershell_syntax).parse(text)
    except RecursionError:
        return _TOO_DEEP
    if line.hidden_effect:
        return f"no glob covers a command with `{line.hidden_effect}`, which could do more"
    for spelt in [" ".join(command.spelling) for command in line.commands] or [text]:
        if not any(_matches(spelt, glob) for glob in globs):
            return f"no rule covers `{spelt[:200]}`"
    return ""


def is_denied(glob: str, text: str, syntax: str = system.SHELL_SYNTAX) -> bool:
    try:
        if syntax != "bash":
            found, normal = (
                powershell_syntax.everything_run_by(text),
                powershell_syntax.normal(glob.split()),
            )
            return _matches(text.strip(), glob) or any(_matches(each, normal) for each in found)
        return _matches(text.strip(), glob) or any(
            _matches(spelt, glob) or (is_wrapper and _matches(spelt, f"*[ /]{glob}"))
            for spelt, is_wrapper in _everything_run_by(text)
        )
    except RecursionError:
        return True


def glob_for_checker(text: str) -> str | None:
    """Such as `pytest *`, if the line is one test runner or linter and no more."""
    checker = _CHECKER.match(text)
    if not checker or why_not_allowed([glob := f"{checker[0]} *"], text):
        return None
    return glob


def _everything_run_by(text: str, depth: int = 0) -> Iterator[tuple[str, bool]]:
    """Each command without its quotes, and whether its arguments may be a command too."""
    if depth > 8:
        raise RecursionError
    for command in shell_syntax.parse(text).commands:
        yield " ".join(command.spelling), False
        if words := [*itertools.dropwhile(_BEFORE_THE_PROGRAM.fullmatch, command.words)]:
            names = [word.rpartition("/")[2] for word in words]
            is_wrapper = names[0] in _RUN_THEIR_ARGUMENTS
            yield " ".join(words), is_wrapper
            yield " ".join([names[0], *words[1:]]), False
            if is_wrapper and _RUN_A_SCRIPT.intersection(names):
                for script in (x for x in [*words[1:], command.input] if not x.isalnum()):
                    yield from _everything_run_by(script, depth + 1)


def _matches(command: str, glob: str) -> bool:
    """`pytest *` covers a bare `pytest` too."""
    return fnmatchcase(command, glob) or fnmatchcase(command, glob.removesuffix(" *"))
