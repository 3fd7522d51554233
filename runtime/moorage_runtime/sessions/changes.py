"""What `/diff`, `/undo` and `/redo` report."""

from typing import Annotated

import msgspec
from msgspec import Meta


class ChangedFile(msgspec.Struct):
    """A file that a turn changed."""

    path: str
    diff: str = ""
    created: bool = False
    problem: Annotated[str, Meta(description="Why it cannot be put back.")] = ""

    def outcome(self, *, redone: bool = False) -> str:
        if self.problem:
            return f"{self.path} is left alone: {self.problem}"
        if redone:
            return f"{self.path} is as the agent left it"
        return f"{self.path} is {'removed' if self.created else 'as it was before'}"


class Changes(msgspec.Struct):
    """What `write` and `edit` changed in one turn."""

    prompt: Annotated[str, Meta(description="The start of that turn's prompt.")]
    files: list[ChangedFile]
    turn: Annotated[int, Meta(description="Its `seq`, which `session.undo` takes.")] = 0
    later: Annotated[int, Meta(description="How many turns have followed it.")] = 0
