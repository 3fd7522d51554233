"""Only keys that are pressed after a question shows can answer it.

So a question is held back until the keyboard is quiet, and the draft is put aside while it is open.
"""

import time
from collections.abc import Callable, Iterable, Iterator

from moorage_runtime import records as r
from moorage_runtime.surfaces.terminal.screen import Screen

_QUIET_SECONDS, _QUIET_IN_A_DRAFT = 0.4, 1.2
_UNREAD_SECONDS = 0.05  # Keys may be on their way.


class QuestionGate:
    def __init__(self, screen: Screen, wake: Callable[[], None]) -> None:
        self.open: r.Question | None = None
        self._screen, self._wake = screen, wake
        self._held: r.Question | None = None
        self._held_since = 0.0
        self._draft = ""

    @property
    def is_holding(self) -> bool:
        return self._held is not None

    def hold(self, question: r.Question) -> None:
        self._held, self._held_since = question, time.monotonic()

    def let_through(self, events: Iterable[r.Record]) -> Iterator[r.Record]:
        """The events that may be shown now."""
        for event in events:
            if isinstance(event, r.Question | r.Answer | r.End):
                yield from [self._held] if self._held else []
                self.close()
            if isinstance(event, r.Question):
                self.hold(event)
            else:
                yield event
        if (question := self._held) and self._is_due():
            self._held, self.open = None, question
            self._draft = self._screen.buffer.text
            self._screen.buffer.reset()
            yield question

    def close(self) -> None:
        """Half an answer, to a question that someone else has answered, joins the draft."""
        if self.open:
            self._screen.put_before_draft(self._draft)
        self._held = self.open = None

    def _is_due(self) -> bool:
        screen = self._screen
        quiet = _QUIET_IN_A_DRAFT if screen.buffer.text else _QUIET_SECONDS
        left = max(screen.last_key + quiet, self._held_since + _UNREAD_SECONDS) - time.monotonic()
        if not (screen.app.is_running and screen.app.loop):
            return False
        if left > 0:
            screen.app.loop.call_later(left, self._wake)
        return left <= 0
