"""The records that close a turn, however it ended, so that the next request is valid. No I/O."""

from collections.abc import Sequence

from moorage_runtime import records as r
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.questions import open_question

INTERRUPTED = (
    "Interrupted before a result was saved. The call may have run in part, in full or not at all."
)
NOT_RUN = "Not run: the turn was stopped before this call began."
DIED = "its process was killed, or the machine restarted"
STOPPED = "it was stopped"
NEEDS_PERMISSION = "it needs permission for "
_UNDELIVERED = "the turn ended before it was delivered"
_NOT_ANSWERED = "The user was not there to answer. Their next message is the answer."
_NOT_PERMITTED = "Not run: the turn paused for the user's permission. If it goes on, call again."


def closing_records(
    turn: Sequence[r.Record],
    history: History,
    end: r.End,
    question: r.Question | None,
    *,
    attended: bool,
) -> tuple[list[r.Record], r.End]:
    """What goes before the end, and the end. `question` was open when the turn ended."""
    end.partial = streamed_text(turn)
    replies = sum(isinstance(x, r.Message) and x.role == "assistant" for x in turn)
    if edit := _unanswered_edit(turn, end):
        return edit, end
    if end.outcome == "failed":
        end.rounds = replies
        return [], end  # Its open calls are answered if it is retried.
    if question and not history.background:
        if question.kind == "question":
            return _waiting(turn, question.text, _NOT_ANSWERED)
        if not attended:
            return _waiting(turn, NEEDS_PERMISSION + question.text, _NOT_PERMITTED)
    if end.outcome == "done" and replies and history.waiting is not None:
        return [r.Waiting()], end
    return _answer_as_far_as_known(turn), end


def queued(events: Sequence[r.Record]) -> list[r.Queued]:
    """The messages that still wait for the end of a round."""
    gone = {event.queued for event in events if isinstance(event, r.Unqueued)}
    return [event for event in events if isinstance(event, r.Queued) and event.seq not in gone]


def undelivered(turn: Sequence[r.Record]) -> list[r.Record]:
    """They were written for a turn that went on, so the user decides what becomes of them."""
    return [
        record
        for message in queued(turn)
        for record in (
            r.Unqueued(message.seq),
            r.Aside(message.seq, message.text, _UNDELIVERED, key=message.key, mentions=True),
        )
    ]


def without_unanswered_edit(turn: list[r.Record]) -> list[r.Record]:
    """Once an edit is set aside, all that it would have dropped stands again."""
    start = next((record for record in turn if isinstance(record, r.Turn)), None)
    if not start or not any(type(x) is r.Aside and x.rewind and x.seq > start.seq for x in turn):
        return turn
    return [x for x in turn if not isinstance(x, r.Rewind | r.Message | r.Compaction | r.Delta)]


def _unanswered_edit(turn: Sequence[r.Record], end: r.End) -> list[r.Record]:
    """An edit takes effect only once the model has replied. Until then, its end sets it aside."""
    start = next((record for record in turn if isinstance(record, r.Turn)), None)
    messages = [record for record in turn if isinstance(record, r.Message)]
    if not (start and start.rewind and len(messages) == 1):
        return []
    end.partial, prompt, why = "", messages[0], end.detail.partition("\n")[0]
    aside = r.Aside(start.resends or prompt.seq, prompt.said, why, rewind=start.rewind)
    aside.key, aside.mentions = start.key, bool(prompt.seen)
    return [aside]


def _answer_as_far_as_known(turn: Sequence[r.Record]) -> list[r.Record]:
    begun = {record.call for record in turn if isinstance(record, r.Running)}
    if question := open_question(turn):
        begun.discard(question.call)
    answers = answer_open_calls(turn)
    for result in (
        x for answer in answers if isinstance(answer, r.Message) for x in answer.results
    ):
        result.text = result.text if result.id in begun else NOT_RUN
    return answers


def _waiting(turn: Sequence[r.Record], what: str, result: str) -> tuple[list[r.Record], r.End]:
    return [*answer_open_calls(turn, result), r.Waiting(what)], r.End("waiting", what)


def answer_open_calls(turn: Sequence[r.Record], text: str = INTERRUPTED) -> list[r.Record]:
    """Error results for the last reply's calls that have none."""
    answered: set[str] = set()
    for record in reversed(turn):
        if isinstance(record, r.Message):
            answered.update(result.id for result in record.results)
            if record.role == "assistant":
                unanswered = (call for call in record.calls if call.id not in answered)
                return [r.Message("user", [r.ToolResult(c.id, text, True)]) for c in unanswered]
    return []


def streamed_text(turn: Sequence[r.Record]) -> str:
    """What has arrived of the reply in flight."""
    pieces = []
    for record in reversed(turn):
        if isinstance(record, r.Message | r.Retry | r.Turn):
            break
        if isinstance(record, r.Delta) and not record.thinking:
            pieces.append(record.text)
    return "".join(reversed(pieces))


def recover_turn(turn: Sequence[r.Record]) -> list[r.Record]:
    """A dead process's turn, brought to its end. The same journal always gives the same records."""
    stored: list[r.Record] = [record for record in turn if isinstance(record, r.Stored)]
    if not stored or isinstance(stored[-1], r.End):
        return stored
    last = next((record for record in reversed(turn) if isinstance(record, r.Message)), None)
    if last and last.role == "assistant" and not last.calls:
        closing: list[r.Record] = [r.End("cut" if last.cut else "done", last.cut)]
    else:
        end = r.End("interrupted", DIED, streamed_text(turn))
        closing = [*(_unanswered_edit(turn, end) or _answer_as_far_as_known(turn)), end]
    closing[-1:-1] = [record for record in undelivered(turn) if isinstance(record, r.Aside)]
    for seq, record in enumerate(closing, turn[-1].seq + 1):
        record.seq = seq
    return stored + closing
