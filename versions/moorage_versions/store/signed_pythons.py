"""The Pythons that came with releases. Each stays as it is for as long as a build needs it."""

import contextlib
import itertools
import json
import sys
from collections.abc import Iterable
from pathlib import Path

from moorage_launcher import read_manifest
from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.files import flush, names_in, remove
from moorage_versions.base.home import Home
from moorage_versions.store import processes

FOLDER = "signed-pythons"
COMPLETE = "complete"  # written last, and deleted first


def name_of(sha256: str) -> str:
    return sha256[:16]


def folder(home: Home, sha256: str) -> Path:
    return home.root / FOLDER / name_of(sha256)


def name_in(path: str) -> str | None:
    """Of the one that this path leads into. By name, since the home may have moved."""
    parts = Path(path).parts[:-1]
    return next((b for a, b in itertools.pairwise(parts) if a == FOLDER), None)


def of_build(build: Path) -> str | None:
    with contextlib.suppress(OSError, LookupError, ValueError):
        return name_in(json.loads(read_manifest(str(build))["base"]))
    return name_in(_base_of(build))


def remove_unused(home: Home, builds: Iterable[Path]) -> None:
    """The caller has the cache to itself, so no build is being made."""
    if not (names := set(names_in(home.root / FOLDER))):
        return
    starts = map(_base_of, home.apps.glob("*/start"))
    names -= {
        *map(of_build, builds),
        *map(name_in, [*starts, launcher.base_python(sys.executable)]),
    }
    # A launch may have begun on the Python of the build before.
    for name, holders in processes.holders(home.root / FOLDER, names).items():
        if not holders:
            remove((unused := home.root / FOLDER / name) / COMPLETE)
            flush(unused)
            remove(unused)


def _base_of(environment: Path) -> str:
    return launcher.base_python(str(system.python(environment)))
