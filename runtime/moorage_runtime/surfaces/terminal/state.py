"""What a client knows of a conversation, from the events that it has taken."""

import contextlib
from collections import deque
from collections.abc import Callable, Iterator
from typing import cast

import msgspec

from moorage_runtime import records as r
from moorage_runtime.client import spawn
from moorage_runtime.client.connection import Client, Receiver, parse_event
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import modes
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Mode, Options
from moorage_versions.base.messages import Failure

REPLAYED_MESSAGES = 40  # A screen cannot show more, and rendering is what a resume waits for.


class ConversationState:
    def __init__(self, attach: Callable[[Receiver], Client]) -> None:
        self.wake: Callable[[], object] = lambda: None  # Called on the client's thread.
        self._inbox: deque[r.Record | None] = deque()
        self._woken = False
        self.client = attach(self._receive)
        self.status = self.client.status
        self.totals = self.status.totals
        self.busy = self.status.busy
        self.background = self.status.background
        self.pin = self.status.pin
        self.thinking = False
        self.closed = False
        self.question: r.Question | None = None
        self.end: r.End | None = None
        self.turn = 0
        self.waiting: dict[int, str] = {}  # Messages for the model, by their `seq`.
        self.output: r.Output | None = None  # Of the command that runs.
        self.mode, self.model = self.status.permissions, self.status.model
        self.context_tokens = self.status.context_tokens
        self.context_window, self.jobs = self.status.context_window, self.status.jobs

    def look_again(self) -> None:
        """For what no event says."""
        with contextlib.suppress(Failure):
            status = self.client.call_for(p.Status, p.GetStatus())
            self.model, self.mode = status.model, status.permissions
            self.context_window, self.jobs = status.context_window, status.jobs

    def take_events(self) -> Iterator[r.Record]:
        self._woken = False
        while self._inbox:
            if event := self._inbox.popleft():
                self._apply(event)
                yield event
            else:
                self.closed = True

    def _receive(self, method: str, params: msgspec.Raw) -> None:
        if (event := parse_event(method, params)) or method == p.CLOSED:
            self._inbox.append(event)
            if not self._woken:
                self._woken = True
                with contextlib.suppress(RuntimeError):  # The screen's loop is not running.
                    self.wake()

    def _apply(self, event: r.Record) -> None:
        self.thinking = isinstance(event, r.Delta) and event.thinking
        if isinstance(event, r.Question | r.Answer | r.End):
            self.question = event if isinstance(event, r.Question) else None
        if isinstance(event, r.Turn | r.End):
            self.end = event if isinstance(event, r.End) else None
        match event:
            case r.Queued():
                self.waiting[event.seq] = event.text
            case r.Unqueued():
                self.waiting.pop(event.queued, None)
            case r.Output():
                self.output = event
            case r.Message() | r.End():
                self.output = None
            case r.Turn():
                self.turn = event.seq
        if event.seq <= self.status.seq:
            return  # The status covers it.
        match event:
            case r.Turn() | r.End():
                self.busy, self.background = isinstance(event, r.Turn), False
            case r.Background():
                self.background = True
            case r.Pin():
                self.pin = event.version
            case r.Usage():
                self.totals.add(event)
                self.context_tokens = event.input + event.output
            case r.Compaction():
                self.context_tokens = 0
            case r.Model():
                self.model = event.name


def open_session(
    profile: Profile,
    row: Row,
    options: Options,
    version: spawn.Version = "explicit or its own",
    *,
    chosen_for_it: bool = False,
) -> ConversationState:
    """One that has no process gets this terminal's permissions, but no wider mode than it had."""
    mode: str | None = options.permissions
    if not (row.pid or (mode and chosen_for_it)):
        kept = Session.open(profile, row.id, save=False).history.permitted
        if own := kept.limit or kept.mode:
            mode = modes.narrowest(mode or profile.settings().permissions.mode, own)
    limits = Options(
        permissions=cast(Mode | None, mode), allow=options.allow, max_rounds=options.max_rounds
    )
    request = p.Create(session=row.id, last=REPLAYED_MESSAGES, options=limits, keeps_turn=True)
    return ConversationState(
        lambda receive: spawn.connect_or_start(profile, request, receive, version=version)
    )
