"""Set a failed turn aside, take it up again, and tell the model what it has missed. No I/O."""

from collections.abc import Sequence

from msgspec.structs import replace

from moorage_runtime import records as r
from moorage_runtime.sessions import turn_end
from moorage_runtime.sessions.history import History, for_another_model, without_bound_reasoning

_MAX_NAMED = 30


def set_aside(turn: Sequence[r.Record], history: History) -> list[r.Record]:
    """What remains of a failed turn. None of it is sent, since it may have caused the failure."""
    starts = [record for record in turn if isinstance(record, r.Turn)]
    began = starts[0].seq if starts else 0
    earlier = _remains([x for x in turn if x.seq < began], history)
    later = _remains([x for x in turn if x.seq > began], history)
    messages = [record for record in turn if isinstance(record, r.Message)]
    if not (messages and history.end):
        return earlier + later
    keys = [x.key for x in (*starts, *messages) if isinstance(x, r.Turn | r.Message) and x.key]
    closing = [x for x in turn_end.answer_open_calls(turn) if isinstance(x, r.Message)]
    prompt = messages.pop(0) if messages[0].is_prompt else r.Message("user")
    changed = [x.path for x in later if isinstance(x, r.Change) and x.turn == history.task]
    aside = r.Aside(
        (starts[0].resends if starts else None) or history.end.seq,
        prompt.said,
        history.end.detail.partition("\n")[0],
        list(dict.fromkeys(changed)),
        [r.as_fields(message) for message in messages + closing],
        history.model.seq if history.model else 0,
        key=" ".join(keys) or None,
        mentions=bool(prompt.seen),
    )
    return [*earlier, aside, *later]


def _remains(records: Sequence[r.Record], history: History) -> list[r.Record]:
    """Copies, which get a new `seq`. So each must say what holds by now."""
    remains: list[r.Record] = []
    for record in records:
        match record:
            case r.Change() if not history.is_undone(record):
                remains.append(replace(record, path=history.after_moves(record.path, record)))
            # Only 0.2.0 saved a choice with its turn.
            case r.Permitted() if record.seq == history.permitted.seq:
                remains.append(replace(history.permitted))
            case r.Aside() | r.Job() | r.Note(user_only=False):
                remains.append(replace(record))
    return remains


def rounds_to_resend(aside: r.Aside, history: History, model: r.Model) -> list[r.Message]:
    messages = r.messages_of(aside)
    taken = {call.id for message in history.messages for call in message.calls}
    if any(call.id in taken for message in messages for call in message.calls):
        return []  # Some servers count their ids from zero, and none takes one twice.
    is_same = history.model is not None and history.model.seq == aside.model and model.seq
    messages = [without_bound_reasoning(x) if is_same else for_another_model(x) for x in messages]
    if messages and messages[-1].role == "assistant":
        messages.pop()
    return messages


def notes(history: History, *, new_prompt: bool, resending: int | None = None) -> list[r.Text]:
    """What has happened since the last prompt, and is in no message."""
    prompts = (x.seq for x in reversed(history.transcript) if type(x) is r.Message and x.is_prompt)
    since, told = next(prompts, 0), []
    for record in (x for x in history.transcript if x.seq > since):
        match record:
            case r.Note(user_only=False):
                told.append(f"{record.title}\n{record.text}".strip())
            case r.Aside() if record.changed and record.id != resending:
                named = ", ".join(record.changed[:_MAX_NAMED])
                more = " and more" * (len(record.changed) > _MAX_NAMED)
                told.append(f"A turn that failed, and is not shown, changed {named}{more}.")
            case r.End() if record.partial and new_prompt and record is history.end:
                told.append(f"Your last reply was stopped. The user saw this:\n{record.partial}")
    return [as_note(text) for text in told]


def as_note(text: str) -> r.Text:
    return r.Text(f"\n\n[Moorage: {text}]", note=True)
