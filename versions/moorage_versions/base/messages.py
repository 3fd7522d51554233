"""What the user is told: failures, notices, and the escaping that keeps foreign text inert."""

import contextlib
import enum
import re
import sys

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_said: dict[str, object] = {}


class Kind(enum.Enum):
    """What sort of thing went wrong, for code that goes on differently after each."""

    OTHER = enum.auto()
    DISK = enum.auto()  # it is full
    NETWORK = enum.auto()
    LOGIN = enum.auto()
    OPTION = enum.auto()  # uv did not understand one
    MISSING = enum.auto()  # no index has that package or version
    PYTHON = enum.auto()  # it needs another
    BUILD = enum.auto()  # a package's build code would have to run, and may not
    WITHDRAWN = enum.auto()  # every release that would do is yanked
    DAMAGED = enum.auto()  # a new build's files do not have their hashes
    BROKEN = enum.auto()  # a build failed its trial
    UNHEALTHY = enum.auto()  # it passed that, and failed once it was active
    IN_DOUBT = enum.auto()  # it crashed there, perhaps for want of something of the user's


PASSING = Kind.NETWORK, Kind.LOGIN, Kind.DISK  # these say nothing of what was asked for


class Failure(Exception):
    """Something went wrong that the user can mend: what happened, then what to do next.

    `cause` is the last part of `what`, for a message that tells the rest in its own way.
    """

    exit_code = 1
    kind = Kind.OTHER

    def __init__(self, what: str, *advice: str, kind: Kind | None = None, cause: str = "") -> None:
        self.what = f"{what}: {cause}" if cause else what
        self.advice, self.kind, self.cause = advice, kind or self.kind, cause or what
        super().__init__(self.what)

    def __str__(self) -> str:
        lines = (line for text in self.advice for line in text.splitlines())
        return "\n  ".join([self.what, *lines])


class WrongCall(Failure):
    exit_code = 2


def inert(text: str) -> str:
    """Spell out whatever a terminal would obey. Newlines and tabs stay."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def quoted(output: str, lines: int = 10) -> list[str]:
    """The end of what another program printed."""
    return [f"| {line}" for line in output.strip().splitlines()[-lines:]]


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


def require_consent(question: str, refusal: str, unasked: str) -> None:
    """`unasked` is the command that goes ahead without the question."""
    if not confirm(question):
        raise Failure(refusal, *[] if can_ask() else [f"to go ahead:  {unasked}"])


def notice(text: str) -> None:
    with contextlib.suppress(OSError):  # A log on a full disk must not stop the work.
        print(inert(text), file=sys.stderr, flush=True)


def notice_once(text: str) -> None:
    if _said.setdefault(text, first := object()) is first:  # in one step, for threads
        notice(text)


def result(text: str) -> None:
    print(inert(text), flush=True)
