"""What a chat is sent. No I/O."""

from collections.abc import Sequence

from moorage_runtime import records as r
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.questions import ALWAYS, NO, SAVE, YES, labelled_choices
from moorage_runtime.surfaces import commands, labels
from moorage_runtime.surfaces.chat.app import Button, Outgoing
from moorage_versions.base.messages import inert

ANSWER = "/answer"  # What a question's buttons say, with its `seq`, so an old one answers nothing.
QUEUED = "A turn is running, so this comes after it. /stop ends the turn."
STEERED = "It gets this after its current step. /withdraw takes it back."
HELP = "Send a message, and the agent works on it.\n" + "\n".join(
    [
        "/new: start a new session",
        "/sessions: list the latest, to go on with one",
        "/stop: end the turn",
        *(f"{name}: {command.help}" for name, command in commands.COMMANDS.items()),
    ]
)
_MAX_DIFF = 3000
_MAX_CHOICES = 20


def message_for(event: r.Record) -> Outgoing | None:
    match event:
        case r.Message(role="assistant") if event.text.strip():
            return Outgoing(markdown=event.text)
        case r.Question():
            return _question(event)
        case r.Notice():
            return Outgoing(text=event.text)
        case r.Note() if labels.is_news(event):
            return Outgoing(text=event.title)
        case r.Aside():
            return Outgoing(
                text=f"Not sent: {labels.one_line(event.prompt, 200)}\n/resend sends it"
            )
        case r.Compaction():
            return Outgoing(text="compacted the earlier conversation")
        case r.End() if event.outcome != "done":
            advice = "\n/retry goes on" * (event.outcome in ("failed", "interrupted", "limit"))
            return Outgoing(event.partial, labels.end_line(event) + advice)
    return None


def result_of(outcome: commands.Outcome) -> Outgoing:
    text = outcome.whole_text or f"Taken back: {outcome.draft}" * bool(outcome.draft)
    return Outgoing(text=inert(text), code=_shortened("".join(x.diff for x in outcome.files)))


def listing(rows: Sequence[Row], current: str | None) -> Outgoing:
    lines = [
        f"{'▸' if row.id == current else '•'} {row.title}\n   {row.id} · {row.state}"
        for row in rows
    ]
    buttons = [Button(row.title or row.id, f"/sessions {row.id}") for row in rows]
    return Outgoing(text="\n".join(lines) or "There are no sessions yet.", buttons=buttons)


def _question(question: r.Question) -> Outgoing:
    answers = {"Allow": YES}
    answers |= {"Always allow": ALWAYS} if question.always else {}
    answers |= {"Save for this project": SAVE} if question.rule else {}
    answers |= {"Refuse": NO}
    if question.kind != "permission":
        choices = [*labelled_choices(question).items()][:_MAX_CHOICES]
        answers = {f"{label}. {choice}": label for label, choice in choices}
    buttons = [Button(label, f"{ANSWER} {question.seq} {said}") for label, said in answers.items()]
    text = inert("\n".join([labels.question_text(question), *labels.permission_terms(question)]))
    return Outgoing(text=text, code=_shortened(question.diff), buttons=buttons)


def _shortened(diff: str) -> str:
    return inert(diff[:_MAX_DIFF]) + "\n[The web page shows the rest.]" * (len(diff) > _MAX_DIFF)
