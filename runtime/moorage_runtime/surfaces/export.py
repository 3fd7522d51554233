"""A conversation as Markdown. No I/O."""

from collections.abc import Iterator

from moorage_runtime import records as r
from moorage_runtime.sessions.replay import replay
from moorage_runtime.sessions.session import Session
from moorage_runtime.surfaces import labels


def as_markdown(session: Session) -> str:
    calls = {call.id: call for message in session.history.messages for call in message.calls}
    parts = [f"# {session.history.title or session.id}"]
    parts += (part for event in replay(session)[0] for part in _parts(event, calls) if part.strip())
    return "\n\n".join(parts) + "\n"


def fenced(text: str, language: str = "") -> str:
    """In a fence that the text cannot close."""
    fence = "```"
    while fence in text:
        fence *= 2
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def _parts(event: r.Record, calls: dict[str, r.ToolUse]) -> Iterator[str]:
    match event:
        case r.Message(role="assistant") if event.text.strip():
            yield from ("## Agent", event.text)
        case r.Message() if event.is_prompt and event.said:
            yield from ("## You", event.said)
        case r.Message():
            for result in event.results:
                call = calls.get(result.id)
                head = f"● {call.name} {labels.call_subject(call)}\n" if call else ""
                yield fenced(head + (result.diff or result.text), "diff" * bool(result.diff))
        case r.Aside():
            yield from ("## Not sent", event.prompt, fenced("\n".join(labels.aside_facts(event))))
        case r.Note():
            yield fenced(f"{labels.note_title(event)}\n{event.text}")
        case r.End() if event.outcome != "done":
            yield from (event.partial, fenced(labels.end_line(event)))
