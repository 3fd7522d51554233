"""Set a failed turn aside, take it up again, and tell the model what it has missed. No I/O."""

import copy
from collections.abc import Sequence

from moorage_runtime import records as r
from moorage_runtime.sessions import turn_end
from moorage_runtime.sessions.history import History, for_another_model, without_bound_reasoning

_MAX_NAMED = 30
_OUTLAST_THEIR_TURN = r.Aside, r.Change, r.Note


def set_aside(turn: Sequence[r.Record], history: History) -> list[r.Record]:
    """What remains of a failed turn. None of it is sent, since it may have caused the failure."""
    kept = [record for record in turn if isinstance(record, _OUTLAST_THEIR_TURN)]
    # Changes that were undone meanwhile would stand again with a new `seq`.
    remains: list[r.Record] = [copy.copy(x) for x in kept if not history.is_undone(x)]
    if any(type(x) is r.Permitted and x.seq == history.permitted.seq for x in turn):
        remains.append(copy.copy(history.permitted))  # 0.2.0 saved choices with the turn.
    messages = [record for record in turn if isinstance(record, r.Message)]
    if not (messages and history.end):
        return remains
    closing = [x for x in turn_end.answer_open_calls(turn) if isinstance(x, r.Message)]
    prompt = messages.pop(0).said if messages[0].is_prompt else ""
    changed = [x.path for x in remains if isinstance(x, r.Change) and x.turn == history.task]
    aside = r.Aside(
        history.end.seq,
        prompt,
        history.end.detail.partition("\n")[0],
        list(dict.fromkeys(changed)),
        [r.as_fields(message) for message in messages + closing],
        history.model.seq if history.model else 0,
    )
    return [aside, *remains]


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
            case r.Note():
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
