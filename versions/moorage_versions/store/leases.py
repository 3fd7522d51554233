"""Whether a build is running. Each of its processes shares a hold on its `lease` file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import system

FREE, HELD, UNKNOWN = "free", "held", "unknown"  # the last where the lease cannot be locked


@contextlib.contextmanager
def exclusive(build: Path) -> Iterator[str]:
    """If the lease is free, nothing can take it until the block ends."""
    with contextlib.ExitStack() as stack:
        try:
            found = (
                FREE if stack.enter_context(system.exclusive_lease(build / "lease")) else UNKNOWN
            )
        except (FileNotFoundError, NotADirectoryError):
            found = FREE
        except OSError as error:
            found = HELD if isinstance(error, BlockingIOError) else UNKNOWN
        yield found


def is_held(build: Path) -> bool:
    with exclusive(build) as found:
        return found == HELD
