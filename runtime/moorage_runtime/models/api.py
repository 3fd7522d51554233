"""What an API's module provides, and what those modules share."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import msgspec

from moorage_runtime import records as r
from moorage_runtime.models.quirks import Quirks


class Request(NamedTuple):
    model: r.Model
    prefix: r.Prefix
    messages: Sequence[r.Message]
    max_tokens: int | None
    quirks: Quirks


class Reader(Protocol):
    """Puts a reply together from the events of its stream."""

    usage: r.Usage
    stop: str | None  # The server's reason, once it has given one.
    ended: bool

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]: ...
    def blocks(self) -> list[r.Block]: ...


class Api(Protocol):
    def path(self, base_path: str) -> str: ...
    def headers(self, key: str | None) -> dict[str, str]: ...
    def reader(self) -> Reader: ...
    def body(self, request: Request) -> dict[str, Any]:
        """The history is its last field, so each request starts with the one before."""


def joined(pieces: list[str]) -> str:
    return r.storable("".join(pieces))


def is_object(text: str) -> bool:
    try:
        msgspec.json.decode(text, type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return False
    return True


def sendable_arguments(call: r.ToolUse) -> str:
    """As received, unless they are no JSON object: servers refuse a history that holds such."""
    return call.arguments if is_object(call.arguments) else "{}"


def as_extra(fields: dict[str, Any]) -> str:
    return (
        r.storable(json.dumps(fields, ensure_ascii=False, separators=(",", ":"))) if fields else ""
    )


def extra_of(block: r.Text | r.Thinking | r.ToolUse) -> dict[str, Any]:
    return json.loads(block.extra) if is_object(block.extra) else {}
