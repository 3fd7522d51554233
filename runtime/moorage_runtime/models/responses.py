"""OpenAI's Responses API, with nothing kept on the server.

Each request holds the whole history, so a reply's items go back as they came, reasoning included.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from moorage_runtime import records as r
from moorage_runtime.models import openai, quirks
from moorage_runtime.models.api import Request, as_extra, extra_of, joined, sendable_arguments
from moorage_runtime.models.faults import classify_error

_LONGEST_ID = 64
_PARTS = "content", "summary"
_CALL = "call_id", "name", "arguments"
_OURS = "type", "role", "content", *_CALL  # A block has fields for these.

headers = openai.headers


def path(base_path: str) -> str:
    return (base_path or "/v1") + "/responses"


def body(request: Request) -> dict[str, Any]:
    fields: dict[str, Any] = {"model": request.model.name, "stream": True, "store": False}
    if quirks.NO_ENCRYPTED_REASONING not in request.quirks:
        fields["include"] = ["reasoning.encrypted_content"]
    if request.max_tokens:
        fields["max_output_tokens"] = request.max_tokens
    fields["instructions"] = request.prefix.system
    if request.prefix.tools:
        fields["tools"] = [
            {
                "type": "function",
                "name": tool.name,
                "description": tool.description,
                "parameters": tool.parameters,
                "strict": False,  # Else no argument may be left out.
            }
            for tool in request.prefix.tools
        ]
    items = (_item(x.role, block) for x in request.messages for block in x.blocks)
    fields["input"] = [item for item in items if item]
    return fields


def _item(role: str, block: r.Block) -> dict[str, Any]:
    match block:
        case r.Thinking():
            return extra_of(block)
        case r.ToolUse():
            call = {"type": "function_call", "call_id": _id(block), "name": block.name}
            return call | {"arguments": sendable_arguments(block)} | extra_of(block)
        case r.ToolResult():
            return {"type": "function_call_output", "call_id": _id(block), "output": block.text}
    extra = extra_of(block)
    parts = [{"type": "output_text", "text": block.text, "annotations": []}]
    content = parts if "id" in extra else block.text
    return {"type": "message", "role": role, "content": content} | extra


def _id(block: r.ToolUse | r.ToolResult) -> str:
    return block.id if len(block.id) <= _LONGEST_ID else quirks.short_id(block.id)


class Reader:
    def __init__(self) -> None:
        self.usage = r.Usage()
        self.stop: str | None = None
        self.ended = False
        self._items: dict[int, dict[str, Any]] = {}
        self._finished: set[int] = set()
        self._streamed: defaultdict[int, list[str]] = defaultdict(list)

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]:
        index = event.get("output_index") or 0
        match str(event.get("type")).removeprefix("response."):
            case "output_item.added":
                self._items[index] = event["item"]
            case "output_item.done":
                yield from self._finish(index, event["item"])
            case "output_text.delta" | "refusal.delta":
                self._items.setdefault(index, {"type": "message"})
                self._streamed[index].append(event["delta"])
                yield r.Delta(event["delta"])
            case "reasoning_text.delta" | "reasoning_summary_text.delta":
                yield r.Delta(event["delta"], thinking=True)
            case "function_call_arguments.delta":
                self._streamed[index].append(event["delta"])
            case "completed" | "done" | "incomplete" | "failed" | "cancelled" as how:
                yield from self._end(how, event["response"])
            case "error":
                raise classify_error(event, None)

    def _finish(self, index: int, item: dict[str, Any]) -> Iterator[r.Delta]:
        self._items[index] = item
        self._finished.add(index)
        if item["type"] == "message" and not self._streamed[index] and (text := _text(item)):
            yield r.Delta(text)

    def _end(self, how: str, response: dict[str, Any]) -> Iterator[r.Delta]:
        status = how if how != "done" else response.get("status") or how
        if response.get("error") or status == "failed":
            raise classify_error(response.get("error") or "the response failed", None)
        # Some servers give the items only here, and some only before.
        output = response.get("output") or []
        for index, item in enumerate(output if len(output) >= len(self._items) else []):
            is_sealed_now = item.get("encrypted_content") and not self._items.get(index, {}).get(
                "encrypted_content"
            )
            if index not in self._finished or is_sealed_now:
                yield from self._finish(index, item)
        usage = response.get("usage") or {}
        details = usage.get("input_tokens_details") or {}
        self.usage = r.Usage(
            int(usage.get("input_tokens") or 0),
            int(details.get("cached_tokens") or 0),
            int(details.get("cache_write_tokens") or 0),
            int(usage.get("output_tokens") or 0),
        )
        self.stop = (response.get("incomplete_details") or {}).get("reason") or status
        parts = (part for item in self._items.values() for part in item.get("content") or [])
        if any(part.get("type") == "refusal" for part in parts):
            self.stop = "refusal"
        self.ended = True

    def blocks(self) -> list[r.Block]:
        blocks: list[r.Block] = []
        with_ids = True
        for index, whole in sorted(self._items.items()):
            item = {key: value for key, value in whole.items() if value is not None}
            left_out = _OURS if with_ids else (*_OURS, "id", "status")
            extra = as_extra({key: value for key, value in item.items() if key not in left_out})
            streamed = joined(self._streamed[index])
            match item["type"]:
                case "reasoning":
                    # A bare id would send the server looking for what it did not keep, and so
                    # would the ids of the items that follow.
                    with_ids = bool(item.get("encrypted_content") or item.get("content"))
                    blocks.append(r.Thinking(_text(item), extra=as_extra(item) * with_ids))
                case "message":
                    blocks.append(r.Text(_text(item) or streamed, extra))
                case "function_call":
                    call, name, arguments = (joined([item.get(key, "")]) for key in _CALL)
                    blocks.append(r.ToolUse(call, name, arguments or streamed, extra))
        return blocks


def _text(item: dict[str, Any]) -> str:
    parts = (part for key in _PARTS for part in item.get(key) or [])
    return joined([part.get("text") or part.get("refusal") or "" for part in parts])


reader = Reader
