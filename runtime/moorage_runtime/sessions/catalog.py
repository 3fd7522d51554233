"""List sessions, and find one by a part of its id."""

import contextlib
import os
import time
from collections.abc import Iterable
from typing import Annotated

import msgspec
from msgspec import Meta as Doc

from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import index
from moorage_runtime.sessions import writer_lock as claim
from moorage_runtime.sessions.cleanup import sweep
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.session import read_journal
from moorage_runtime.sessions.turn_end import DIED, open_question, recovered
from moorage_versions.base.messages import Failure


class Row(msgspec.Struct):
    """A session in a listing."""

    id: str
    title: str
    directory: str | None
    updated: Annotated[str, Doc(description="RFC 3339, in UTC.")]
    state: Annotated[
        str,
        Doc(description="`running`, `waiting`, `blocked`, `done`, `stopped`, `failed`, `damaged`."),
    ]
    version: Annotated[str | None, Doc(description="The version of its last turn.")]
    pin: str | None
    path: str
    detail: Annotated[str, Doc(description="The question, or what went wrong.")] = ""
    background: bool = False
    pid: Annotated[int | None, Doc(description="Set while it has a process.")] = None
    socket: str | None = None
    build: Annotated[str | None, Doc(description="The build of its last turn.")] = None
    runs_on: Annotated[
        str | None, Doc(description="The build that a pin or an unfinished agent holds it to.")
    ] = None
    branched_from: str | None = None


class NotFound(Failure):
    """No one session answers to the name."""


def rows(
    profile: Profile,
    *,
    directory: str | None = None,
    prefix: str = "",
    background: bool = False,
    limit: int | None = None,
    tidy: bool = True,
) -> list[Row]:
    """Newest first. A damaged file that names no directory is listed in every one."""
    names = _names(profile.sessions)
    locks = {name[:-5] for name in _names(profile.live) if name.endswith(".lock")}
    journals = {name[:-8] for name in names if name.endswith(".journal")}
    ids = [name[:-6] for name in names if name.endswith(".jsonl") and name.startswith(prefix)]
    # In this order, a turn that ends meanwhile is seen either in flight or saved.
    holders = {session: claim.holder(profile, session) for session in locks}
    turns = {s: _read_turn(profile, s) for s in journals if s.startswith(prefix)}
    summaries = index.summaries(profile, ids, prefix, save=tidy)
    if tidy:
        sweep(profile, holders, journals)

    def changed(session: str) -> int:
        turn = turns.get(session)
        return max(summaries[session].changed, turn[-1].seq * 1000 if turn else 0)

    wanted: Iterable[str] = summaries
    if directory is not None:
        here = _names_of(directory, (summary.directory for summary in summaries.values()))
        wanted = (
            session
            for session, summary in summaries.items()
            if summary.directory in here or (summary.problem and not summary.directory)
        )
    if background:
        wanted = (s for s in wanted if summaries[s].background or s in turns)
    newest = sorted(((changed(session), session) for session in wanted), reverse=True)
    found = [
        _row(profile, session, summaries[session], when, turns.get(session), holders.get(session))
        for when, session in newest[: None if background else limit]
    ]
    return [row for row in found if row.background or not background][:limit]


def find(profile: Profile, name: str, *, tidy: bool = True) -> Row:
    """The session of any directory whose id is `name`, or starts with it."""
    return _only(profile, name, rows(profile, prefix=name, tidy=tidy) if name else [])


def find_here(profile: Profile, name: str, directory: str, *, tidy: bool = True) -> Row:
    """The session to resume in `directory`: by a part of its id, or `last`."""
    if name == "last":
        for row in rows(profile, directory=directory, limit=100, tidy=tidy):
            if row.directory:
                return row
        raise NotFound(
            f"there is no session in {directory}",
            f"see those of other directories:  {profile.command('sessions --all')}",
        )
    matches = rows(profile, prefix=name, tidy=tidy)
    names = _names_of(directory, (row.directory for row in matches))
    here = [row for row in matches if row.directory in names]
    row = _only(profile, name, [row for row in matches if row.id == name] or here or matches)
    if row in here:
        return row
    move = f"bring it here:  {profile.command(f'sessions move {row.id}')}"
    if row.directory:
        raise NotFound(f"session {row.id} belongs to {row.directory}", "resume it there, or", move)
    cause = f"\n  {row.detail}" if row.state == "damaged" else ""
    raise NotFound(f"session {row.id} belongs to no directory{cause}", move)


def _names_of(directory: str, candidates: Iterable[str | None]) -> set[str | None]:
    """Those that are `directory`, or lead to it now, as after a link has taken its old place."""
    wanted = _identity(directory)
    return {
        x for x in set(candidates) if x == directory or (x and wanted and _identity(x) == wanted)
    }


def _identity(directory: str) -> tuple[int, int] | None:
    try:
        status = os.stat(directory)
    except (OSError, ValueError):
        return None
    return status.st_dev, status.st_ino


def real_directory(path: str | os.PathLike[str] = ".") -> str:
    """The one name of a directory, by whatever link it was reached."""
    try:
        real = os.path.realpath(os.path.expanduser(path))
    except (FileNotFoundError, ValueError):
        real = ""
    if not os.path.isdir(real):
        raise Failure(f"the directory {real or path} does not exist")
    if real != r.storable(real):
        raise Failure(f"the name of the directory {real} is not UTF-8")
    return real


def _only(profile: Profile, name: str, matches: list[Row]) -> Row:
    matches = [row for row in matches if row.id == name] or matches
    if not matches:
        raise NotFound(
            f"there is no session {name!r}", f"see them all:  {profile.command('sessions --all')}"
        )
    if len(matches) > 1:
        listed = [f"{row.id}  {row.title}" for row in matches[:20]] + ["…"] * (len(matches) > 20)
        raise NotFound(f"{name!r} matches {len(matches)} sessions", *listed)
    return matches[0]


def _names(folder: os.PathLike[str]) -> list[str]:
    try:
        return [name for name in os.listdir(folder) if name.isprintable()]
    except FileNotFoundError:
        return []


def _read_turn(profile: Profile, session: str) -> list[r.Record]:
    with contextlib.suppress(OSError):
        return read_journal(profile, session).records
    return []


def _row(
    profile: Profile,
    session: str,
    summary: index.Summary,
    changed: int,
    turn: list[r.Record] | None,
    holder: claim.Holder | None,
) -> Row:
    row = Row(
        session,
        summary.title,
        summary.directory,
        time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(changed // 10**9)),
        summary.state,
        summary.version,
        summary.pin,
        str(profile.session_file(session)),
        summary.detail,
        summary.background,
        build=summary.build,
        runs_on=summary.pinned_build,
        branched_from=summary.branched_from,
    )
    if turn:
        holder = holder or claim.holder(profile, session)  # It may have begun since we looked.
        _add_turn(row, turn, live=holder is not None)
    if summary.problem and not (turn and holder):
        row.state, row.detail = "damaged", summary.problem
    if holder:
        row.pid, row.socket = holder.pid, holder.socket
    return row


def _add_turn(row: Row, turn: list[r.Record], *, live: bool) -> None:
    history = History(turn if live else recovered(turn))
    row.background = history.background is not None
    if history.turn:
        row.version, row.build = history.turn.version, history.turn.build
    if history.end is None and (question := open_question(turn)):
        row.state, row.detail = "blocked" if row.background else "waiting", question.text
    elif history.end is None:
        row.state, row.detail = "running", ""
    elif row.background and history.end.detail == DIED:
        row.state, row.detail = "failed", f"died: {DIED}"
    elif row.state != "waiting" or row.background or history.end.outcome == "done":
        row.state, row.detail = index.state_of(history)
    if row.background and row.state != "done":
        row.runs_on = row.build
