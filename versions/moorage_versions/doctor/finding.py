"""One thing that is wrong."""

from typing import NamedTuple

FIXABLE = {
    "owner",
    "launcher",
    "state",
    "moved",
    "files",
    "added",
    "python",
    "commands",
    "leftovers",
}


class Finding(NamedTuple):
    check: str  # one of FIXABLE, or settings, format, ownership, locks, path or pins
    problem: str
    app: str = ""
    build: str = ""

    @property
    def is_fixable(self) -> bool:
        return self.check in FIXABLE
