"""Chat completions, as OpenAI serves them, and most other vendors and local servers."""

import json
from collections.abc import Iterator
from typing import Any

from moorage_runtime import records as r
from moorage_runtime.models import quirks
from moorage_runtime.models.api import (
    Request,
    as_extra,
    extra_of,
    is_object,
    joined,
    sendable_arguments,
)
from moorage_runtime.models.faults import classify_error

_REASONING_FIELDS = "reasoning_content", "reasoning"
_IN_CONTENT = "content"  # Mistral's reasoning is a part of the content.
_CALL_EXTRAS = "extra_content", "provider_specific_fields", "thought_signature"
# What Google documents for a call that Gemini did not make.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}


def path(base_path: str) -> str:
    return (base_path or "/v1") + "/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {"model": request.model.name, "stream": True}
    if quirks.NO_STREAM_OPTIONS not in request.quirks:
        fields["stream_options"] = {"include_usage": True}
    if request.max_tokens:
        newer = quirks.COMPLETION_TOKENS in request.quirks
        fields["max_completion_tokens" if newer else "max_tokens"] = request.max_tokens
    if tools := request.prefix.tools:
        fields["tools"] = [{"type": "function", "function": tool} for tool in tools]
    fields["messages"] = [
        {"role": "system", "content": request.prefix.system},
        *(entry for message in request.messages for entry in _entries(message, request.quirks)),
    ]
    return fields


def _entries(message: r.Message, known: quirks.Quirks) -> list[dict[str, Any]]:
    if results := message.results:
        return [{"role": "tool", "tool_call_id": x.id, "content": x.text} for x in results]
    entry: dict[str, Any] = {"role": message.role, "content": message.text}
    for block in message.blocks:
        if isinstance(block, r.Thinking):
            entry |= _reasoning(block, message.text) | extra_of(block)
    if known.applies(quirks.EMPTY_REASONING, message):
        entry.setdefault("reasoning_content", " ")  # Kimi takes an empty one for none.
    if calls := message.calls:
        entry["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": sendable_arguments(call)},
                **extra_of(call),
            }
            for call in calls
        ]
        if known.applies(quirks.UNSIGNED_CALLS, message) and not calls[0].extra:
            entry["tool_calls"][0] |= _UNSIGNED
    return [entry]


def _reasoning(block: r.Thinking, text: str) -> dict[str, Any]:
    if block.field == _IN_CONTENT:
        thinking = {"type": "thinking", "thinking": [{"type": "text", "text": block.text}]}
        return {"content": [thinking, *[{"type": "text", "text": text}] * bool(text)]}
    return {block.field: block.text} if block.field in _REASONING_FIELDS else {}


class _Call:
    def __init__(self) -> None:
        self.id = self.name = ""
        self.arguments: list[str] = []
        self.extra: dict[str, Any] = {}

    def is_followed_by(self, piece: dict[str, Any]) -> bool:
        """Whether the piece begins another call. Some servers give no index, or no id, or
        neither, and some repeat the name in every piece."""
        function = piece.get("function") or {}
        if piece.get("id") and self.id and piece["id"] != self.id:
            return True
        if not (function.get("name") and self.name):
            return False
        if function["name"] != self.name:
            return True
        is_unmarked = piece.get("index") is None and not piece.get("id")
        begins = is_unmarked or str(function.get("arguments") or "").startswith("{")
        return begins and is_object(joined(self.arguments))


class Reader:
    def __init__(self) -> None:
        self.usage = r.Usage()
        self.stop: str | None = None
        self.ended = False  # Only `[DONE]` ends this API's stream.
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._field = ""
        self._details = _Details()
        self._extra: dict[str, Any] = {}
        self._refused = False
        self._calls: list[_Call] = []
        self._by_index: dict[object, _Call] = {}
        self._by_id: dict[object, _Call] = {}

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]:
        if usage := event.get("usage") or (event.get("x_groq") or {}).get("usage"):
            self.usage = _usage(usage)
        for choice in (event.get("choices") or [])[:1]:
            if choice.get("error"):
                raise classify_error(choice["error"], None)
            self.usage = _usage(choice["usage"]) if choice.get("usage") else self.usage  # Kimi
            delta = choice.get("delta") or {}
            yield from self._add_reasoning(delta)
            yield from self._add_content(delta.get("content") or delta.get("refusal") or "")
            for piece in delta.get("tool_calls") or []:
                self._add_to_call(piece)
            self._refused |= bool(delta.get("refusal"))
            if reason := choice.get("finish_reason"):
                self.stop = "refusal" if self._refused else reason

    def _add_reasoning(self, delta: dict[str, Any]) -> Iterator[r.Delta]:
        if field := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
            yield self._think(field, delta[field])
        elif delta.get("reasoning_content") == "":  # DeepSeek wants even this back.
            self._field = self._field or "reasoning_content"
        for piece in delta.get("reasoning_details") or []:
            self._details.add(piece)
        if delta.get("extra_content"):
            self._extra["extra_content"] = delta["extra_content"]

    def _think(self, field: str, text: str) -> r.Delta:
        self._field = field
        self._reasoning.append(text)
        return r.Delta(text, thinking=True)

    def _add_content(self, content: str | list[dict[str, Any]]) -> Iterator[r.Delta]:
        for part in [{"text": content}] if isinstance(content, str) else content:
            if thinking := part.get("thinking"):
                pieces = [{"text": thinking}] if isinstance(thinking, str) else thinking
                yield self._think(_IN_CONTENT, "".join(x.get("text") or "" for x in pieces))
            elif text := part.get("text"):
                self._text.append(text)
                yield r.Delta(text)

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        index, function = piece.get("index"), piece.get("function") or {}
        call = self._by_id.get(piece.get("id")) if index is None else None
        call = call or self._by_index.get(index)
        if call is None or call.is_followed_by(piece):
            self._calls.append(call := _Call())
        self._by_index[index] = call
        if piece.get("id"):
            call.id, self._by_id[piece["id"]] = piece["id"], call
        call.name = function.get("name") or call.name
        arguments = function.get("arguments") or ""
        call.arguments.append(arguments if isinstance(arguments, str) else json.dumps(arguments))
        call.extra |= {key: piece[key] for key in _CALL_EXTRAS if piece.get(key)}

    def blocks(self) -> list[r.Block]:
        blocks: list[r.Block] = []
        details = self._details.whole()
        extra = self._extra | ({"reasoning_details": details} if details else {})
        if self._field or extra:
            bound = any(str(x.get("format")).startswith("anthropic") for x in details)
            text = joined(self._reasoning)
            blocks.append(r.Thinking(text, field=self._field, extra=as_extra(extra), bound=bound))
        if self._text:
            blocks.append(r.Text(joined(self._text)))
        for call in self._calls:
            names = joined([call.id]), joined([call.name])
            blocks.append(r.ToolUse(*names, joined(call.arguments), as_extra(call.extra)))
        return blocks


class _Details:
    """OpenRouter's `reasoning_details`. A signature covers a whole entry, not its pieces."""

    _GROWING = "text", "summary"

    def __init__(self) -> None:
        self._entries: list[dict[str, Any]] = []

    def add(self, piece: dict[str, Any]) -> None:
        last = self._entries[-1] if self._entries else None
        is_new = not last or any(last.get(key) != piece.get(key) for key in ("type", "index"))
        if not last or is_new or piece.get("data") or (last.get("signature") and piece.get("text")):
            self._entries.append(last := {})
        for key, value in piece.items():
            if key in self._GROWING:
                last.setdefault(key, []).append(value or "")
            elif value or key not in last:
                last[key] = value

    def whole(self) -> list[dict[str, Any]]:
        return [
            {key: joined(value) if key in self._GROWING else value for key, value in entry.items()}
            for entry in self._entries
        ]


def _usage(usage: dict[str, Any]) -> r.Usage:
    details = usage.get("prompt_tokens_details") or {}
    cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")  # DeepSeek, Kimi
    written = details.get("cache_write_tokens") or usage.get("cache_creation_input_tokens")
    return r.Usage(
        int(usage.get("prompt_tokens") or 0),
        int(details.get("cached_tokens") or cached or 0),
        int(written or 0),
        int(usage.get("completion_tokens") or 0),
    )


reader = Reader
