"""Keep other users out of the files that may hold a password."""

import contextlib
import stat
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.sources import pylock


def exposed(home: Home) -> list[Path]:
    found = []
    for listed in filter(_holds_a_key, home.apps.glob("*/versions/*/pylock.toml")):
        notes = system.site_packages(listed.parent).glob("*.dist-info/direct_url.json")
        found += [listed, *filter(_holds_a_key, notes)]
    return [path for path in found if _is_open(path)]


def hide(home: Home) -> None:
    """Only modes change. A build's RECORD holds these files' hashes, and a repair needs them."""
    for path in [home.cache, *exposed(home)]:
        with contextlib.suppress(OSError):
            if _is_open(path):
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~0o077)


def _holds_a_key(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return pylock.holds_a_key(path.read_text("latin-1"))
    return False


def _is_open(path: Path) -> bool:
    with contextlib.suppress(OSError):
        return bool(path.stat().st_mode & 0o077)
    return False
