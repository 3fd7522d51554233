"""One thing that is wrong."""

from typing import NamedTuple


class Finding(NamedTuple):
    check: str
    problem: str
    app: str = ""
    build: str = ""

    @property
    def is_fixable(self) -> bool:
        return self.check not in ("settings", "format", "locks", "path", "pins")
