"""A command and all that it starts: their output, and their end, also if we are killed."""

import contextlib
import os
import selectors
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING

from moorage_runtime.base import system

if TYPE_CHECKING:
    import psutil

_PIPE_CAPACITY = 1 << 20
_TICK = 0.25
# Its input ends only if we are killed. The command would then run on with no time limit, and beside
# the turn that recovers from the crash.
_WATCHDOG = 'read group mark || exit; read _; "$@" $group "$mark" || kill -9 -$group'
END_FAMILY = [sys.executable, "-I", "-m", "moorage_runtime.base.family"]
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


def in_shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]


class Process:
    def __init__(self) -> None:
        self._watchdog = system.start_group(
            ["/bin/sh", "-c", _WATCHDOG, "sh", *END_FAMILY],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._child: subprocess.Popen[bytes] | None = None
        self.started = time.time()
        self.at_end = False  # of its output
        self._last_found: list[psutil.Process] = []

    @classmethod
    def start(cls, command: list[str], directory: Path, variables: Mapping[str, str]) -> "Process":
        self, mark = cls(), f"_MOORAGE_COMMAND_{os.urandom(8).hex()}"
        try:
            self._child = child = system.start_group(
                command,
                cwd=directory,
                env={**variables, **_UNATTENDED, mark: "1"},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
            )
        except BaseException:
            self.let_go()
            raise
        assert child.stdout
        return self.watch(child.pid, mark, child.stdout)

    def watch(self, group: int, mark: str, pipe: IO[bytes]) -> "Process":
        assert self._watchdog.stdin
        self.group, self.mark, self.pipe = group, mark, pipe
        self._watchdog.stdin.write(f"{group} {mark}\n".encode())
        return self

    @property
    def status(self) -> int | None:
        """Of the command itself, once it has exited, and if this process started it."""
        return self._child.poll() if self._child else None

    def read(self, add: Callable[[bytes], None], seconds: float = _TICK) -> None:
        """What comes within that time, or by the end of the command."""
        if not self.at_end:
            with selectors.PollSelector() as selector:
                selector.register(self.pipe, selectors.EVENT_READ)
                if selector.select(seconds):
                    data = os.read(self.pipe.fileno(), _PIPE_CAPACITY)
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
        if self.at_end and not daemons_too and not system.signal_group(self.group, 0):
            return False  # The usual case, which must not cost a look at every process.
        from moorage_runtime.base import family

        if not any(map(family.is_alive, self._last_found)):
            self._last_found = family.members(self.group, self.mark if daemons_too else "")
        return bool(self._last_found)

    def stop(self) -> None:
        from moorage_runtime.base import family

        family.end(self.group, self.mark)
        if self._child:
            self._child.poll()

    def let_go(self) -> None:
        """Our death no longer ends it."""
        with self._watchdog:
            self._watchdog.kill()
