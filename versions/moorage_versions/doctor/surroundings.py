"""Checks of the home as a whole: its settings, its format and its file system."""

from collections.abc import Iterable, Iterator
from typing import Any

from moorage_versions.base import claims, config, system
from moorage_versions.base.home import Home
from moorage_versions.base.locks import are_refused
from moorage_versions.base.messages import Failure
from moorage_versions.doctor.finding import Finding
from moorage_versions.store.apps import require_known_format


def settings(files: Iterable[config.File[Any]]) -> Iterator[Finding]:
    """Each file is read just as the commands read it."""
    for file in files:
        try:
            config.load(file)
        except Failure as failure:
            yield Finding("settings", str(failure))


def store_format(home: Home) -> Iterator[Finding]:
    try:
        require_known_format(home)
    except Failure as failure:
        yield Finding("format", str(failure))


def locks(home: Home) -> Iterator[Finding]:
    if are_refused(home.root / "format"):
        meaning = "Apps start and update, but prune cannot tell what runs, so it removes nothing"
    elif _are_ignored(home):
        meaning = "Prune cannot tell what runs on other machines, and two updates may collide"
    else:
        meaning = ""
    if meaning:
        advice = "to end that, move the home to a local disk, and name it in MOORAGE_HOME"
        yield Finding("locks", f"locks do not work in {home.root}\n  {meaning}.\n  {advice}")
    folder = home.root / "locks" / claims.FOLDER
    for claim in claims.in_folder(folder):
        if not claim.is_from_here and claim.kernel != "flock":
            claimed = claims.Claimed(folder, claim)
            yield Finding("locks", f"{claimed}\n  {claimed.advice}")


def _are_ignored(home: Home) -> bool:
    """Whether the file system grants a lock that it should not."""
    file = home.root / "format"
    try:
        with open(file, "rb") as first, open(file, "r+b") as second:
            return system.flock(first.fileno(), shared=True) and system.flock(second.fileno())
    except OSError:
        return False
