"""Chat completions, as OpenAI, llama.cpp, Ollama and vLLM serve them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any
from urllib.parse import urlsplit

from moorage_runtime import records as r
from moorage_runtime.models.api import joined, sendable_arguments
from moorage_runtime.models.selection import VENDORS

_REASONING_FIELDS = "reasoning_content", "reasoning"


def url(base_url: str) -> str:
    return base_url + ("" if urlsplit(base_url).path else "/v1") + "/chat/completions"


def headers(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


def body(
    model: r.Model, prefix: r.Prefix, messages: Sequence[r.Message], max_tokens: int | None
) -> dict[str, Any]:
    request = {"model": model.name, "stream": True, "stream_options": {"include_usage": True}}
    if max_tokens:
        # OpenAI's newer models take only the new name, and most other servers only the old.
        newer = model.base_url == VENDORS["openai"]
        request["max_completion_tokens" if newer else "max_tokens"] = max_tokens
    if prefix.tools:
        request["tools"] = [{"type": "function", "function": tool} for tool in prefix.tools]
    request["messages"] = [
        {"role": "system", "content": prefix.system},
        *(entry for message in messages for entry in _entries(message)),
    ]
    return request


def _entries(message: r.Message) -> list[dict[str, Any]]:
    if results := message.results:
        return [{"role": "tool", "tool_call_id": x.id, "content": x.text} for x in results]
    entry: dict[str, Any] = {"role": message.role, "content": message.text}
    for block in message.blocks:
        if isinstance(block, r.Thinking) and block.field in _REASONING_FIELDS:
            entry[block.field] = block.text
    if calls := message.calls:
        entry["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": sendable_arguments(call)},
            }
            for call in calls
        ]
    return [entry]


class Reader:
    def __init__(self) -> None:
        self.usage = r.Usage()
        self.stop: str | None = None
        self.ended = False  # Only `[DONE]` ends this API's stream.
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._field = ""
        self._calls: list[defaultdict[str, list[str]]] = []
        self._by_index: dict[object, defaultdict[str, list[str]]] = {}

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]:
        if usage := event.get("usage"):
            self.usage = r.Usage(
                input=int(usage.get("prompt_tokens") or 0),
                cached=int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0),
                output=int(usage.get("completion_tokens") or 0),
            )
        for choice in (event.get("choices") or [])[:1]:
            self.stop = choice.get("finish_reason") or self.stop
            delta = choice.get("delta") or {}
            if field := next((name for name in _REASONING_FIELDS if delta.get(name)), None):
                self._field = field
                self._reasoning.append(delta[field])
                yield r.Delta(delta[field], thinking=True)
            if text := delta.get("content") or delta.get("refusal"):
                self._text.append(text)
                yield r.Delta(text)
            for piece in delta.get("tool_calls") or []:
                self._add_to_call(piece)

    def _add_to_call(self, piece: dict[str, Any]) -> None:
        call = self._by_index.get(piece.get("index"))
        # Some servers give every call the same index, or none, and differ only in the id.
        if call is None or (piece.get("id") and call["id"] and call["id"] != [piece["id"]]):
            call = self._by_index[piece.get("index")] = defaultdict(list)
            self._calls.append(call)
        function = piece.get("function") or {}
        if piece.get("id"):
            call["id"] = [piece["id"]]
        if function.get("name"):
            call["name"] = [function["name"]]
        call["arguments"].append(function.get("arguments") or "")

    def blocks(self) -> list[r.Block]:
        blocks: list[r.Block] = []
        if self._reasoning:
            blocks.append(r.Thinking(joined(self._reasoning), field=self._field))
        if self._text:
            blocks.append(r.Text(joined(self._text)))
        for call in self._calls:
            blocks.append(r.ToolUse(*(joined(call[key]) for key in ("id", "name", "arguments"))))
        return blocks


reader = Reader
