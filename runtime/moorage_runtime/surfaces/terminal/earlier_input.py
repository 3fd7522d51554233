"""What Up and Ctrl-R find: what was typed in the sessions of one directory.

Each session has its own file of it, which goes where the session goes. The session's own prompts
fill in for what was typed elsewhere.
"""

import contextlib
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

from prompt_toolkit.history import History, ThreadedHistory

from moorage_runtime import records as r
from moorage_runtime.base import secrets
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, jsonl

_SESSIONS = 100
_BYTES_OF_EACH, _BYTES_OF_ALL = 8 << 20, 64 << 20  # From the end of each file.
_LONGEST = 100_000


def load(profile: Profile, session: str, directory: str) -> History:
    return ThreadedHistory(_FromSessions(profile, session, directory))


class _FromSessions(History):
    def __init__(self, profile: Profile, session: str, directory: str) -> None:
        super().__init__()
        self._profile, self._session, self._directory = profile, session, directory
        self._keys = secrets.known_keys(profile.settings())
        self._unsaved: list[r.Record] = []  # Until the session has a file.

    def store_string(self, string: str) -> None:
        text = secrets.hide(r.storable(string), self._keys)
        self._unsaved.append(r.Queued(text, seq=time.time_ns() // 1000))
        if self._profile.session_file(self._session).exists():
            with contextlib.suppress(OSError):  # The turn will say if the disk is full.
                (path := self._profile.typed(self._session)).touch(0o600)
                jsonl.append(path, jsonl.encode(self._unsaved), flush=False)
                self._unsaved = []

    def load_history_strings(self) -> Iterable[str]:
        """The newest first."""
        found: list[tuple[int, str]] = []
        room = _BYTES_OF_ALL
        for path in self._files():
            with contextlib.suppress(OSError):
                size = path.stat().st_size
                found += _typed_in(jsonl.each_record(path, max(size - _BYTES_OF_EACH, 0)))
                if (room := room - min(size, _BYTES_OF_EACH)) < 0:
                    break
        texts = (text for _, text in sorted(found, reverse=True) if 1 < len(text) <= _LONGEST)
        return dict.fromkeys(texts)

    def _files(self) -> Iterator[Path]:
        profile = self._profile
        with contextlib.suppress(OSError):
            for row in catalog.rows(
                profile, directory=self._directory, limit=_SESSIONS, tidy=False
            ):
                paths = profile.typed(row.id), profile.journal(row.id), profile.session_file(row.id)
                yield from (path for path in paths if row.directory and path.is_file())


def _typed_in(records: Iterable[r.Record]) -> Iterator[tuple[int, str]]:
    for record in records:
        if isinstance(record, r.Message) and record.is_prompt:
            yield record.seq, record.said
        elif isinstance(record, r.Queued):
            yield record.seq, record.text
        elif isinstance(record, r.Aside):
            yield record.id, record.prompt
        elif isinstance(record, r.Note) and record.title.startswith(r.USER_RAN):
            yield record.seq, "!" + record.title.removeprefix(r.USER_RAN)
