"""JSON-RPC 2.0, a message a line, and the methods that every server answers alike."""

import os
from collections.abc import Callable, Iterator
from typing import IO, Any

import msgspec

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.control import protocol
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.writer_lock import Busy
from moorage_versions.base import full_disk
from moorage_versions.base.messages import Failure, WrongCall

MAX_REQUEST = 16 << 20

PARSE_ERROR, INVALID_REQUEST, INTERNAL_ERROR = -32700, -32600, -32603


class NoSuchMethod(Failure):
    pass


FAILURES: dict[int, type[Failure]] = {
    -32601: NoSuchMethod,
    -32602: WrongCall,
    3: catalog.NotFound,
    2: Busy,
    1: Failure,
}

Handler = Callable[[str, msgspec.Raw], object]


class _Call(msgspec.Struct):
    jsonrpc: str
    method: str
    params: msgspec.Raw = msgspec.Raw(b"{}")
    id: int | float | str | msgspec.UnsetType | None = msgspec.UNSET


def line(**fields: object) -> bytes:
    return msgspec.json.encode({"jsonrpc": "2.0", **fields}) + b"\n"


def request_lines(stream: IO[bytes]) -> Iterator[bytes | None]:
    """None stands for a line past the limit, which is skipped without being held."""
    while text := stream.readline(MAX_REQUEST + 1):
        if len(text) <= MAX_REQUEST:
            if text.strip():
                yield text
            continue
        yield None
        while text and not text.endswith(b"\n"):
            text = stream.readline(1 << 16)


def respond(text: bytes | None, handle: Handler) -> bytes:
    """The response to one line; empty for a notification."""
    if text is None:
        return _error(None, INVALID_REQUEST, "the message is larger than 16 MiB")
    try:
        call = msgspec.json.decode(text, type=_Call)
    except msgspec.ValidationError as error:
        return _error(None, INVALID_REQUEST, f"not a single JSON-RPC request: {error}")
    except (ValueError, RecursionError) as error:
        return _error(None, PARSE_ERROR, str(error))
    wanted = call.id is not msgspec.UNSET
    call_id = call.id if wanted else None
    if call.jsonrpc != "2.0":
        return _error(call_id, INVALID_REQUEST, 'jsonrpc must be "2.0"')
    try:
        response = line(id=call_id, result=handle(call.method, call.params))
    except Failure as failure:
        code = next(code for code, kind in FAILURES.items() if isinstance(failure, kind))
        response = _error(call_id, code, failure.what, *failure.advice)
    except OSError as error:
        response = _error(
            call_id, 1, f"{error.strerror}: {error.filename}", *full_disk.advice_for(error)
        )
    except Exception as error:
        response = _error(call_id, INTERNAL_ERROR, f"a fault in Moorage {__version__}: {error!a}")
    return response if wanted else b""


def parse(method: str, params: msgspec.Raw) -> protocol.Request:
    if method == "session.resume":
        raise NoSuchMethod(
            "there is no session.resume: use session.create with the id as `session` for a saved "
            "conversation, or session.attach for a live one"
        )
    if method not in protocol.METHODS:
        raise NoSuchMethod(f"moorage {__version__} has no method {method[:100]!r}")
    try:
        text = b"{}" if bytes(params) in (b"null", b"[]") else params
        return msgspec.json.decode(text, type=protocol.METHODS[method])
    except (ValueError, RecursionError) as error:
        raise WrongCall(f"the params do not suit {method}: {error}") from None


def answer_common(profile: Profile, request: protocol.Request) -> object:
    if isinstance(request, protocol.List):
        directory = request.directory and os.path.realpath(request.directory.replace("\0", ""))
        limit = None if request.search else request.limit
        rows = catalog.rows(
            profile, directory=directory, background=request.background, limit=limit
        )
        return protocol.Listing(catalog.matching(profile, rows, request.search)[: request.limit])
    return protocol.Greeting(protocol.PROTOCOL, __version__, list(protocol.METHODS))


def _error(call_id: object, code: int, message: str, *advice: str) -> bytes:
    error: dict[str, Any] = {"code": code, "message": r.storable(message)}
    if advice:
        error["data"] = {"advice": [r.storable(text) for text in advice]}
    return line(id=call_id, error=error)
