"""The turn loop: ask the model, run its calls, repeat. It knows no vendor, terminal or file."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

from moorage_runtime import records as r
from moorage_runtime.agent import compaction
from moorage_runtime.agent.calls import Calls
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.steering import Steering
from moorage_runtime.models.faults import ContextOverflow

_FULL = 0.8


class Model(Protocol):
    @property
    def context_window(self) -> int | None: ...

    @property
    def advice_on_context(self) -> str | None: ...

    def reply(
        self,
        prefix: r.Prefix,
        messages: Sequence[r.Message],
        emit: Callable[[r.Record], None],
        counts: Mapping[int, int] = ...,
    ) -> tuple[r.Message, r.Usage]: ...


@dataclass
class Turn:
    recorder: Recorder
    model: Model
    calls: Calls
    steering: Steering
    max_rounds: int | None
    _has_advised: bool = False

    def run(self) -> r.End:
        for round_ in itertools.count(1):
            reply, usage = self._reply()
            self.recorder.emit(reply, usage)
            if reply.cut:
                return r.End("cut", reply.cut)
            for call in reply.calls:
                self.calls.answer(call)
            is_last = round_ == self.max_rounds
            if is_last and reply.calls:
                break
            is_steered = not is_last and self.steering.deliver(or_close=not reply.calls)
            if not (reply.calls or is_steered):
                if not reply.text.strip():
                    self.recorder.emit(r.Notice("the model ended its turn without a word"))
                return r.End("done")
        return r.End("limit", f"it reached the limit of {self.max_rounds} rounds")

    def run_compaction(self) -> r.End:
        """`/compact`."""
        self._compact(keep_recent=False)
        return self._answer_what_came_meanwhile()

    def run_command(self, command: str) -> r.End:
        """`!COMMAND`."""
        self.calls.run_for_the_user(command)
        return self._answer_what_came_meanwhile()

    def _answer_what_came_meanwhile(self) -> r.End:
        return self.run() if self.steering.deliver(or_close=True) else r.End("done")

    def _compact(self, *, keep_recent: bool = True) -> bool:
        records = compaction.compact(
            self.recorder.history,
            lambda prefix, messages: self.model.reply(prefix, messages, lambda _: None),
            keep_recent=keep_recent,
        )
        if records:
            self.recorder.emit(*records)
        return bool(records)

    def _reply(self) -> tuple[r.Message, r.Usage]:
        history, window = self.recorder.history, self.model.context_window
        assert history.prefix
        if window and compaction.expected_tokens(history) > window * _FULL:
            self._say_how_to_get_room()
            self._compact()
        compactions = (self._compact(keep_recent=keep) for keep in (True, False))
        while True:
            try:
                request = history.prefix, history.context()
                return self.model.reply(*request, self.recorder.emit, history.counts())
            except ContextOverflow:
                if not any(compactions):
                    raise
                self._say_how_to_get_room()

    def _say_how_to_get_room(self) -> None:
        if not self._has_advised and (advice := self.model.advice_on_context):
            self._has_advised = True
            self.recorder.notify(advice)
