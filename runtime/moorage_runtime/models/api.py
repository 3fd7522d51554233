"""What an API module provides, and how a request can go wrong."""

import re
from collections.abc import Iterator, Sequence
from typing import Any, Protocol

import msgspec

from moorage_runtime import records as r
from moorage_versions.base.messages import Failure

CUT_REASONS = {
    "length": "the reply reached its token limit",
    "max_tokens": "the reply reached its token limit",
    "model_context_window_exceeded": "the reply filled the context",
    "content_filter": "the server's content filter ended the reply",
    "refusal": "the model refused to go on",
}
_OVERFLOW = re.compile(
    r"context[ _](length|size|window|limit)|prompt is too long|maximum model length"
    r"|request_too_large",
    re.IGNORECASE,
)


class Overflow(Failure):
    """The request does not fit the model's context."""


class Passing(Failure):
    """A fault that another try may not meet."""

    def __init__(self, what: str, *advice: str, wait: float | None = None) -> None:
        super().__init__(what, *advice)
        self.wait = wait


class Reader(Protocol):
    """Puts a reply together from the events of its stream."""

    usage: r.Usage
    stop: str | None  # The server's reason, once it has given one.
    ended: bool

    def feed(self, event: dict[str, Any]) -> Iterator[r.Delta]: ...
    def blocks(self) -> list[r.Block]: ...


class Api(Protocol):
    def url(self, base_url: str) -> str: ...
    def headers(self, key: str | None) -> dict[str, str]: ...
    def reader(self) -> Reader: ...
    def body(
        self,
        model: r.Model,
        prefix: r.Prefix,
        messages: Sequence[r.Message],
        max_tokens: int | None,
    ) -> dict[str, Any]: ...


def refusal(error: object, status: int | None, wait: float | None = None) -> Failure:
    """Sort an error, from a response's body or (with no status) from inside a stream."""
    fields = error if isinstance(error, dict) else {"message": error}
    kind = f"{fields.get('type')} {fields.get('code')}"
    text = " ".join(str(fields.get("message") or error).split())[:600]
    what = f"the server answered {status}: {text}" if status else f"the server reported: {text}"
    if status == 413 or (status != 429 and _OVERFLOW.search(f"{kind} {text}")):
        return Overflow(what)
    if "insufficient_quota" in kind or (status is None and "invalid_request" in kind):
        return Failure(what)
    if status is None or status in (408, 409, 429) or status >= 500:
        return Passing(what, wait=wait)
    return Failure(what)


def joined(pieces: list[str]) -> str:
    return r.storable("".join(pieces))


def sendable_arguments(call: r.ToolUse) -> str:
    """As received, unless they are no JSON object: servers refuse a history that holds such."""
    try:
        msgspec.json.decode(call.arguments, type=dict[str, msgspec.Raw])
    except (ValueError, RecursionError):
        return "{}"
    return call.arguments
