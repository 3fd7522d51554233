"""A command that works on several apps goes on past a failure, and ends with a summary."""

import contextlib
from collections.abc import Iterator

import typer

from moorage_versions.base import full_disk
from moorage_versions.base.messages import Failure, notice, result

FAILED = "Failed"


class Batch:
    def __init__(self) -> None:
        self.names: dict[str, list[str]] = {}

    @contextlib.contextmanager
    def item(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as error:
            notice(f"error: {full_disk.as_failure(error) if isinstance(error, OSError) else error}")
            self.note(name, FAILED)

    def note(self, name: str, heading: str) -> None:
        self.names.setdefault(heading, []).append(name)

    def finish(self, if_empty: str, *, always: bool = True) -> None:
        """Without `always`, a single app gets no summary."""
        parts = [
            f"{heading}: {', '.join(self.names[heading])}."
            for heading in sorted(self.names, key=FAILED.__eq__)
        ]
        if always or sum(map(len, self.names.values())) != 1:
            result(" ".join(parts) or if_empty)
        raise typer.Exit(FAILED in self.names)
