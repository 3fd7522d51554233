"""What the user is told: failures, notices, and the escaping that keeps foreign text inert."""

import contextlib
import re
import sys

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Failure(Exception):
    """Something went wrong that the user can mend: what happened, then what to do next."""

    exit_code = 1

    def __init__(self, what: str, *advice: str) -> None:
        super().__init__(what)
        self.what = what
        self.advice = advice

    def __str__(self) -> str:
        lines = (line for text in self.advice for line in text.splitlines())
        return "\n  ".join([self.what, *lines])


class WrongCall(Failure):
    exit_code = 2


def inert(text: str) -> str:
    """Spell out whatever a terminal would obey. Newlines and tabs stay."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def without_passwords(text: str) -> str:
    return re.sub(r"(https?://)[^/\s]*@", r"\1****@", text)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def can_ask() -> bool:
    return bool(sys.stdin and sys.stdin.isatty() and sys.stderr.isatty())


def confirm(question: str) -> bool:
    """Ask on a terminal. Anywhere else the answer is no."""
    if not can_ask():
        return False
    print(inert(question), "[y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def notice(text: str) -> None:
    with contextlib.suppress(OSError):  # A log on a full disk must not stop the work.
        print(inert(text), file=sys.stderr, flush=True)


def result(text: str) -> None:
    print(inert(text), flush=True)
