"""Hand a conversation's events to its listeners, and catch up those that come late."""

from collections import deque
from collections.abc import Callable, Sequence

from moorage_runtime import records as r
from moorage_runtime.sessions.session import Session

_RECENT_EVENTS = 20_000

Listener = Callable[[Sequence[r.Record]], None]


class Feed:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._recent: deque[r.Record] = deque(maxlen=_RECENT_EVENTS)
        self.listeners: list[Listener] = []

    def publish(self, records: Sequence[r.Record]) -> None:
        events = [record for record in records if not isinstance(record, r.Prefix)]
        self._recent += events
        for listener in self.listeners:
            listener(events)

    def missed(self, after: int) -> list[r.Record]:
        """Every later event. Of those that are no longer at hand, the stored ones stand in."""
        oldest = self._recent[0].seq if self._recent else float("inf")
        known = self._session.saved + self._session.pending
        older = [
            x for x in known if after < x.seq < oldest and not isinstance(x, r.Prefix | r.Meta)
        ]
        older.sort(key=lambda record: record.seq)
        return older + [record for record in self._recent if record.seq > after]


def replay(session: Session, last: int | None = None) -> tuple[list[r.Record], int]:
    """The conversation as it stands, from about its `last` messages; and how many are left out."""
    shown, messages = session.history.transcript, session.history.messages
    omitted = max(len(messages) - last, 0) if last is not None else 0
    while 0 < omitted < len(messages) and messages[omitted].results:
        omitted -= 1  # A result is shown with its call.
    if omitted:
        start = messages[omitted].seq if omitted < len(messages) else messages[-1].seq + 1
        shown = [record for record in shown if record.seq >= start]
    in_flight = []
    for record in reversed(session.pending):
        if isinstance(record, r.Message | r.Turn | r.End):
            break
        if isinstance(record, r.Passing):
            in_flight.append(record)
    if in_flight:
        return sorted([*shown, *in_flight], key=lambda record: record.seq), omitted
    return list(shown), omitted
