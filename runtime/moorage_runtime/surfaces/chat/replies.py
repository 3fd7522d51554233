"""What a chat is sent. No I/O."""

from collections.abc import Sequence

from moorage_runtime import records as r
from moorage_runtime.agent.turn import ALWAYS, NO, YES
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.surfaces import labels as wording
from moorage_runtime.surfaces.chat.app import Button, Outgoing
from moorage_versions.base.messages import inert

ANSWER = "/answer"  # What a question's buttons say, with its `seq`, so an old one answers nothing.
IN_ORDER = {"/new", "/sessions", "/retry", "/compact", "/refresh"}  # They wait as prompts do.
QUEUED = "A turn is running, so this comes after it. /stop ends the turn."
HELP = """\
Send a message, and the agent works on it.
/new starts a new session
/sessions lists the latest, to go on with one
/stop ends the turn
/retry goes on after a failure"""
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
        case r.Compaction():
            return Outgoing(text="compacted the earlier conversation")
        case r.End() if event.outcome != "done":
            advice = "\n/retry goes on" * (event.outcome in ("failed", "interrupted", "limit"))
            return Outgoing(event.partial, wording.ending(event) + advice)
    return None


def listing(rows: Sequence[Row], current: str | None) -> Outgoing:
    lines = [
        f"{'▸' if row.id == current else '•'} {row.title}\n   {row.id} · {row.state}"
        for row in rows
    ]
    buttons = [Button(row.title or row.id, f"/sessions {row.id}") for row in rows]
    return Outgoing(text="\n".join(lines) or "There are no sessions yet.", buttons=buttons)


def _question(question: r.Question) -> Outgoing:
    answers = {"Allow": YES, "Always allow": ALWAYS, "Refuse": NO}
    if question.kind != "permission":
        numbered = enumerate(question.choices[:_MAX_CHOICES], 1)
        answers = {f"{number}. {choice}": str(number) for number, choice in numbered}
    buttons = [Button(label, f"{ANSWER} {question.seq} {said}") for label, said in answers.items()]
    cut = "\n[The web page shows the rest.]" * (len(question.diff) > _MAX_DIFF)
    text = inert(wording.asking(question))
    return Outgoing(text=text, code=inert(question.diff[:_MAX_DIFF]) + cut, buttons=buttons)
