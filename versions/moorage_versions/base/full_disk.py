"""What to do about a full disk."""

import errno
import os
from pathlib import Path

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure

# Each update prunes, so a plain prune would find nothing: these are what is left to remove.
FREE_SPACE = (
    "free some space; to give up the versions that are kept for a rollback:  "
    "moorage prune --all --keep 0"
)


def advice_for(error: OSError) -> list[str]:
    """Nothing, unless a disk is full."""
    if error.errno not in (errno.ENOSPC, errno.EDQUOT):
        return []
    written = error.filename2 or error.filename  # a copy names its source first
    if written and _disk_of(Path(str(written))) != _disk_of(Home.locate().root):
        return [f"free some space on the disk of {written}"]
    return [FREE_SPACE]


def _disk_of(path: Path) -> int:
    path = path.absolute()
    return next(place for place in [path, *path.parents] if os.path.exists(place)).stat().st_dev


def as_failure(error: Failure | OSError) -> Failure:
    if isinstance(error, Failure):
        return error
    paths = " -> ".join(str(path) for path in (error.filename, error.filename2) if path)
    return Failure(f"{error.strerror or error}" + f": {paths}" * bool(paths), *advice_for(error))
