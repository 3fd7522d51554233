"""The shell that runs the model's commands, and a hold on all that one of them starts."""

import _winapi
import contextlib
import functools
import msvcrt
import os
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import IO

from moorage_launcher import system as launcher
from moorage_versions.base.windows import processes

assert sys.platform == "win32"

SHELL_SYNTAX = "PowerShell"
_SYSTEM = Path(os.environ.get("SYSTEMROOT", r"C:\Windows"), "System32")
_BEFORE = (
    "$ProgressPreference = 'SilentlyContinue'; "
    "try { $OutputEncoding = [Console]::OutputEncoding = [Text.UTF8Encoding]::new() } catch {}"
)
_AFTER = "if (-not $?) { if ($LASTEXITCODE) { exit $LASTEXITCODE }; exit 1 }"  # or any would be 1


def in_the_models_shell(command: str) -> list[str]:
    options = "-NoLogo", "-NoProfile", "-NonInteractive", "-Command"
    return [_powershell(), *options, f"{_BEFORE}\n{command}\n\n{_AFTER}"]


def about_the_shell() -> str:
    """For the model, which expects bash."""
    is_old = Path(_powershell()).stem.lower() == "powershell"
    name = "Windows PowerShell 5.1, which has no && or ||" if is_old else "PowerShell 7"
    return f"Commands run in {name}."


def read_within(pipe: IO[bytes], seconds: float, size: int) -> bytes | None:
    """None if nothing came, and no bytes at its end. Such a pipe cannot be waited for."""
    handle, deadline, pause = msvcrt.get_osfhandle(pipe.fileno()), time.monotonic() + seconds, 0.0
    try:
        while not (waiting := _winapi.PeekNamedPipe(handle)[0]):
            if time.monotonic() >= deadline:
                return None
            time.sleep(pause := min(pause + 0.001, 0.03))
        return _winapi.ReadFile(handle, min(int(waiting), size))[0]
    except BrokenPipeError:
        return b""


class Family:
    """A command and all that it starts, as a job object. They end if this process is killed."""

    group, mark = 0, ""

    def start(
        self, command: list[str], directory: Path, variables: Mapping[str, str], **streams: int
    ) -> "subprocess.Popen[bytes]":
        variables = {"PYTHONIOENCODING": "utf-8", **variables}
        child = processes.start_group(command, cwd=directory, env=variables, **streams)
        processes.bind_group(child.pid, ends_with_us=True)
        self.group = child.pid
        return child

    def has_members(self, *, is_silent: bool, daemons_too: bool) -> bool:
        import psutil

        for pid in processes.group_members(self.group):
            with contextlib.suppress(psutil.Error):
                if psutil.Process(pid).name().lower() != "conhost.exe":  # its hidden console
                    return True
        return False

    def stop(self) -> None:
        processes.kill_group(self.group, seconds=1)

    def let_go(self) -> None:
        """Our death no longer ends it."""
        if self.group in processes.jobs:
            processes.bind_group(self.group, ends_with_us=False)
            processes.forget_group(self.group)

    def hand_over(self, output: IO[bytes]) -> str:
        """Gives what another process needs to take it over, within a minute.

        Any process that lasts that long will do to hold the two handles meanwhile.
        """
        import psutil

        quiet = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.DEVNULL)
        words = [_SYSTEM / "ping.exe", "-n", "60", "127.0.0.1"]
        courier = launcher.start_apart(words, cwd=_SYSTEM, **quiet)
        ours = processes.jobs[self.group], msvcrt.get_osfhandle(output.fileno())
        theirs = [_copy(handle, _winapi.GetCurrentProcess(), courier._handle) for handle in ours]
        processes.forget_group(self.group)
        return " ".join(map(str, [psutil.Process(courier.pid).create_time(), courier.pid, *theirs]))

    @classmethod
    def take_over(cls, group: int, mark: str, pipe: str) -> tuple["Family", IO[bytes]]:
        """Raises OSError if its courier has given up."""
        import psutil

        started, pid, *handles = pipe.split()
        courier = _winapi.OpenProcess(_winapi.PROCESS_ALL_ACCESS, False, int(pid))
        try:
            if not psutil.pid_exists(int(pid)) or psutil.Process(int(pid)).create_time() != float(
                started
            ):
                raise ProcessLookupError(pid)
            job, output = (
                _copy(int(each), courier, _winapi.GetCurrentProcess()) for each in handles
            )
            _winapi.TerminateProcess(courier, 0)
        finally:
            _winapi.CloseHandle(courier)
        (self := cls()).group, processes.jobs[group] = group, job
        return self, open(msvcrt.open_osfhandle(output, os.O_NOINHERIT), "rb", 0)


def _copy(handle: int, source: int, target: int) -> int:
    return _winapi.DuplicateHandle(source, handle, target, 0, False, _winapi.DUPLICATE_SAME_ACCESS)


@functools.cache
def _powershell() -> str:
    return processes.find_program("pwsh.exe") or str(
        _SYSTEM / "WindowsPowerShell/v1.0/powershell.exe"
    )
