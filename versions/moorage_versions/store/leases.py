"""Whether a build is running. Each of its processes holds a shared lock on its `lease` file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system

FREE, HELD, UNKNOWN = "free", "held", "unknown"  # the last where the lease cannot be locked


@contextlib.contextmanager
def exclusive(build: Path) -> Iterator[str]:
    """If the lease is free, nothing can take it until the block ends."""
    with contextlib.ExitStack() as stack:
        try:
            # For writing where that is allowed, since NFS gives an exclusive lock to no other.
            mode = "r+b" if os.access(build / "lease", os.W_OK) else "rb"
            file = stack.enter_context(open(build / "lease", mode))
            found = FREE if system.flock(file.fileno()) else UNKNOWN
        except (FileNotFoundError, NotADirectoryError):
            found = FREE
        except OSError as error:
            found = HELD if isinstance(error, BlockingIOError) else UNKNOWN
        yield found


def is_held(build: Path) -> bool:
    with exclusive(build) as found:
        return found == HELD
