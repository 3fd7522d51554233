"""One thing that is wrong."""

from typing import NamedTuple

FIXABLE = {"launcher", "state", "moved", "files", "added", "python", "commands", "leftovers"}
FIXABLE |= {"after_switch"}


class Finding(NamedTuple):
    check: str  # one of FIXABLE, or settings, format, locks, path, pins or health
    problem: str
    app: str = ""
    build: str = ""

    @property
    def is_fixable(self) -> bool:
        return self.check in FIXABLE
