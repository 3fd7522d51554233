"""List sessions, and find one by a part of its id."""

import contextlib
import os
import time
from collections.abc import Iterable
from operator import itemgetter
from typing import Annotated

import msgspec
from msgspec import Meta as Doc

from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import cleanup, index, search, writer_lock
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.questions import open_question
from moorage_runtime.sessions.session import read_journal
from moorage_runtime.sessions.turn_end import DIED, recover_turn
from moorage_versions.base.messages import Failure

LAST = "last"
_SHORTEST_END = 4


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
    passage: Annotated[str, Doc(description="In a search: where it was said, in lower case.")] = ""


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
    names = _file_names(profile.sessions)
    locks = {name[:-5] for name in _file_names(profile.live) if name.endswith(".lock")}
    journals = {name[:-8] for name in names if name.endswith(".journal")}
    ids = [name[:-6] for name in names if name.endswith(".jsonl") and name.startswith(prefix)]
    # In this order, a turn that ends meanwhile is seen either in flight or saved.
    holders = {session: writer_lock.holder(profile, session) for session in locks}
    turns = {s: _read_turn(profile, s) for s in journals if s.startswith(prefix)}
    if tidy:  # First, since it learns of a deletion from the index.
        cleanup.sweep(profile, names)
    summaries = index.summaries(profile, ids, prefix, save=tidy)

    now = time.time_ns()

    def changed(session: str) -> int:
        turn = turns.get(session)
        return max(
            summaries[session].active or summaries[session].changed,
            min(turn[-1].seq * 1000, now) if turn else 0,  # A damaged `seq` may be no date.
        )

    wanted: Iterable[str] = summaries
    if directory is not None:
        here = _aliases_of(directory, (summary.directory for summary in summaries.values()))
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
    """The session of any directory whose id is `name`, or starts or ends with it; or `last`."""
    if name == LAST:
        return _single_match(profile, name, rows(profile, limit=1, tidy=tidy))
    return _single_match(profile, name, _named(profile, name, tidy=tidy))


def made_by(profile: Profile, key: str) -> str | None:
    """The session that a request with this key created."""
    ids = [name[:-6] for name in _file_names(profile.sessions) if name.endswith(".jsonl")]
    summaries = index.summaries(profile, ids, "", save=True)
    return next((session for session, summary in summaries.items() if summary.key == key), None)


def find_typed(profile: Profile, name: str) -> Row:
    """As `find`, but at a shell's prompt `last` is the working directory's."""
    return find_here(profile, name, real_directory()) if name == LAST else find(profile, name)


def find_agent(profile: Profile, name: str) -> Row:
    """As `find`, but `last` is the newest background agent, if there is any."""
    agents = rows(profile, background=True, limit=1) if name == LAST else []
    return agents[0] if agents else find_typed(profile, name)


def _named(profile: Profile, name: str, *, tidy: bool) -> list[Row]:
    """Many ids start with 2026, so one that ends with it is what was meant."""
    found = rows(profile, prefix=name, tidy=tidy) if name else []
    if len(found) == 1 or len(name) < _SHORTEST_END:
        return found
    ends = [x[:-6] for x in _file_names(profile.sessions) if x.endswith(f"{name}.jsonl")]
    by_end = (row for end in ends[:21] for row in rows(profile, prefix=end, tidy=tidy))
    return [row for row in by_end if row.id in ends] or found


def matching(profile: Profile, found: list[Row], query: str) -> list[Row]:
    """Those that have every word of the query, with titles first. `is:STATE` narrows them."""
    words = list(dict.fromkeys(query.casefold().split()))
    if states := {word.removeprefix("is:") for word in words if word.startswith("is:")}:
        found = [row for row in found if states & _states_of(row)]
    if not (words := [word for word in words if not word.startswith("is:")][:20]) or not found:
        return found
    said = search.matches(profile, [row.id for row in found], words)
    ranked = []
    for row in found:
        title = row.title.casefold()
        if missing := [word for word in words if word not in title]:
            unnamed = [word for word in missing if not _is_name_of(row, word)]
            if not all(row.id in said[word] for word in unnamed):
                continue
            row.passage = " ".join(said[unnamed[0]][row.id].split()) if unnamed else ""
        ranked.append((len(missing), row))
    return [row for _, row in sorted(ranked, key=itemgetter(0))]


def _states_of(row: Row) -> set[str]:
    also = {"waiting": row.state == "blocked", "pinned": row.pin, "agent": row.background}
    return {row.state, *(state for state, holds in also.items() if holds)}


def _is_name_of(row: Row, word: str) -> bool:
    """Of a path only the last part counts, unless the word is a path itself."""
    place = (row.directory or "").casefold()
    in_id = len(word) >= _SHORTEST_END and (row.id.startswith(word) or row.id.endswith(word))
    return in_id or word in (place if os.path.dirname(word) else os.path.basename(place))


def find_here(profile: Profile, name: str, directory: str, *, tidy: bool = True) -> Row:
    """The session to resume in `directory`: by a part of its id, or `last`."""
    if name == LAST:
        for row in rows(profile, directory=directory, limit=100, tidy=tidy):
            if row.directory:
                return row
        raise NotFound(
            f"there is no session in {directory}",
            f"see those of other directories:  {profile.command('sessions --all')}",
        )
    matches = _named(profile, name, tidy=tidy)
    names = _aliases_of(directory, (row.directory for row in matches))
    here = [row for row in matches if row.directory in names]
    row = _single_match(
        profile, name, [row for row in matches if row.id == name] or here or matches
    )
    if row in here:
        return row
    move = f"bring it here:  {profile.command(f'sessions move {row.id}')}"
    if row.directory:
        there = [f"resume it there:  {profile.resume_command(row.id, row.directory)}"]
        there *= os.path.isdir(row.directory)
        raise NotFound(f"session {row.id} belongs to {row.directory}", *there, move)
    cause = f"\n  {row.detail}" if row.state == "damaged" else ""
    raise NotFound(f"session {row.id} belongs to no directory{cause}", move)


def find_to_resume(profile: Profile, name: str, directory: str, *, tidy: bool = True) -> Row:
    """As `find_here`, but `last` passes over the agents that were sent to work and still do."""
    found = rows(profile, directory=directory, limit=100, tidy=tidy) if name == LAST else []
    for row in found:
        agent = History(_read_turn(profile, row.id)).background if row.pid else None
        if row.directory and (not agent or agent.orphaned):
            return row
    return find_here(profile, name, directory, tidy=tidy)


def _aliases_of(directory: str, candidates: Iterable[str | None]) -> set[str | None]:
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


def _single_match(profile: Profile, name: str, matches: list[Row]) -> Row:
    matches = [row for row in matches if row.id == name] or matches
    if not matches:
        raise NotFound(
            f"there is no session {name!r}", f"see them all:  {profile.command('sessions --all')}"
        )
    if len(matches) > 1:
        listed = [f"{row.id}  {row.title}" for row in matches[:20]] + ["…"] * (len(matches) > 20)
        raise NotFound(f"{name!r} matches {len(matches)} sessions", *listed)
    return matches[0]


def _file_names(folder: os.PathLike[str]) -> list[str]:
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
    holder: writer_lock.Holder | None,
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
        # It may have begun since we looked.
        holder = holder or writer_lock.holder(profile, session)
        _add_turn(row, turn, live=holder is not None)
    if summary.problem and not (turn and holder):
        row.state, row.detail = "damaged", summary.problem
    if holder:
        row.pid, row.socket = holder.pid, holder.socket
    return row


def _add_turn(row: Row, turn: list[r.Record], *, live: bool) -> None:
    history = History(turn if live else recover_turn(turn))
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
