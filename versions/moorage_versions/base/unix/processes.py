"""Starting, finding and ending processes."""

import contextlib
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import subprocess

    import psutil

assert sys.platform != "win32"

is_terminal = os.isatty
_REGION_WITH_PATH = 8  # PROC_PIDREGIONPATHINFO, in xnu's proc_info.h


def find_program(name: str) -> str | None:
    import shutil

    return shutil.which(name)


def start_group(words: Sequence[str | Path], **options: Any) -> "subprocess.Popen[bytes]":
    """Start a process that leads a group of its own, away from our terminal."""
    import subprocess

    return subprocess.Popen(words, start_new_session=True, **options)


def signal_group(leader: int, number: int = signal.SIGKILL) -> bool:
    """False if no process of the group is left."""
    try:
        os.killpg(leader, number)
    except OSError:
        return False
    return True


def kill_group(leader: int) -> None:
    signal_group(leader)


@contextlib.contextmanager
def group_ended_with_us(leader: int) -> Iterator[None]:
    """At the end of the block. If this process is killed first, a shell that waits does it."""
    import subprocess

    with contextlib.ExitStack() as stack:
        stack.callback(signal_group, leader)
        streams = {"stdin": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        watchdog = start_group(in_a_shell(f"read _; kill -s KILL -- -{leader}"), env={}, **streams)
        stack.enter_context(watchdog)
        stack.callback(watchdog.kill)
        yield


def end_children_with_us() -> None:
    """A command that is told to end takes uv, git and its other children along."""

    def end(number: int, _: object) -> None:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
            signal.signal(number, end)


def in_a_shell(command: str, *words: str) -> Sequence[str]:
    """`words` are added to it as they are."""
    return (
        ["/bin/sh", "-c", f'{command} "$@"', "sh", *words] if words else ["/bin/sh", "-c", command]
    )


def crash_of(status: int) -> str:
    """Nothing, for a status that the program chose."""
    return f"was killed by signal {-status}" if status < 0 else ""


def has_tight_limits() -> bool:
    """Whether a sound program might fail to load under them, as our children would have them."""
    import resource

    least = {
        resource.RLIMIT_AS: 1 << 34,
        resource.RLIMIT_DATA: 1 << 34,
        resource.RLIMIT_NOFILE: 256,
    }
    return any(0 <= resource.getrlimit(kind)[0] < limit for kind, limit in least.items())


def own_pids() -> set[int]:
    return {os.getpid()}


def callers_pids() -> set[int]:
    return {os.getppid()}


def traces(process: "psutil.Process", program: str) -> list[str]:
    """Texts besides its command line that tell which environment a process runs from."""
    if not os.path.basename(program).lower().startswith(("python", "pypy")):
        return []
    # One that has closed its descriptors and set its title still has the lease in its memory.
    # A framework's Python, as from Homebrew, replaces argv[0] and keeps it in that variable.
    return [*_mapped_files(process.pid), process.environ().get("__PYVENV_LAUNCHER__", "")]


def _mapped_files(pid: int) -> list[str]:
    """On macOS they are all that shows such a daemon, since a mapping keeps no lock there."""
    import ctypes
    import struct

    if not (ask := getattr(ctypes.CDLL(None), "proc_pidinfo", None)):
        return [os.fsdecode(Path(f"/proc/{pid}/maps").read_bytes())]
    found, address, region = [], 0, ctypes.create_string_buffer(4096)
    while (size := ask(pid, _REGION_WITH_PATH, ctypes.c_uint64(address), region, 4096)) > 0:
        address = sum(struct.unpack_from("QQ", region, 80))  # where it begins, and its length
        found.append(os.fsdecode(region.raw[size - 1024 : size].partition(b"\0")[0]))
    return found


def may_hold_a_lease(program: str) -> bool:
    return True


def blank_variable(name: str) -> None:
    """/proc shows a process's first environment, whatever it has changed since."""
    import ctypes

    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_void_p
    if address := getenv(os.fsencode(name)):
        ctypes.memset(address, 0, len(os.environb[os.fsencode(name)]))
