"""Hand a conversation's events to its listeners, and catch up those that come late."""

from collections import deque
from collections.abc import Callable, Sequence

from moorage_runtime import records as r
from moorage_runtime.sessions.session import Session

_RECENT_EVENTS = 20_000

Listener = Callable[[Sequence[r.Record]], None]


class Broadcaster:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._recent: deque[r.Record] = deque(maxlen=_RECENT_EVENTS)
        self.listeners: list[Listener] = []

    def publish(self, records: Sequence[r.Record]) -> None:
        events = [record for record in records if not isinstance(record, r.Prefix)]
        self._recent += (x for x in events if not isinstance(x, r.Output))  # The next replaces it.
        for listener in self.listeners:
            listener(events)

    def events_after(self, after: int) -> list[r.Record]:
        """Every later event. Of those that are no longer at hand, the stored ones stand in."""
        oldest = self._recent[0].seq if self._recent else float("inf")
        known = self._session.saved + self._session.pending
        older = [
            x for x in known if after < x.seq < oldest and not isinstance(x, r.Prefix | r.Meta)
        ]
        older.sort(key=lambda record: record.seq)
        return older + [record for record in self._recent if record.seq > after]
