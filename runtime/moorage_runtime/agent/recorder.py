"""Write a conversation's records to its session, without keys, and then tell its listeners."""

import threading
from collections.abc import Sequence

from moorage_runtime import records as r
from moorage_runtime.agent.broadcast import Broadcaster
from moorage_runtime.base import secrets
from moorage_runtime.sessions import turn_end
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.session import Session
from moorage_versions.base import full_disk


class Recorder:
    """`emit` and `show` take the conversation's lock. For the others, the caller holds it."""

    def __init__(self, session: Session, keys: list[str], changed: threading.Condition) -> None:
        self.session = session
        self.broadcaster = Broadcaster(session)
        self.keys, self._changed = keys, changed

    @property
    def history(self) -> History:
        return self.session.history

    def without_keys(self, record: r.AnyRecord) -> r.AnyRecord:
        return secrets.hide_in(record, self.keys)

    def text_without_keys(self, text: str) -> str:
        return secrets.hide(text, self.keys)

    def emit(self, *records: r.Record) -> None:
        """Add to the turn in flight."""
        with self._changed:
            hidden = [self.without_keys(record) for record in records]
            self.session.add_to_turn(*hidden)
            self.broadcaster.publish(hidden)

    def save_outside_turn(self, *records: r.Record) -> None:
        hidden = [self.without_keys(record) for record in records]
        self.session.save_outside_turn(*hidden)
        self.broadcaster.publish(hidden)

    def save_once_begun(self, record: r.Record) -> None:
        self.session.save_once_begun(hidden := self.without_keys(record))
        self.broadcaster.publish([hidden])

    def show(self, record: r.Record) -> None:
        """Tell the listeners something that is not saved."""
        with self._changed:
            self.broadcaster.publish([self.session.stamp(self.without_keys(record))])

    def notify(self, text: str) -> None:
        self.show(r.Notice(text))

    def end_turn(
        self,
        end: r.End,
        question: r.Question | None,
        *,
        attended: bool,
        instead: Sequence[r.Record] | None,
    ) -> r.End:
        """Record how the turn ended, and save it unless it is to be continued.

        With `instead`, the turn is dropped, and the journal holds those records again. The caller
        publishes the end that this returns, once a new turn may begin.
        """
        session = self.session
        background = self.history.background is not None
        closing, end = turn_end.closing_records(
            session.pending, self.history, end, question, attended=attended
        )
        closing += turn_end.undelivered(session.pending)
        end = self.without_keys(end)
        try:
            session.add_to_turn(*closing, end)
        except OSError:
            session.add_in_memory(*closing, end)  # The journal then reads like that of a crash.
        self.broadcaster.publish(closing)
        try:
            if (kept := turn_end.without_unanswered_edit(session.pending)) is not session.pending:
                session.put_back(kept, on_disk=True)
            if instead is not None:
                session.put_back(instead, on_disk=True)
            elif end.outcome != "failed" and not (background and end.outcome == "interrupted"):
                session.commit_turn()
        except OSError as error:
            return session.stamp(cannot_save(error))
        return end


def cannot_save(error: OSError) -> r.End:
    what = f"cannot save the turn: {error.strerror}: {error.filename}"
    return r.End("failed", r.storable("\n  ".join([what, *full_disk.advice_for(error)])))
