"""The shell that runs the model's commands, and a hold on all that one of them starts."""

import os
import selectors
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import IO, TYPE_CHECKING

from moorage_versions.base import system

if TYPE_CHECKING:
    import psutil

assert sys.platform != "win32"

SHELL_SYNTAX = "bash"
_END_FAMILY = [sys.executable, "-I", "-m", "moorage_runtime.base.unix.family"]
# Its input ends only if we are killed. The command would then run on with no time limit, and beside
# the turn that recovers from the crash.
_WATCHDOG = 'read group mark || exit; read _; "$@" $group "$mark" || kill -9 -$group'
# It carries a job's output to the next process, and ends the job if none has come for it in time.
_COURIER = """
pipe=$1; shift
(
    looks=0
    while [ -p "$pipe" ] && [ $((looks += 1)) -lt 600 ]; do sleep 0.1; done
    [ -p "$pipe" ] && { "$@"; rm -r "${pipe%/*}"; kill 0; }
) </dev/null >&2 &
exec cat
"""


def in_the_models_shell(command: str) -> list[str]:
    return [shutil.which("bash") or "/bin/sh", "-c", command]


def about_the_shell() -> str:
    """For the model, which expects bash."""
    return ""


def read_within(pipe: IO[bytes], seconds: float, size: int) -> bytes | None:
    """None if nothing came, and no bytes at its end."""
    with selectors.PollSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        return os.read(pipe.fileno(), size) if selector.select(seconds) else None


class Family:
    """A command and all that it starts. They end if this process is killed."""

    def __init__(self) -> None:
        self._watchdog = system.start_group(
            ["/bin/sh", "-c", _WATCHDOG, "sh", *_END_FAMILY],
            cwd="/",
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            bufsize=0,
        )
        self._last_found: list[psutil.Process] = []

    def start(
        self, command: list[str], directory: Path, variables: Mapping[str, str], **streams: int
    ) -> "subprocess.Popen[bytes]":
        mark = f"_MOORAGE_COMMAND_{os.urandom(8).hex()}"
        child = system.start_group(command, cwd=directory, env={**variables, mark: "1"}, **streams)
        self._watch(child.pid, mark)
        return child

    def _watch(self, group: int, mark: str) -> None:
        assert self._watchdog.stdin
        self.group, self.mark = group, mark
        self._watchdog.stdin.write(f"{group} {mark}\n".encode())

    def has_members(self, *, is_silent: bool, daemons_too: bool) -> bool:
        if is_silent and not daemons_too and not system.signal_group(self.group, 0):
            return False  # The usual case, which must not cost a look at every process.
        from moorage_runtime.base.unix import family

        if not any(map(family.is_alive, self._last_found)):
            self._last_found = family.members(self.group, self.mark if daemons_too else "")
        return bool(self._last_found)

    def stop(self) -> None:
        from moorage_runtime.base.unix import family

        family.end(self.group, self.mark)

    def let_go(self) -> None:
        """Our death no longer ends it."""
        with self._watchdog:
            self._watchdog.kill()

    def hand_over(self, output: IO[bytes]) -> str:
        """Gives what another process needs to take it over, within a minute."""
        import tempfile

        os.mkfifo(pipe := os.path.join(tempfile.mkdtemp(prefix="moorage-job-"), "output"))
        os.set_blocking(output.fileno(), True)
        end_it = [*_END_FAMILY, str(self.group), self.mark]
        with open(pipe, "r+b", 0) as onward:  # For reading too, or opening it would wait.
            system.start_group(
                ["/bin/sh", "-c", _COURIER, "sh", pipe, *end_it],
                stdin=output,
                stdout=onward,
                stderr=subprocess.DEVNULL,
                cwd="/",
            )
        self.let_go()
        return pipe

    @classmethod
    def take_over(cls, group: int, mark: str, pipe: str) -> tuple["Family", IO[bytes]]:
        """Raises OSError if its courier has given up."""
        output = open(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", 0)  # noqa: SIM115
        (self := cls())._watch(group, mark)
        os.unlink(pipe)
        os.rmdir(os.path.dirname(pipe))
        return self, output
