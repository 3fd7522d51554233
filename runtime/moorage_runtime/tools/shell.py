"""The tools that run as child processes: with a time limit, bounded output, and a full stop."""

import contextlib
import os
import selectors
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import IO, Annotated

import msgspec
from msgspec import Meta

from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.tools.action import MAX_OUTPUT, Action, ToolError, locate

_SEARCH_SECONDS = 60
_PIPE_CAPACITY = 1 << 20
# Its input ends only if we are killed. The command would then run on with no time limit, and beside
# the turn that recovers from the crash.
_WATCHDOG = ["/bin/sh", "-c", "read g || exit; read _; kill -15 -$g && sleep 1 && kill -9 -$g"]


class Shell(msgspec.Struct):
    """Run a command in the working directory. It gets no input, and each call starts afresh."""

    command: str
    timeout: Annotated[float, Meta(gt=0, le=86400, description="Seconds.")] = 120

    def plan(self, directory: Path) -> Action:
        command = [shutil.which("bash") or "/bin/sh", "-c", self.command]
        return Action(self.command, lambda stop: run(command, directory, self.timeout, stop))


class Search(msgspec.Struct):
    """Find lines that match a Python regular expression. With an empty one, list the files."""

    pattern: str
    path: str = "."
    glob: Annotated[str, Meta(description="Only files like this, such as *.py.")] = "*"

    def plan(self, directory: Path) -> Action:
        _, name = locate(directory, self.path)
        # In a child, since nothing can interrupt a runaway expression but a kill.
        script = str(Path(__file__).with_name("grep.py"))
        command = [sys.executable, "-I", "-X", "utf8", script, self.pattern, name, self.glob]
        return Action(
            name,
            lambda stop: run(command, directory, _SEARCH_SECONDS, stop),
            harmless=not os.path.isabs(name),
        )


class _Output:
    """The start and the end of a stream of any length."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - MAX_OUTPUT) > 0:
            del self._kept[MAX_OUTPUT // 2 : MAX_OUTPUT // 2 + excess]
            self._left_out += excess

    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._left_out if self._left_out else b""
        half = MAX_OUTPUT // 2
        return (self._kept[:half] + gap + self._kept[half:]).decode(errors="replace")


def run(command: list[str], directory: Path, seconds: float, interrupts: Interrupts) -> str:
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        _WATCHDOG, stdin=subprocess.PIPE, stderr=quiet, bufsize=0, start_new_session=True
    ) as watchdog:
        try:
            return _run(command, directory, seconds, interrupts, watchdog)
        finally:
            watchdog.kill()


def _run(
    command: list[str],
    directory: Path,
    seconds: float,
    interrupts: Interrupts,
    watchdog: subprocess.Popen[bytes],
) -> str:
    process = subprocess.Popen(
        command,
        cwd=directory,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        bufsize=0,
        start_new_session=True,
    )
    assert process.stdout and watchdog.stdin
    output, finished = _Output(), False
    try:
        watchdog.stdin.write(b"%d\n" % process.pid)
        with interrupts:
            finished = _collect(process, process.stdout, output, time.monotonic() + seconds)
    finally:
        if not finished:
            _stop_tree(process)
        # What the command left running would die at its next write to a closed pipe.
        threading.Thread(target=_discard, args=[process.stdout], daemon=True).start()
    if not finished:
        raise ToolError(f"{output.text()}\n[Stopped after {seconds:g} seconds.]".lstrip("\n"))
    if process.returncode:
        raise ToolError(f"{output.text()}\n[Exit status {process.returncode}.]".lstrip("\n"))
    return output.text() or "[No output.]"


def _collect(
    process: subprocess.Popen[bytes], pipe: IO[bytes], output: _Output, deadline: float
) -> bool:
    """Read until the command exits, even if a child of its keeps the pipe open."""
    with selectors.DefaultSelector() as selector:
        selector.register(pipe, selectors.EVENT_READ)
        while time.monotonic() < deadline:
            exited = process.poll() is not None
            if selector.select(0 if exited else 0.25):
                if not (data := pipe.read(_PIPE_CAPACITY)):
                    break
                output.add(data)
            if exited:
                return True
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(max(deadline - time.monotonic(), 0))
    return process.returncode is not None


def _discard(pipe: IO[bytes]) -> None:
    with pipe:
        while pipe.read(1 << 16):
            pass


def _stop_tree(process: subprocess.Popen[bytes]) -> None:
    """Ask first, so that locks and temporary files are cleaned up; then insist."""
    import psutil

    family = set()
    for candidate in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            # The session holds orphans, and descent finds those that left the session.
            if os.getsid(candidate.pid) == process.pid:
                family |= {candidate, *candidate.children(recursive=True)}
    for number in signal.SIGTERM, signal.SIGKILL:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, number)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.send_signal(number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(1)
