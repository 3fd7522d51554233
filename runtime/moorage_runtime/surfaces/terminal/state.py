"""What a client knows of a conversation, from the events that it has taken."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator

import msgspec

from moorage_runtime import records as r
from moorage_runtime.client.connection import Client, Receiver, event_of
from moorage_runtime.control import protocol as p

REPLAYED = 40  # Messages. A screen cannot show more, and rendering is what a resume waits for.


class View:
    def __init__(self, attach: Callable[[Receiver], Client]) -> None:
        self.wake: Callable[[], object] = lambda: None  # Called on the client's thread.
        self._inbox: deque[r.Record | None] = deque()
        self._woken = False
        self.client = attach(self._receive)
        self.status = self.client.status
        self.totals = self.status.totals
        self.busy = self.status.busy
        self.background = self.status.background
        self.thinking = False
        self.closed = False
        self.question: r.Question | None = None
        self.end: r.End | None = None

    def take(self) -> Iterator[r.Record]:
        self._woken = False
        while self._inbox:
            if event := self._inbox.popleft():
                self._follow(event)
                yield event
            else:
                self.closed = True

    def _receive(self, method: str, params: msgspec.Raw) -> None:
        if (event := event_of(method, params)) or method == p.CLOSED:
            self._inbox.append(event)
            if not self._woken:
                self._woken = True
                with contextlib.suppress(RuntimeError):  # The screen's loop is not running.
                    self.wake()

    def _follow(self, event: r.Record) -> None:
        self.thinking = isinstance(event, r.Delta) and event.thinking
        if isinstance(event, r.Question | r.Answer | r.End):
            self.question = event if isinstance(event, r.Question) else None
        if isinstance(event, r.Turn | r.End):
            self.end = event if isinstance(event, r.End) else None
        if event.seq <= self.status.seq:
            return  # The status covers it.
        match event:
            case r.Turn() | r.End():
                self.busy, self.background = isinstance(event, r.Turn), False
            case r.Background():
                self.background = True
            case r.Usage():
                self.totals.add(event)
