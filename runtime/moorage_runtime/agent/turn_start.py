"""The records with which a turn begins. The caller holds the conversation's lock."""

from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.setup import Setup
from moorage_runtime.agent.user_message import Compose
from moorage_runtime.agent.version import VersionKeeper
from moorage_runtime.models import selection
from moorage_runtime.sessions import asides, pinning, turn_end
from moorage_runtime.sessions.history import History, title_of
from moorage_runtime.sessions.session import Session
from moorage_versions.base.messages import Failure, WrongCall

MAX_PROMPT = 4 << 20


class Start(NamedTuple):
    """What one kind of turn begins with. `record` adds what all kinds share."""

    model: r.Model
    before: Sequence[r.Record] = ()  # Rewinds, and what remains of a failed turn.
    messages: Sequence[r.Record] = ()
    title: str = ""
    continues: bool = False
    resends: int | None = None
    rewind: int = 0


def check_prompt(text: str) -> None:
    if not text.strip():
        raise WrongCall("the prompt is empty")
    if len(text) > MAX_PROMPT:
        raise WrongCall("the prompt is longer than 4 million characters")


def seq_with_key(session: Session, key: str | None) -> int | None:
    """Of the turn or the message that this request made when it was sent before."""
    for record in session.saved + session.pending if key else []:
        keys = record.key if isinstance(record, r.Turn | r.Queued | r.Message | r.Aside) else None
        if keys and f" {key} " in f" {keys} ":
            return record.seq
    return None


def for_prompt(
    session: Session, setup: Setup, compose: Compose, text: str, replace: int | None, mentions: bool
) -> Start:
    """With `replace`, that prompt and all after it are dropped."""
    rewind = 0
    if replace is not None:
        if not any(x.seq == replace and x.is_prompt for x in session.history.messages):
            raise WrongCall(f"no prompt of this session has the seq {replace}")
        rewind = session.history.start_of_turn(replace)
    model = setup.model()
    before = _set_failed_turn_aside(session, rewind)
    messages = compose(text, _history_after(before, session), mentions=mentions)
    return Start(model, before, messages, title_of(text), rewind=rewind)


def for_command(session: Session, setup: Setup) -> Start:
    model = setup.model()
    return Start(model, _set_failed_turn_aside(session))


def for_retry(session: Session, setup: Setup, compose: Compose) -> Start:
    history = session.history
    context, unsent = history.context(), history.open_asides
    last_prompt = max((x.seq for x in history.messages if x.is_prompt), default=0)
    # An edit that got no reply; or a failed turn, after the /compact that it called for.
    for aside in reversed(unsent):
        if aside.seq > last_prompt and (aside.rewind or (aside.model and not session.failure)):
            return for_resend(session, setup, compose, aside.id)
    if not context or context[-1].role != "user":
        advice = ["take up what was set aside:  /resend"] * bool(unsent)
        raise Failure("there is nothing to retry: the last turn got its reply", *advice)
    messages = [*turn_end.answer_open_calls(session.pending), *compose("", history, mentions=False)]
    return Start(setup.model(retrying=True), messages=messages, continues=True)


def for_resend(session: Session, setup: Setup, compose: Compose, wanted: int | None) -> Start:
    found = [x for x in session.history.open_asides if wanted in (None, x.id)]
    if not found:
        raise Failure(
            "nothing is set aside", *["go on with the failed turn:  /retry"] * bool(session.failure)
        )
    aside, model = found[-1], setup.model()
    before, history = _set_failed_turn_aside(session, aside.rewind), session.history
    if selection.is_same_model(history.model, model) and history.model:
        model = history.model
    text, then = aside.prompt or "Go on.", _history_after(before, session)
    messages = compose(text, then, mentions=aside.mentions, resending=aside.id)
    messages += asides.rounds_to_resend(aside, history, model)
    return Start(model, before, messages, title_of(text), resends=aside.id, rewind=aside.rewind)


def for_compaction(session: Session, setup: Setup) -> Start:
    """A failed turn's rounds may be what fills the context, so they are summarised too."""
    if not any(message.role == "assistant" for message in session.history.uncompacted()[1]):
        raise Failure("there is nothing to compact yet")
    model = setup.model(retrying=True)
    if session.failure and session.failure.rounds:
        return Start(model, messages=turn_end.answer_open_calls(session.pending), continues=True)
    return Start(model, _set_failed_turn_aside(session), continues=True)


def record(
    start: Start,
    recorder: Recorder,
    setup: Setup,
    version: VersionKeeper,
    *,
    background: r.Background | None,
    key: str | None,
) -> int:
    """Flush the turn's first records to the journal, and give its `seq`."""
    session, model = recorder.session, start.model
    # Before anything is saved: if it cannot be read, no empty session is left behind.
    prefix = [] if session.history.prefix else [setup.todays_prefix()]
    records = [*start.before]
    if start.title and not session.history.title and session.exists:
        records.append(r.Title(start.title))
    elif start.title and not session.history.title:
        recorder.save_outside_turn(r.Title(start.title))
    version.before_turn()
    turn = msgspec.structs.replace(
        pinning.turn_record(),
        key=key,
        continues=start.continues,
        resends=start.resends,
        rewind=start.rewind,
    )
    records += filter(None, [turn, background])
    records += [] if setup.servers.configured else prefix
    # Older versions go by the last record in the file, where a failed turn's comes late.
    named = [session.history.model, *[x for x in session.pending if isinstance(x, r.Model)][-1:]]
    if not all(selection.is_same_model(other, model) for other in named):
        if named[0] and not selection.is_same_model(named[0], model):
            recorder.notify(f"going on with {model.name} at {model.base_url} costs one cache miss")
        records.append(r.Model(model.name, model.api, model.base_url))
    recorder.emit(*records, *start.messages)
    if background:
        # The journal must exist before it can own a pin. Our lease covers the gap.
        pinning.hold_for_agent(session.profile, session.id)
    elif start.before:
        pinning.release(session.profile, session.profile.journal(session.id))
    return session.history.turn.seq if session.history.turn else 0


def _set_failed_turn_aside(session: Session, rewind: int = 0) -> list[r.Record]:
    """`rewind` is that of an edit which follows."""
    rewinds = [r.Rewind(rewind)] if rewind else []
    if not session.failure:
        return [*rewinds]
    has_replied = session.failure.rounds > 0
    remains = asides.set_aside(session.pending, session.history)
    turn = session.lift_turn()
    if has_replied and (edits := [x.rewind for x in turn if isinstance(x, r.Turn) and x.rewind]):
        session.save_outside_turn(r.Rewind(edits[0]))  # That edit has taken effect.
    # Clients have shown the failed turn. What was saved after it, such as an undo, still counts.
    has_later = session.saved[-1].seq > turn[0].seq
    return [*[r.Rewind(turn[0].seq)] * (not has_later), *rewinds, *remains]


def _history_after(records: Sequence[r.Record], session: Session) -> History:
    stamped = (msgspec.structs.replace(x, seq=n) for n, x in enumerate(records, session.seq + 1))
    return History([*session.saved, *stamped]) if records else session.history
