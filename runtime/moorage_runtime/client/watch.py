"""Watch a session without giving it a process, or keeping the one that it has.

Between turns the files say everything. Only while a turn runs is there a connection, so a watcher
never holds a session on an old version, nor keeps a terminal from resuming it.
"""

import contextlib
import os
from collections.abc import Generator, Iterator
from typing import NamedTuple

from moorage_runtime import records as r
from moorage_runtime.client import connection
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, writer_lock
from moorage_runtime.sessions.session import Session


class Snapshot(NamedTuple):
    """The whole session. It replaces all that came before."""

    session: Session
    busy: bool


Update = Snapshot | list[r.Record]


def follow(profile: Profile, session_id: str) -> Generator[Update, None, None]:
    """A snapshot, then at each step what is new: often nothing. It never waits for news."""
    while True:
        # First, so that a change during the read is not missed.
        fingerprint = _fingerprint(profile, session_id)
        try:
            session = Session.open(profile, session_id, save=False)
        except FileNotFoundError:
            raise catalog.NotFound(f"there is no session {session_id!r}") from None
        live = None
        if session.pending and not session.history.end:
            live = connection.connect(profile, session_id, p.Attach(after=session.seq))
        if live:
            with contextlib.closing(live):
                if live.status.busy:
                    yield Snapshot(session, True)
                    yield from _rest_of_turn(live)
                    continue
        is_there = os.path.isdir(directory := session.history.directory or "")
        if _fingerprint(profile, session_id) == fingerprint:
            yield Snapshot(session, False)
        while _fingerprint(profile, session_id) == fingerprint:
            if os.path.isdir(directory) != is_there:
                break
            yield []


def _rest_of_turn(live: connection.Client) -> Iterator[list[r.Record]]:
    """Up to its end, which is left to the next snapshot."""
    while True:
        events: list[r.Record] = []
        try:
            for event in live.events(deadline=0):
                if isinstance(event, r.End):
                    break
                events.append(event)
        except TimeoutError:
            yield events
        else:
            return


def _fingerprint(profile: Profile, session_id: str) -> object:
    """Differs whenever a snapshot would."""
    file, journal = _size_and_time(profile.session_file(session_id)), profile.journal(session_id)
    turn = _size_and_time(journal)
    is_held = turn and writer_lock.holder(profile, session_id) is not None
    return file, turn, is_held, _size_and_time(profile.config_file)


def _size_and_time(path: os.PathLike[str]) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except FileNotFoundError:
        return None
    return status.st_size, status.st_mtime_ns
