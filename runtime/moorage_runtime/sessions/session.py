"""One session: its file, and the journal that holds the turn in flight.

A turn's records go to the journal, each flushed before the turn goes on. `commit_turn` appends
them to the session file and only then deletes the journal. If a crash leaves a record in both, its
`seq` shows that it is saved already.
"""

import os
import time
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import jsonl, pinning, writer_lock
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.turn_end import recover_turn, without_unanswered_edit
from moorage_versions.base.files import delete, make_folder, replace_file
from moorage_versions.base.messages import Failure


def new_id(profile: Profile) -> str:
    while True:
        session = f"{time.strftime('%Y%m%d-%H%M%S')}-{os.urandom(2).hex()}"
        if not (profile.session_file(session).exists() or writer_lock.holder(profile, session)):
            return session


def read_journal(profile: Profile, session: str) -> jsonl.Contents:
    try:
        return jsonl.read(profile.journal(session), verbatim=True)
    except FileNotFoundError:
        return jsonl.Contents()


def describe_damage(path: Path, contents: jsonl.Contents) -> str | None:
    if numbers := contents.damaged:
        more = f" and {len(numbers) - 5} more" if len(numbers) > 5 else ""
        listed = ", ".join(map(str, numbers[:5])) + more
        which = f"lines {listed} are" if numbers[1:] else f"line {listed} is"
        return f"{which} damaged, and skipped, in {path}"
    return None


class Session:
    """Without the writer's `lock` it changes nothing on disk."""

    def __init__(self, profile: Profile, session: str, lock: writer_lock.WriterLock | None) -> None:
        self.profile = profile
        self.id = session
        self.lock = lock
        self.path = profile.session_file(session)
        self.saved: list[r.Record] = []
        self.pending: list[r.Record] = []  # The journal.
        self.history = History()
        self.warnings: list[str] = []
        self.exists = False
        self._journal = profile.journal(session)
        self._flushed: int | None = None  # Where the journal's streamed text begins.
        self._verbatim: dict[int, bytes] = {}  # A newer version may have written the journal.
        self.seq = 0  # The highest so far.

    @classmethod
    def new(
        cls,
        profile: Profile,
        directory: str | None,
        *,
        save: bool,
        parent: str | None = None,
        key: str | None = None,
    ) -> "Session":
        """Its file appears with its first record."""
        session = new_id(profile)
        self = cls(profile, session, writer_lock.WriterLock(profile, session) if save else None)
        self.saved = [self.stamp(r.Meta(r.FORMAT, session, directory, __version__, parent, key))]
        self.history = History(self.saved)
        return self

    @classmethod
    def open(cls, profile: Profile, session: str, *, save: bool) -> "Session":
        self = cls(profile, session, writer_lock.WriterLock(profile, session) if save else None)
        try:
            self._load()
        except BaseException:
            self.close()
            raise
        return self

    def _load(self) -> None:
        live = not self.lock and writer_lock.holder(self.profile, self.id)
        # The journal comes first: a turn that is committed meanwhile is then in the file.
        journal = read_journal(self.profile, self.id)
        file = jsonl.read(self.path)
        if needs := file.needs or journal.needs:
            raise Failure(
                f"session {self.id} holds records that moorage {__version__} must not skip",
                *pinning.advice_for_newer_session(self.profile, self.id, needs),
            )
        self.saved, self.exists, self._verbatim = file.records, True, journal.verbatim
        found = describe_damage(self.path, file), describe_damage(self._journal, journal)
        self.warnings = [warning for warning in found if warning]
        turn = without_unanswered_edit(journal.records if live else recover_turn(journal.records))
        committed = {record.seq for record in self.saved} if turn else set()
        self.pending = [record for record in turn if record.seq not in committed]
        if turn and turn[-1].seq in committed:
            self.pending = []
        records = self.saved + self.pending
        self.history = History(records)
        self.seq = max(map(attrgetter("seq"), records), default=0)

    def stamp(self, record: r.AnyRecord) -> r.AnyRecord:
        self.seq = record.seq = max(self.seq + 1, time.time_ns() // 1000)
        return record

    def save_outside_turn(self, *records: r.Record) -> None:
        self._save([self.stamp(record) for record in records])
        for record in records:
            self.history.add(record)

    def save_once_begun(self, record: r.Record) -> None:
        """A session that has had no prompt gets no file for this."""
        if self.exists:
            return self.save_outside_turn(record)
        self.saved.append(self.stamp(record))
        return self.history.add(record)

    def pin(self, version: str | None) -> r.Pin:
        """Pin to `version`, or to the one that this process runs."""
        version = version or pinning.require_running_build()
        self._save([])  # A pin's owner must exist.
        self.save_outside_turn(pin := pinning.hold_for_session(self.profile, self.id, version))
        return pin

    def unpin(self) -> r.Pin:
        # The record comes first: a version kept for nothing is better than one that is missed.
        self.save_outside_turn(nothing := r.Pin())
        pinning.release(self.profile, self.path)
        return nothing

    def add_to_turn(self, *records: r.Record) -> None:
        """Add to the turn in flight. All but streamed text is on the disk when this returns."""
        for record in records:
            self.stamp(record)
        data, streamed = jsonl.encode(records), isinstance(records[0], r.Delta)
        if self.lock and not self.pending:
            self._save([])  # A journal without its session file is a leftover.
            replace_file(self._journal, data, 0o600)
            self._flushed = len(data)
        elif self.lock and streamed:
            jsonl.append(self._journal, data, flush=False)
        elif self.lock:
            # A whole reply takes the place of its pieces.
            whole = isinstance(records[0], r.Message) and isinstance(self.pending[-1], r.Delta)
            cut_to = self._flushed if whole else None
            self._flushed = jsonl.append(self._journal, data, cut_to=cut_to)
        self.add_in_memory(*records)

    def add_in_memory(self, *records: r.Record) -> None:
        """Add stamped records to the turn in memory alone, as when the disk is full."""
        for record in records:
            if isinstance(record, r.Message):
                while self.pending and isinstance(self.pending[-1], r.Delta):
                    self.pending.pop()
            self.pending.append(record)
            self.history.add(record)

    @property
    def failure(self) -> r.End | None:
        """The end of a failed turn that is neither retried nor set aside yet."""
        end = self.history.end
        return end if self.pending and end and end.outcome == "failed" else None

    def commit_turn(self) -> None:
        """Move the turn from the journal to the session file."""
        kept = [record for record in self.pending if isinstance(record, r.Stored)]
        self._save([x for x in kept if not (isinstance(x, r.End) and x.outcome == "failed")])
        self._clear_journal()
        if any(isinstance(record, r.End) for record in kept[:-1]):
            self.history = History(self.saved)

    def drop_turn(self) -> None:
        """Forget the turn in the journal."""
        self._clear_journal()
        self.history = History(self.saved)

    def lift_turn(self) -> list[r.Record]:
        """Forget the journal's turn in memory. The next `add_to_turn` replaces it on the disk."""
        lifted, self.pending = self.pending, []
        self.history = History(self.saved)
        return lifted

    def put_back(self, turn: Sequence[r.Record], *, on_disk: bool) -> None:
        """Have this turn in the journal again."""
        if not turn:
            return self.drop_turn()
        self.pending, self.history = list(turn), History([*self.saved, *turn])
        if on_disk and self.lock:
            self._flushed = len(data := self._encoded(turn))
            replace_file(self._journal, data, 0o600)
        return None

    def close(self) -> None:
        if self.lock:
            self.lock.release()
            self.lock = None

    def _clear_journal(self) -> None:
        self.pending = []
        if self.lock:
            delete(self._journal)
            pinning.release(self.profile, self._journal)

    def _save(self, records: Sequence[r.Record]) -> None:
        if self.lock and not self.exists:
            make_folder(self.path.parent, 0o700)
            replace_file(self.path, jsonl.encode([*self.saved, *records]), 0o600)
        elif self.lock and records:
            jsonl.append(self.path, self._encoded(records))
        self.exists = True
        self.saved += records

    def _encoded(self, records: Sequence[r.Record]) -> bytes:
        return b"".join(self._verbatim.get(x.seq) or jsonl.encode([x]) for x in records)
