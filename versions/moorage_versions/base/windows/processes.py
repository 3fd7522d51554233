"""Starting, finding and ending processes. A group is a job object."""

import contextlib
import ctypes
import msvcrt
import os
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moorage_launcher import system as launcher
from moorage_versions.base.windows import api

if TYPE_CHECKING:
    import psutil

assert sys.platform == "win32"

_SUSPENDED = 4
_MAY_LEAVE, _ENDS_WITH_US = 0x800, 0x2000
_MAX_MEMBERS = 4096
_PROGRAM_ENDS = [".exe", ".com", ".cmd", ".bat"]
jobs: dict[int, int] = {}  # by the pid of its first process


def is_terminal(descriptor: int) -> bool:
    """`isatty` would take NUL for one."""
    mode = ctypes.byref(ctypes.c_uint32())
    return os.isatty(descriptor) and bool(
        api.kernel.GetConsoleMode(api.Handle(msvcrt.get_osfhandle(descriptor)), mode)
    )


def find_program(name: str) -> str | None:
    """Never in the working folder, where Windows looks first. That may be a stranger's clone."""
    ends = [""] if Path(name).suffix.lower() in _PROGRAM_ENDS else _PROGRAM_ENDS
    folders = [""] if os.path.dirname(name) else filter(os.path.isabs, os.get_exec_path())
    found = (os.path.join(folder, name + end) for folder in folders for end in ends)
    return next(filter(os.path.isfile, found), None)


def start_group(words: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a process in a job of its own, away from our console."""
    process: subprocess.Popen[bytes] = launcher.start_apart(words, _SUSPENDED, **options)
    handle = api.Handle(int(vars(process)["_handle"]))
    jobs[process.pid] = _job_of(handle, _MAY_LEAVE)
    ctypes.WinDLL("ntdll").NtResumeProcess(handle)
    return process


def group_members(leader: int) -> list[int]:
    listed = (ctypes.c_size_t * (1 + _MAX_MEMBERS))()
    if job := jobs.get(leader):
        api.kernel.QueryInformationJobObject(
            api.Handle(job), 3, listed, ctypes.sizeof(listed), None
        )
    return listed[1 : 1 + (listed[0] >> 32)]


def kill_group(leader: int, seconds: float = 0) -> None:
    """It waits up to that long until they are gone, and their files are closed."""
    deadline = time.monotonic() + seconds
    if job := jobs.get(leader):
        api.kernel.TerminateJobObject(api.Handle(job), 1)
    while group_members(leader) and time.monotonic() < deadline:
        time.sleep(0.005)


def bind_group(leader: int, *, ends_with_us: bool) -> None:
    """The system then ends it once this process has ended, however that came about."""
    _limit(jobs[leader], _MAY_LEAVE | _ENDS_WITH_US * ends_with_us)


def forget_group(leader: int) -> None:
    if job := jobs.pop(leader, None):
        api.kernel.CloseHandle(api.Handle(job))


@contextlib.contextmanager
def group_ended_with_us(leader: int) -> Iterator[None]:
    """At the end of the block, or of this process."""
    bind_group(leader, ends_with_us=True)
    try:
        yield
    finally:
        kill_group(leader, seconds=2)
        forget_group(leader)


def end_children_with_us() -> None:
    """A command that is killed takes uv, git and its other children along."""
    _job_of(api.Handle(-1), _MAY_LEAVE | _ENDS_WITH_US)


def in_a_shell(command: str, *words: str) -> Sequence[str]:
    """`words` are paths to add to it. cmd reads its command line as one text."""
    line = " ".join([command, *(f'"{word}"' for word in words)])
    return f'"{os.environ["SYSTEMROOT"]}\\System32\\cmd.exe" /d /s /c "{line}"'


def crash_of(status: int) -> str:
    """Nothing, for a status that the program chose."""
    return f"crashed with {status:#x}" if status >> 28 == 0xC else ""


def has_tight_limits() -> bool:
    return False


def own_pids() -> set[int]:
    """With those of the launchers that wait for this process."""
    return set(_with_launchers(os.getpid()))


def callers_pids() -> set[int]:
    import psutil

    with contextlib.suppress(psutil.Error):
        return set(_with_launchers(psutil.Process(_with_launchers(os.getpid())[-1]).ppid()))
    return set()


def traces(process: "psutil.Process", program: str) -> list[str]:
    """Texts besides its command line that tell which environment a process runs from."""
    return []  # the environment's python.exe waits for it, and is found


def may_hold_a_lease(program: str) -> bool:
    """Listing the open files of every process would take many seconds."""
    return os.path.basename(program).lower().startswith(("python", "pypy"))


def blank_variable(name: str) -> None:
    """Deleting it is enough here."""


def _with_launchers(pid: int) -> list[int]:
    """An environment's python.exe and its commands only start another process, and wait."""
    import psutil

    found = [pid]
    with contextlib.suppress(psutil.Error):
        for parent in psutil.Process(pid).parents():
            if Path(parent.exe()).parent.name.lower() != "scripts":
                break
            found.append(parent.pid)
    return found


def _job_of(process: api.Handle, flags: int) -> int:
    job: int = api.checked(api.kernel.CreateJobObjectW(None, None))
    _limit(job, flags)
    api.kernel.AssignProcessToJobObject(api.Handle(job), process)
    return job


def _limit(job: int, flags: int) -> None:
    limits = (ctypes.c_uint32 * 36)(0, 0, 0, 0, flags)
    api.checked(
        api.kernel.SetInformationJobObject(api.Handle(job), 9, limits, ctypes.sizeof(limits))
    )
