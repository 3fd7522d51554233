"""Our events as the editor's updates, and its prompts as our text. No I/O."""

import base64
import contextlib
from collections.abc import Iterator
from typing import Any, Literal

from acp import schema

from moorage_runtime import records as r
from moorage_runtime.sessions.questions import ALWAYS, NO, YES
from moorage_runtime.surfaces import labels
from moorage_runtime.surfaces.export import fenced

StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "refusal", "cancelled"]

_STOP_REASONS: dict[str, StopReason] = {
    "cut": "max_tokens",
    "limit": "max_turn_requests",
    "interrupted": "cancelled",
    "waiting": "cancelled",
}
_KINDS: dict[str, Literal["read", "edit", "search", "execute"]] = {
    "read": "read",
    "write": "edit",
    "edit": "edit",
    "search": "search",
    "shell": "execute",
    "start_job": "execute",
}


def stop_reason(end: r.End) -> StopReason:
    if end.outcome == "cut" and end.detail in (r.FILTERED, r.REFUSED):
        return "refusal"
    return _STOP_REASONS.get(end.outcome, "end_turn")


def options_for(question: r.Question) -> list[schema.PermissionOption]:
    always = f"Always allow {question.always}".strip()
    return [
        schema.PermissionOption(option_id=YES, name="Allow", kind="allow_once"),
        *[schema.PermissionOption(option_id=ALWAYS, name=always, kind="allow_always")]
        * bool(question.always),
        schema.PermissionOption(option_id=NO, name="Refuse", kind="reject_once"),
    ]


class Translator:
    def __init__(self) -> None:
        self.own_prompt: str | None = None  # The editor shows that itself.
        self._streamed = False

    def updates(self, event: r.Record) -> Iterator[Any]:
        match event:
            case r.Delta():
                self._streamed |= not event.thinking
                kind = schema.AgentThoughtChunk if event.thinking else schema.AgentMessageChunk
                yield kind(content=as_text(event.text))
            case r.Message(role="assistant"):
                if event.text and not self._streamed:
                    yield schema.AgentMessageChunk(content=as_text(event.text))
                self._streamed = False
                for call in event.calls:
                    yield schema.ToolCallStart(
                        tool_call_id=call.id,
                        title=labels.call_line(call),
                        kind=_KINDS.get(call.name, "other"),
                        status="pending",
                    )
            case r.Message():
                if event.said and event.said != self.own_prompt:
                    yield schema.UserMessageChunk(content=as_text(event.said))
                for result in event.results:
                    yield schema.ToolCallProgress(
                        tool_call_id=result.id,
                        status="failed" if result.error else "completed",
                        content=as_content(result.text, result.diff),
                    )
            case r.Started():
                yield schema.ToolCallProgress(tool_call_id=event.call, status="in_progress")
            case r.Output() if event.call and event.text:
                yield schema.ToolCallProgress(
                    tool_call_id=event.call, content=as_content(event.text)
                )
            case r.Note() if labels.is_news(event):
                yield said(f"[{event.title}]")
            case r.Aside():
                yield said(
                    f"[Not sent, until you say /resend: {labels.one_line(event.prompt, 200)}]"
                )
            case r.Question(kind="question"):
                yield schema.AgentMessageChunk(
                    content=as_text(f"\n\n{labels.question_text(event)}")
                )
            case r.Retry() | r.Notice():
                text = event.text if isinstance(event, r.Notice) else labels.retry_line(event)
                yield said(f"[{text}]")
            case r.End():
                self._streamed = False


def said(text: str) -> schema.AgentMessageChunk:
    """By Moorage, and not by the model."""
    return schema.AgentMessageChunk(content=as_text(f"\n\n{text}\n\n"))


def as_text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def as_content(text: str, diff: str = "") -> list[Any]:
    """Editors render Markdown."""
    block = as_text(fenced(diff or text, "diff" * bool(diff)))
    return [schema.ContentToolCallContent(content=block)] if diff or text else []


def prompt_text(blocks: list[Any]) -> tuple[str, list[str]]:
    """Also gives the marks that stand in it for what is not text."""
    parts, marks = [], []
    for block in blocks:
        if (text := _text_of(block)) is None:
            name = getattr(getattr(block, "resource", block), "uri", None) or f"The {block.type}"
            marks.append(text := f"[{name} is not text, and is left out.]")
        parts.append(text)
    return r.storable("\n\n".join(filter(None, parts))), marks


def _text_of(block: object) -> str | None:
    match block:
        case schema.TextContentBlock():
            return block.text
        case schema.ResourceContentBlock():
            return block.uri
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as file):
            return f"{file.uri}:\n{file.text}"
        case schema.EmbeddedResourceContentBlock(resource=schema.BlobResourceContents() as blob):
            with contextlib.suppress(ValueError):
                text = base64.b64decode(blob.blob).decode("utf-8-sig")
                return None if "\0" in text else f"{blob.uri}:\n{text}"
    return None
