"""Without root, take back what another user has left in the home.

The owner of a folder may rename whatever is in it, so each such thing is replaced by a copy.
"""

import contextlib
import os
import shlex
import shutil
from pathlib import Path

from moorage_versions.base import ownership
from moorage_versions.base.files import remove
from moorage_versions.base.home import Home
from moorage_versions.base.messages import counted, notice


def reclaim(home: Home) -> None:
    found = [path for path in ownership.left_by_others(home) if is_within_reach(home, path)]
    # All of the cache at once, or what is set aside would be in the way of each trim.
    paths = dict.fromkeys(home.cache if p.is_relative_to(home.cache) else p for p in found)
    left = [aside for path in paths if (aside := _replace(home, path))]
    notice(f"Took back {counted(len(found), 'file')} that another user had left")
    if left:
        notice(
            "What only root can delete is set aside, and does no harm\n"
            f"  delete it:  sudo rm -rf {shlex.join(map(str, left))}"
        )


def is_within_reach(home: Home, path: Path) -> bool:
    """A build may be running, so neither it nor a folder above it is renamed."""
    parts = path.relative_to(home.root).parts
    return not (parts[0] == "apps" and parts[2:3] in [(), ("versions",)])


def _replace(home: Home, path: Path) -> Path | None:
    """Returns what could not be deleted."""
    copy, aside = (path.with_name(f"{ownership.SET_ASIDE}{os.urandom(4).hex()}") for _ in "12")
    try:
        if path.is_dir() and not path.is_symlink():
            shutil.copytree(path, copy, symlinks=True, copy_function=_link_or_copy)
        else:
            shutil.copy2(path, copy, follow_symlinks=False)
            copy.replace(path)
            return None
    except OSError:
        remove(copy)
    if path.name == "state.json":
        return None  # the repair of its app deals with one that cannot be read
    path.rename(aside)
    if copy.exists():
        copy.rename(path)
    elif not path.is_relative_to(home.cache) and path.name != "update.log":
        return aside  # it may be all that there is of a session
    remove(aside)
    return aside if os.path.lexists(aside) else None


def _link_or_copy(source: str, target: str) -> None:
    """A link keeps a file of the cache shared with the builds."""
    with contextlib.suppress(OSError):
        if os.stat(source).st_uid == os.geteuid():
            return os.link(source, target)
    shutil.copy2(source, target)
    return None
