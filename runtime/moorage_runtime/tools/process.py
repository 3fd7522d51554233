"""A command and all that it starts: their output, and their end, also if we are killed."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import IO, TYPE_CHECKING

from moorage_runtime.base import system

if TYPE_CHECKING:
    import psutil

_PIPE_CAPACITY = 1 << 20
_TICK = 0.25
# Its input ends only if we are killed. The command would then run on with no time limit, and beside
# the turn that recovers from the crash.
_WATCHDOG = ["/bin/sh", "-c", "read g || exit; read _; kill -15 -$g && sleep 1 && kill -9 -$g"]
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
            _WATCHDOG,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._child: subprocess.Popen[bytes] | None = None
        self.started = time.time()
        self.at_end = False  # of its output

    @classmethod
    def start(cls, command: list[str], directory: Path) -> "Process":
        self = cls()
        try:
            self._child = child = system.start_group(
                command,
                cwd=directory,
                env=os.environ | _UNATTENDED,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
            )
        except BaseException:
            self.let_go()
            raise
        assert child.stdout
        return self.watch(child.pid, child.stdout)

    def watch(self, group: int, pipe: IO[bytes]) -> "Process":
        assert self._watchdog.stdin
        self.group, self.pipe = group, pipe
        self._watchdog.stdin.write(b"%d\n" % group)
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

    def members(self) -> list["psutil.Process"]:
        """Those that still run in its session, which holds its orphans too."""
        import psutil

        found = []
        for pid in psutil.pids():
            with contextlib.suppress(psutil.Error, OSError):
                if (
                    system.is_in_group(pid, self.group)
                    and (one := psutil.Process(pid)).status() != "zombie"
                ):
                    found.append(one)
        return found

    def has_members(self) -> bool:
        if self._child and self.status is None:
            return True
        if self.at_end and not system.signal_group(self.group, 0):
            return False  # The usual case, which must not cost a look at every process.
        return bool(self.members())

    def stop(self) -> None:
        """Ask first, so that locks and temporary files are cleaned up; then insist."""
        import psutil

        family = set(self.members())
        for member in list(family):
            with contextlib.suppress(psutil.Error):
                family.update(member.children(recursive=True))  # They may have left the session.
        for number in signal.SIGTERM, signal.SIGKILL:
            system.signal_group(self.group, number)
            for member in family:
                with contextlib.suppress(psutil.Error):
                    member.send_signal(number)
            deadline = time.monotonic() + 1
            while self.has_members() and time.monotonic() < deadline:
                time.sleep(0.02)

    def let_go(self) -> None:
        """Our death no longer ends it."""
        with self._watchdog:
            self._watchdog.kill()
