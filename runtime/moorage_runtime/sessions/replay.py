"""The events that show a session to someone who has just opened it. No I/O."""

from moorage_runtime import records as r
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.turn_end import queued


def replay(session: Session, last: int | None = None) -> tuple[list[r.Record], int]:
    """The conversation as it stands, from about its `last` messages; and how many are left out."""
    shown, messages = session.history.transcript, session.history.messages
    omitted = max(len(messages) - last, 0) if last is not None else 0
    while 0 < omitted < len(messages) and messages[omitted].results:
        omitted -= 1  # A result is shown with its call.
    if omitted:
        start = messages[omitted].seq if omitted < len(messages) else messages[-1].seq + 1
        shown = [record for record in shown if record.seq >= start]
    unsent = {aside.seq for aside in session.history.open_asides}
    shown = [x for x in shown if not isinstance(x, r.Aside) or x.seq in unsent]
    in_flight: list[r.Record] = []
    for record in reversed(session.pending):
        if isinstance(record, r.Message | r.Turn | r.End):
            break
        if isinstance(record, r.Passing):
            in_flight.append(record)
    in_flight += [x for x in queued(session.pending) if x not in in_flight]
    if in_flight:
        return sorted([*shown, *in_flight], key=lambda record: record.seq), omitted
    return shown, omitted
