"""Checks of the home as a whole: its settings, its owner and its file system."""

import fcntl
from collections.abc import Iterator

from moorage_versions.base import claims, config, ownership
from moorage_versions.base.home import Home
from moorage_versions.base.locks import are_refused
from moorage_versions.base.messages import Failure, counted
from moorage_versions.base.settings import StoreSettings
from moorage_versions.doctor import reclaim
from moorage_versions.doctor.finding import Finding
from moorage_versions.store.apps import require_known_format

# The last one is used. A program that keeps more tables in the file adds the schema that has them.
SCHEMAS: list[type[StoreSettings]] = [StoreSettings]


def settings(home: Home) -> Iterator[Finding]:
    """Each file is read just as the commands read it."""
    for path in [home.config_file, *sorted(home.root.glob("profiles/*/config.toml"))]:
        try:
            config.load(path, SCHEMAS[-1])
        except Failure as failure:
            yield Finding("settings", str(failure))


def store_format(home: Home) -> Iterator[Finding]:
    try:
        require_known_format(home)
    except Failure as failure:
        yield Finding("format", str(failure))


def owners(home: Home) -> Iterator[Finding]:
    if not (found := ownership.left_by_others(home)):
        return
    who = ownership.user_name(found[0].lstat().st_uid)
    problem = f"{who} has left {counted(len(found), 'file')} in this home, such as {found[0]}"
    in_reach = [path for path in found if reclaim.is_within_reach(home, path)]
    advice = list(ownership.ways_to_reclaim(home)[: 2 if in_reach else 1])
    if any(path.name == "state.json" for path in in_reach):
        advice.append("that way an app forgets its source and its history, so prefer the first")
    yield Finding("owner" if in_reach else "ownership", str(Failure(problem, *advice)))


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
            fcntl.flock(first, fcntl.LOCK_SH | fcntl.LOCK_NB)
            fcntl.flock(second, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
