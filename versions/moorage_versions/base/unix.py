"""All that the installer needs of Linux and macOS, beyond what the launcher needs."""

import contextlib
import fcntl
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from moorage_launcher import system as launcher
from moorage_versions.base.files import flush, replace_link

if TYPE_CHECKING:
    import subprocess

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"
_NATIVE_STARTS = b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"  # the others are Mach-O's


def scripts(environment: Path) -> Path:
    return python(environment).parent


def python(environment: Path) -> Path:
    return Path(launcher.script(str(environment)))


def is_python(script: str) -> bool:
    return script.rstrip("0123456789.t") in ("python", "pypy")


def is_native(path: str, start: bytes) -> bool:
    """Whether a file that begins so is a library or a program in machine code."""
    return start.startswith(_NATIVE_STARTS) or path.endswith((".so", ".dylib", ".exe"))


def site_packages(environment: Path) -> Path:
    return next(environment.glob("lib/*/site-packages"), environment / "lib")


def set_active(app: Path, build: str) -> None:
    replace_link(app / "current", "versions/" + build)


def flock(descriptor: int, *, shared: bool = False, wait: bool = False) -> bool:
    """False if the file system has no locks. Without `wait`, raises BlockingIOError."""
    mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    try:
        fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
    except BlockingIOError:
        raise
    except OSError:  # ENOLCK, ENOSYS and EOPNOTSUPP, and numbers of some vendors' own
        return False
    return True


@contextlib.contextmanager
def folder_lock(folder: Path) -> Iterator[None]:
    """It leaves no file there. Where the file system has no such lock, it does nothing."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        flock(descriptor, wait=True)
        yield
    finally:
        os.close(descriptor)


def flush_tree(folder: Path) -> None:
    if sys.platform != "linux":
        for parent, _, names in os.walk(folder):
            for path in [parent, *(os.path.join(parent, name) for name in names)]:
                flush(path)
        flush(folder.parent)
        return
    import ctypes

    # One syncfs takes a tenth of the time of an fsync for each of a thousand files.
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)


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


def in_a_shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


def has_tight_limits() -> bool:
    """Whether a sound program might fail to load under them, as our children would have them."""
    import resource

    least = {
        resource.RLIMIT_AS: 1 << 34,
        resource.RLIMIT_DATA: 1 << 34,
        resource.RLIMIT_NOFILE: 256,
    }
    return any(0 <= resource.getrlimit(kind)[0] < limit for kind, limit in least.items())


def user_name(uid: int | None = None) -> str:
    """By default our own. As sudo takes it."""
    import pwd

    uid = os.geteuid() if uid is None else uid
    with contextlib.suppress(KeyError):
        return pwd.getpwuid(uid).pw_name
    return f"#{uid}"
