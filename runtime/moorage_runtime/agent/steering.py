"""The messages that come during a turn. Each reaches the model after the round in flight."""

import threading

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.user_message import Compose
from moorage_runtime.sessions.turn_end import queued
from moorage_versions.base.messages import Failure

MAX_WAITING = 100


class Steering:
    def __init__(self, recorder: Recorder, changed: threading.Condition, compose: Compose) -> None:
        self.is_open = False  # The turn in flight will look at the queue once more.
        self._recorder, self._changed, self._compose = recorder, changed, compose

    @property
    def waiting(self) -> list[r.Queued]:
        return queued(self._recorder.session.pending)

    def add(self, text: str, key: str | None) -> int:
        """The caller holds the conversation's lock, and has seen that this is open."""
        if len(self.waiting) >= MAX_WAITING:
            raise Failure(f"{MAX_WAITING} messages are waiting already")
        self._recorder.emit(r.Queued(text, key))
        return self._recorder.session.seq

    def withdraw(self, seq: int | None) -> str:
        """That message, or else the last."""
        with self._changed:
            if not (found := [x for x in self.waiting if seq in (None, x.seq)]):
                raise Failure("no message is waiting; the model may have it already")
            self._recorder.emit(r.Unqueued(found[-1].seq))
            return found[-1].text

    def deliver(self, *, or_close: bool) -> bool:
        """Whether there was any. The look and the closing are one step, so that none is missed."""
        with self._changed:
            if not (waiting := self.waiting):
                self.is_open = not or_close
                return False
            text = "\n\n".join(x.text for x in waiting)
            message, *warnings = self._compose(text, self._recorder.history, mentions=True)
            assert isinstance(message, r.Message)
            message.key = " ".join(x.key for x in waiting if x.key) or None
            self._recorder.emit(*(r.Unqueued(x.seq) for x in waiting), message, *warnings)
            return True
