"""Start a build's command away from the user's files, and say what came of it.

The installer does this before it activates a build, and the launcher before it gives one up.
"""

from __future__ import annotations

import contextlib
import fcntl
import os
import re
import signal
import struct
import subprocess
import termios
import threading
from collections.abc import Iterator
from typing import NamedTuple

# What a trial is given. The manifest's `tried` says which of these the build needed.
NOTHING = "clean"  # a scratch home, and none of the caller's variables
TERMINAL = "terminal"  # the same, on a terminal
VARIABLES = "variables"  # a scratch home, and the caller's variables
EVERYTHING = "as-the-user"  # the real home too, for a trial that the user chose

# What came of it.
PASSED = "passed"
REFUSED = "refused"  # it ran, and ended with an error of its own choosing
LACKING = "lacking"  # it raised for want of a file, a variable, a terminal or a network
UNLOADABLE = "unloadable"  # a module is absent, or is no valid Python
CRASHED = "crashed"
HUNG = "hung"

_MAX_OUTPUT = 1 << 16
# Runs a console script as a module, which imports its entry point and calls nothing.
_IMPORT_ONLY = (
    "import os, runpy, sys; del sys.argv[0]; sys.path[0] = os.path.dirname(sys.argv[0]); "
    "runpy.run_path(sys.argv[0])"
)
_FROM_OUTSIDE = re.compile(
    r"(FileNotFound|NotADirectory|Permission|OS|EOF|Timeout|URL|Tcl|NoSection|NoOption"
    r"|\w*(Connect|Display|Credential)\w*)Error|gaierror|(termios|_curses)\.error"
)
# A shell's words for "cannot be run", and for a child that a fault's signal ended.
_FATAL = {126, 127, *(128 + getattr(signal, f"SIG{n}") for n in ("ILL", "ABRT", "BUS", "SEGV"))}


class Result(NamedTuple):
    kind: str
    problem: str  # completes "the command ..."
    output: str


class Runner(NamedTuple):
    folder: str  # for scratch homes
    lifeline: int  # when this pipe ends, every trial is killed
    writes_bytecode: bool = False

    def run(
        self,
        build: str,
        command: str,
        target: str,
        arguments: list[str] | None,
        given: str,
        seconds: float,
    ) -> Result:
        """With no arguments the command is only loaded."""
        home = f"{self.folder}/{os.urandom(4).hex()}"
        os.mkdir(home, 0o700)
        words = _command_line(build, command, target, arguments)
        environment = _environment(build, home, given)
        if not self.writes_bytecode:
            environment["PYTHONDONTWRITEBYTECODE"] = "1"
        try:
            status, output = self._start(words, home, environment, given, seconds)
        except OSError as error:
            return Result(CRASHED, f"could not be run ({error.strerror}: {words[0]})", "")
        if status is None:
            return Result(HUNG, f"had not ended after {seconds:g} s", output)
        problem = (
            f"ended with status {status}" if status >= 0 else f"was killed by signal {-status}"
        )
        return Result(judge(status, output, build, arguments or []), problem, output)

    def _start(
        self, words: list[str], home: str, environment: dict[str, str], given: str, seconds: float
    ) -> tuple[int | None, str]:
        ours, theirs = os.openpty() if given == TERMINAL else os.pipe()
        try:
            if given == TERMINAL:
                fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
                # Opened by name, it becomes the new session's /dev/tty.
                words = ["/bin/sh", "-c", 'exec "$@" <>"$0"', os.ttyname(theirs), *words]
            process = subprocess.Popen(
                words,
                cwd=home,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=theirs,
                stderr=theirs,
                start_new_session=True,
            )
        except OSError:
            os.close(ours)
            raise
        finally:
            os.close(theirs)
        tail = bytearray()
        reader = threading.Thread(target=_read_tail, args=(ours, tail), daemon=True)
        reader.start()
        with _ended_with_us(process.pid, self.lifeline):
            waiter = threading.Thread(target=process.wait, daemon=True)  # wait(timeout) would poll
            waiter.start()
            waiter.join(seconds)
            status = process.returncode
        reader.join(1)
        return status, bytes(tail).decode(errors="replace").replace("\r\n", "\n")


@contextlib.contextmanager
def runner(folder: str) -> Iterator[Runner]:
    lifeline, ours = os.pipe()
    try:
        yield Runner(folder, lifeline)
    finally:
        os.close(ours)
        os.close(lifeline)


def judge(status: int, output: str, build: str, arguments: list[str]) -> str:
    if status == 0:
        return PASSED
    if status < 0 or status in _FATAL:
        return CRASHED
    text = re.sub(r"\x1b\[[\d;]*m", "", output)
    if "Traceback (most recent call" not in text and '  File "' not in text:
        return REFUSED
    raised = re.findall(r"^([\w.]*(?:[Ee]rror|Exception)\w*)(?:: (.*))?$", text, re.M)
    name, message = raised[-1] if raised else ("", "")
    if name in ("ModuleNotFoundError", "SyntaxError", "IndentationError"):
        return UNLOADABLE
    if os.path.basename(build) in message or "shared object" in message or "marshal" in message:
        return CRASHED
    wants_a_variable = name == "KeyError" and "environ" in text
    chokes = any(repr(argument) in message for argument in arguments)
    return LACKING if _FROM_OUTSIDE.search(name) or wants_a_variable or chokes else CRASHED


def _command_line(build: str, command: str, target: str, arguments: list[str] | None) -> list[str]:
    python, script = build + "/bin/python", f"{build}/bin/{command}"
    if arguments is not None:
        return [*[python] * (target != "binary"), script, *arguments]
    return [
        python,
        "-c",
        _IMPORT_ONLY if ":" in target else "import sys; open(sys.argv[1])",
        script,
    ]


def _environment(build: str, home: str, given: str) -> dict[str, str]:
    found = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "TERM": "xterm"}
    found |= {name: os.environ[name] for name in ("USER", "LOGNAME") if name in os.environ}
    real_home = os.path.expanduser("~").rstrip("/") + "/"
    for name, value in os.environ.items() if given in (VARIABLES, EVERYTHING) else ():
        leads_home = name.startswith("XDG_") or (value + "/").startswith((real_home, "~/"))
        only_read = name in ("PATH", "LD_LIBRARY_PATH", "DYLD_LIBRARY_PATH")
        if not name.startswith("PYTHON") and (given == EVERYTHING or only_read or not leads_home):
            found[name] = value
    # A script may call its sibling commands, which have no stubs yet or still mean the old build.
    found["PATH"] = f"{build}/bin:{found['PATH']}"
    return found if given == EVERYTHING else found | {"HOME": home}


@contextlib.contextmanager
def _ended_with_us(group: int, lifeline: int) -> Iterator[None]:
    """The shell ends the trial if this process cannot, because it was killed first."""
    watchdog = None
    try:
        watchdog = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s KILL -- -{group}"],
            stdin=lifeline,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        yield
    finally:
        with contextlib.suppress(OSError):
            os.killpg(group, signal.SIGKILL)
        if watchdog:
            watchdog.kill()
            watchdog.wait()


def _read_tail(descriptor: int, tail: bytearray) -> None:
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while block := os.read(descriptor, _MAX_OUTPUT):
            tail += block
            del tail[:-_MAX_OUTPUT]
    os.close(descriptor)
