"""A command and all that it starts: their output, and their end, also if we are killed."""

import contextlib
import subprocess
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO

from moorage_runtime.base import system

_PIPE_CAPACITY = 1 << 20
_TICK = 0.25
# Nobody is there to type. With `true`, git keeps a message that it has, and refuses an empty one.
_UNATTENDED = {
    "GIT_EDITOR": "true",
    "EDITOR": "false",
    "VISUAL": "false",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "GIT_TERMINAL_PROMPT": "0",
    "NO_COLOR": "1",
    "TERM": "dumb",
    "PYTHONUNBUFFERED": "1",
}


class Process:
    def __init__(
        self, family: system.Family, pipe: IO[bytes], child: subprocess.Popen[bytes] | None = None
    ) -> None:
        self.family, self.pipe, self._child = family, pipe, child
        self.started = time.time()
        self.at_end = False  # of its output

    @classmethod
    def start(cls, command: list[str], directory: Path, variables: Mapping[str, str]) -> "Process":
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        family = system.Family()
        try:
            child = family.start(
                command, directory, {**variables, **_UNATTENDED}, bufsize=0, **streams
            )
        except BaseException:
            family.let_go()
            raise
        assert child.stdout
        return cls(family, child.stdout, child)

    @property
    def status(self) -> int | None:
        """Of the command itself, once it has exited, and if this process started it."""
        return self._child.poll() if self._child else None

    def read(self, add: Callable[[bytes], None], seconds: float = _TICK) -> None:
        """What comes within that time, or by the end of the command."""
        if not self.at_end:
            if (data := system.read_within(self.pipe, seconds, _PIPE_CAPACITY)) is not None:
                self.at_end = not data
                add(data)
        elif self._child and self.status is None:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(seconds)
        else:
            time.sleep(seconds)

    def has_members(self, *, daemons_too: bool = False) -> bool:
        if self._child and self.status is None:
            return True
        return self.family.has_members(is_silent=self.at_end, daemons_too=daemons_too)

    def stop(self) -> None:
        self.family.stop()
        if self._child:
            self._child.poll()
