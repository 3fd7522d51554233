"""Put a turn's question to the user, and hand the turn the first answer that any client gives."""

import queue
import threading

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.base.interrupts import Interrupts
from moorage_versions.base.messages import Failure, WrongCall


class NobodyThere(Exception):
    """The turn must end, with its question still open."""


class Asker:
    def __init__(
        self, recorder: Recorder, interrupts: Interrupts, changed: threading.Condition
    ) -> None:
        self.attended = True  # Someone may answer a question, now or later.
        self.question: r.Question | None = None  # The open one.
        self._recorder, self._interrupts, self._changed = recorder, interrupts, changed
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()

    def ask(self, question: r.Question) -> str:
        """On the turn's thread. It waits for the answer, or for a cancel."""
        with self._changed:
            self._answers = queue.SimpleQueue()  # An answer may have crossed a cancel.
            self.question = question = self._recorder.without_keys(question)
            if not self.attended:
                raise NobodyThere
            self._recorder.emit(question)
        return self._interrupts.wait_for(self._answers.get)

    def answer(self, question: int, text: str) -> None:
        """On any other thread. `question` is the `seq` of the open one."""
        with self._changed:
            if not self.question or self.question.seq != question:
                raise Failure("that question is not open; someone may have answered it")
            if not text.strip():
                raise WrongCall("the answer is empty")
            self._recorder.emit(r.Answer(question, r.storable(text)))
            self.question = None
            self._answers.put(r.storable(text))
