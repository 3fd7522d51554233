"""Whether a build is running. Each of its processes holds a shared lock on its `lease` file."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def exclusive(build: Path) -> Iterator[bool]:
    """Whether it is sure that nothing holds the lease. If so, nothing can until the block ends."""
    with contextlib.ExitStack() as stack:
        yield _take(build, stack) is None


def is_held(build: Path) -> bool:
    with contextlib.ExitStack() as stack:
        return isinstance(_take(build, stack), BlockingIOError)


def lock_problem(build: Path) -> str:
    """Why the lease cannot tell whether the build is running, if so."""
    with contextlib.ExitStack() as stack:
        error = _take(build, stack)
    return "" if error is None or isinstance(error, BlockingIOError) else str(error.strerror)


def release_own(build: Path) -> None:
    """Drop this process's own lease, so that the lock tells of the others alone."""
    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            if os.path.samestat(os.fstat(descriptor), (build / "lease").stat()):
                # Not LOCK_UN: another process may share the descriptor.
                os.close(descriptor)


def _take(build: Path, stack: contextlib.ExitStack) -> OSError | None:
    try:
        descriptor = _open(build / "lease")
        stack.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        return error
    return None


def _open(lease: Path) -> int:
    """For writing where that is allowed, since NFS gives an exclusive lock to no other."""
    with contextlib.suppress(OSError):
        if not os.access(lease, os.W_OK):  # Moorage 0.1 made it read-only
            lease.chmod(lease.stat().st_mode | 0o200)
        return os.open(lease, os.O_RDWR)
    return os.open(lease, os.O_RDONLY)
