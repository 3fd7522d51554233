"""Who runs a build. The lease file's lock is the truth; process lists only add to it."""

import contextlib
import fcntl
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple


class Holder(NamedTuple):
    pid: int
    command: str  # without arguments, which may be private


@contextlib.contextmanager
def exclusive(build: Path) -> Iterator[bool]:
    """Whether nothing holds the lease. If so, nothing can take it until the block ends."""
    with contextlib.ExitStack() as stack:
        try:
            file = stack.enter_context(open(build / "lease", "rb"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            free = True
        except (FileNotFoundError, NotADirectoryError):
            free = True
        except OSError:
            free = False
        yield free


def is_held(build: Path) -> bool:
    with exclusive(build) as free:
        return not free


def let_go(build: Path) -> None:
    """Drop this process's own lease, so that the lock tells of the others alone."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), (build / "lease").stat()):
                # Not LOCK_UN: another process may share the descriptor.
                os.close(descriptor)


def holders(versions: Path, builds: Iterable[str]) -> dict[str, list[Holder]]:
    """The other processes that were started from each build.

    This also finds a child that has not reached its lease yet, or that has closed it.
    """
    import psutil

    found: dict[str, list[Holder]] = {build: [] for build in builds}
    prefix = f"{versions}/"
    for pid in psutil.pids():
        try:
            words = psutil.Process(pid).cmdline() if pid != os.getpid() else []
        except psutil.Error:
            continue
        # The second word counts for a script, which its interpreter comes before.
        for word in words[:2]:
            build, _, rest = word.removeprefix(prefix).partition("/")
            if word.startswith(prefix) and build in found and rest.startswith("bin/"):
                found[build].append(Holder(pid, _command(words, word, versions.parent.name)))
                break
    return found


def _command(words: list[str], program: str, app: str) -> str:
    if words[2:3] and words[2].endswith("/launcher.py") and app in words[3:-1]:
        return words[words.index(app, 3) + 1]
    return os.path.basename(program)


def describe(processes: list[Holder]) -> str:
    named = [f"{process.pid} ({process.command})" for process in processes[:8]]
    more = f" and {len(processes) - 8} more" if len(processes) > 8 else ""
    return f"pid {', '.join(named)}{more}" if named else "a process that cannot be seen from here"
