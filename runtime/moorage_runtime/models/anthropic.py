"""Anthropic's messages API."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import msgspec

from moorage_runtime import records as r
from moorage_runtime.models.api import Request, joined, sendable_arguments

_DEFAULT_MAX_TOKENS = 32_000
_CACHE = {"type": "ephemeral"}
_PIECES = "text", "thinking", "signature", "partial_json", "data", "id", "name"


def path(base_path: str) -> str:
    return base_path.removesuffix("/v1") + "/v1/messages"


def headers(key: str | None) -> dict[str, str]:
    return {"anthropic-version": "2023-06-01"} | ({"x-api-key": key} if key else {})


def body(request: Request) -> dict[str, Any]:
    prefix = request.prefix
    fields = {
        "model": request.model.name,
        "stream": True,
        "max_tokens": request.max_tokens or _DEFAULT_MAX_TOKENS,
        # The server moves this marker to the last block, so no message changes once it is sent.
        "cache_control": _CACHE,
        "system": [{"type": "text", "text": prefix.system, "cache_control": _CACHE}],
    }
    if prefix.tools:
        fields["tools"] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in prefix.tools
        ]
    fields["messages"] = [
        {"role": message.role, "content": [part for part in map(_part, message.blocks) if part]}
        for message in request.messages
    ]
    return fields


def _part(block: r.Block) -> dict[str, Any] | None:
    match block:
        case r.Text() if block.text.strip():
            return {"type": "text", "text": block.text}
        case r.Thinking() if block.redacted:
            return {"type": "redacted_thinking", "data": block.redacted}
        case r.Thinking():
            return {"type": "thinking", "thinking": block.text, "signature": block.signature}
        case r.ToolUse():
            arguments = msgspec.Raw(sendable_arguments(block))
            return {"type": "tool_use", "id": _id(block), "name": block.name, "input": arguments}
        case r.ToolResult():
            return {
                "type": "tool_result",
                "tool_use_id": _id(block),
                "content": block.text,
                "is_error": block.error,
            }
    return None


def _id(block: r.ToolUse | r.ToolResult) -> str:
    """Other servers' ids may hold characters that this API refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", block.id)


class Reader:
    def __init__(self) -> None:
        self.usage = r.Usage()
        self.stop: str | None = None
        self.ended = False
        self._counts: defaultdict[str, int] = defaultdict(int)
        self._starts: dict[int, dict[str, Any]] = {}
        self._pieces: defaultdict[tuple[int, str], list[str]] = defaultdict(list)

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]:
        match event.get("type"):
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._starts[event["index"]] = event["content_block"]
                yield from self._add(event["index"], event["content_block"])
            case "content_block_delta":
                yield from self._add(event["index"], event["delta"])
            case "message_delta":
                self.stop = event["delta"].get("stop_reason") or self.stop
                self._count(event.get("usage"))
            case "message_stop":
                self.ended = True

    def _add(self, index: int, fields: dict[str, Any]) -> Iterator[r.Delta]:
        for key in _PIECES:
            if piece := fields.get(key):
                self._pieces[index, key].append(piece)
                if key in ("text", "thinking"):
                    yield r.Delta(piece, thinking=key == "thinking")

    def _count(self, usage: dict[str, Any] | None) -> None:
        """The counts are running totals, and `input_tokens` leaves out what touched the cache."""
        counts = self._counts
        counts.update((key, n) for key, n in (usage or {}).items() if isinstance(n, int))
        cached, written = counts["cache_read_input_tokens"], counts["cache_creation_input_tokens"]
        whole = counts["input_tokens"] + cached + written
        self.usage = r.Usage(whole, cached, written, counts["output_tokens"])

    def blocks(self) -> list[r.Block]:
        blocks: list[r.Block] = []
        for index, start in self._starts.items():
            got = {key: joined(self._pieces[index, key]) for key in _PIECES}
            match start["type"]:
                case "text":
                    blocks.append(r.Text(got["text"]))
                case "thinking" | "redacted_thinking":
                    blocks.append(r.Thinking(got["thinking"], got["signature"], got["data"]))
                case "tool_use":
                    whole = msgspec.json.encode(start.get("input") or {}).decode()
                    blocks.append(r.ToolUse(got["id"], got["name"], got["partial_json"] or whole))
        return blocks


reader = Reader
