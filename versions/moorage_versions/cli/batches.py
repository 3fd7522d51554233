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
        self.errors: dict[str, str] = {}

    @contextlib.contextmanager
    def item(self, name: str) -> Iterator[None]:
        try:
            yield
        except (Failure, OSError) as error:
            failure = full_disk.as_failure(error)
            notice(f"error: {failure}")
            self.errors[name] = failure.what
            self.note(name, FAILED)

    def note(self, name: str, heading: str) -> None:
        self.names.setdefault(heading, []).append(name)

    @property
    def summary(self) -> str:
        headings = sorted(self.names, key=FAILED.__eq__)
        return " ".join(f"{heading}: {', '.join(self.names[heading])}." for heading in headings)

    def finish(self, if_empty: str, *, always: bool = True) -> None:
        """Without `always`, a single app gets no summary."""
        if always or sum(map(len, self.names.values())) != 1:
            result(self.summary or if_empty)
        raise typer.Exit(FAILED in self.names)
