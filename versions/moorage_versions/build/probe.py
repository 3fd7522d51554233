"""Start a build's command away from the user's files, and say what came of it.

The outcome follows from exit statuses and the types of exceptions, never from what was printed.
"""

import contextlib
import enum
import os
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import IO, NamedTuple

from moorage_launcher import system as launcher
from moorage_versions.base import ownership, system

_MAX_OUTPUT = 1 << 16

# Runs a script under the name that it is given, or only compiles it, and notes what it raises.
_RUN = """
import os, sys, zipimport
def _run(note, name, script, *arguments):
    sys.argv, sys.path[0] = [script, *arguments], os.path.dirname(script)
    sys.orig_argv = [sys.executable, *sys.argv]
    globals().update(__name__=name, __file__=script)
    try:
        if script.endswith(".exe"):
            code, sys.path[0] = zipimport.zipimporter(script).get_code("__main__"), script
            globals().update(__file__=code.co_filename, __spec__=type(os.__spec__)(name, None))
        else:
            with open(script, "rb") as file:
                code = compile(file.read(), script, "exec")
        if name:
            exec(code, globals())
    except Exception as error:
        with open(note, "w") as file:
            file.write("UNLOADABLE" if isinstance(error, (ImportError, SyntaxError)) else "CRASHED")
        frames = error.__traceback__.tb_next  # without this one
        sys.excepthook(type(error), error.with_traceback(frames), frames)
        sys.exit(1)
_run(*sys.argv[1:])
"""


class Outcome(enum.Enum):
    PASSED = enum.auto()
    REFUSED = enum.auto()  # it ended with a status of its own choosing
    CRASHED = enum.auto()  # by an exception or a signal
    HUNG = enum.auto()
    UNLOADABLE = enum.auto()  # by ImportError or SyntaxError, or it could not be run at all


class Call(NamedTuple):
    command: str
    arguments: list[str] | None = None  # with None it is only loaded

    def __str__(self) -> str:
        if self.arguments is None:
            return f"loading {self.command}"
        return f"`{' '.join([self.command, *self.arguments])}`"


class Result(NamedTuple):
    call: Call
    outcome: Outcome
    problem: str = ""  # completes a sentence that begins with the call
    output: str = ""

    @property
    def passed(self) -> bool:
        return self.outcome == Outcome.PASSED


class Probe(NamedTuple):
    build: Path
    commands: dict[str, str]
    seconds: float
    folder: Path | None = None  # for scratch homes; by default the system's temporary one
    as_the_user: bool = False  # with the real home and the caller's variables
    writes_bytecode: bool = False

    def run(self, call: Call) -> Result:
        script, target = system.script(self.build, call.command), self.commands[call.command]
        with tempfile.TemporaryDirectory(dir=self.folder, ignore_cleanup_errors=True) as scratch:
            note = Path(scratch, "note")
            words: list[str | Path] = [script, *(call.arguments or [])]
            if target != "binary":
                loading = "loading" if ":" in target else ""  # which calls no entry point
                name = loading if call.arguments is None else "__main__"
                words = [system.python(self.build), "-c", _RUN, note, name, *words]
            try:
                script.stat()
                if target == "binary" and call.arguments is None:
                    return Result(call, Outcome.PASSED)
                status, output = self._start(words, Path(scratch))
            except OSError as error:
                problem = f"could not be run ({error.strerror}: {error.filename})"
                return Result(call, Outcome.UNLOADABLE, problem)
            raised = note.read_text() if note.exists() else ""
        if status is None:
            return Result(call, Outcome.HUNG, f"had not ended after {self.seconds:g} s", output)
        if crash := system.crash_of(status):
            return Result(call, Outcome.CRASHED, crash, output)
        outcome = Outcome[raised or "REFUSED"] if status else Outcome.PASSED
        return Result(call, outcome, f"ended with status {status}", output)

    def is_only_for_sourcing(self, command: str) -> bool:
        path = system.script(self.build, command)
        is_text_file = (
            self.commands[command] == "binary" and path.exists() and launcher.is_text(str(path))
        )
        return is_text_file and not path.read_bytes().startswith(b"#!")

    def _start(self, words: list[str | Path], scratch: Path) -> tuple[int | None, str]:
        (home := scratch / "home").mkdir()
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.STDOUT,
        }
        variables = self._environment(home)
        umask = ownership.USERS_UMASK if self.as_the_user else -1
        process = system.start_group(words, cwd=home, env=variables, umask=umask, **streams)
        tail = bytearray()
        with system.group_ended_with_us(process.pid):
            reader = threading.Thread(target=_read_tail, args=(process.stdout, tail), daemon=True)
            waiter = threading.Thread(target=process.wait, daemon=True)  # wait(timeout) would poll
            reader.start()
            waiter.start()
            waiter.join(self.seconds)
            status = process.returncode
        reader.join(1)
        return status, bytes(tail).decode(errors="replace")

    def _environment(self, home: Path) -> dict[str, str]:
        found = system.scratch_variables(home)
        if self.as_the_user:
            found |= {key: value for key, value in os.environ.items() if key[:6] != "PYTHON"}
        # A script may call the app's other commands by name. The build's Python is on no PATH.
        (siblings := home.with_name("bin")).mkdir()
        for name in self.commands:
            with contextlib.suppress(OSError):  # it is damaged, or the file system has no links
                system.make_alias(script := system.script(self.build, name), siblings / script.name)
        found["PATH"] = f"{siblings}{os.pathsep}{found['PATH']}"
        return found if self.writes_bytecode else found | {"PYTHONDONTWRITEBYTECODE": "1"}


def _read_tail(stream: IO[bytes], tail: bytearray) -> None:
    with contextlib.suppress(OSError), stream:
        while block := os.read(stream.fileno(), _MAX_OUTPUT):
            tail += block
            del tail[:-_MAX_OUTPUT]
