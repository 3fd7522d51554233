"""A model server whose judgement is a script. It speaks both APIs, over real HTTP.

    with ModelServer() as model:
        model.script(Reply(calls=[("shell", {"command": "ls"})]), Reply("Done."))
        subprocess.run(["moorage", "-p", "look"], env=os.environ | model.env)

When the script is used up, `model.respond(request)` gives the reply. Like the real servers, it
refuses a request whose calls and results do not pair up; `model.problems` lists those.
"""

import contextlib
import itertools
import json
import re
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    """`hold` is an Event. The stream waits for it after the first half of the text's words."""

    text: str | list[str] = ""  # A list gives the exact pieces.
    calls: list[tuple[str, dict | str]] = field(default_factory=list)
    thinking: str = ""
    hold: threading.Event | None = None
    drop: bool = False  # End the stream half way, with no sign of trouble.
    error: dict | None = None  # Send this inside the stream, half way.
    too_long: bool = False  # Stop for the token limit.
    pace: float = 0  # Seconds between events.
    tokens: tuple[int, int, int] = (100, 40, 10)  # Prompt, cached among them, and reply.


@dataclass
class Refusal:
    status: int
    message: str = "refused by the script"
    type: str = "api_error"
    headers: dict = field(default_factory=dict)


@dataclass
class Request:
    api: str
    headers: dict
    raw: bytes
    time: float

    def __post_init__(self):
        self.body = json.loads(self.raw)

    @property
    def system(self):
        if self.api == "anthropic":
            return self.body["system"][0]["text"]
        return self.body["messages"][0]["content"]

    @property
    def items(self):
        """The history as (kind, id, text), where kind is user, assistant, call or result."""
        items = []
        for message in self.body["messages"]:
            role, content = message["role"], message["content"]
            if role == "tool":
                items.append(("result", message["tool_call_id"], content))
            elif isinstance(content, list):
                items += filter(None, (_item(role, part) for part in content))
            elif role != "system" and content:
                items.append((role, None, content))
            for call in message.get("tool_calls", []):
                items.append(("call", call["id"], call["function"]["arguments"]))
        return items

    def texts(self, kind):
        return [text for found, _, text in self.items if found == kind]

    @property
    def prompt(self):
        return self.texts("user")[-1]

    @property
    def results(self):
        """The tool results since the last prompt."""
        since = itertools.takewhile(lambda item: item[0] != "user", reversed(self.items))
        return [text for kind, _, text in since if kind == "result"][::-1]

    def extends(self, earlier):
        """Whether this starts with all of `earlier`'s bytes, up to its closing brackets."""
        return self.raw.startswith(earlier.raw.removesuffix(b"]}"))

    def problem(self):
        waiting, seen, previous = set(), set(), None
        for kind, call, text in self.items:
            if kind == "result":
                if call not in waiting:
                    return f"the result {call} follows no call"
                waiting.remove(call)
            elif waiting and (kind != "call" or previous == "result"):
                return f"the calls {waiting} have no results"
            elif kind == "call":
                if call in seen or not isinstance(json.loads(text), dict):
                    return f"the call {call} is repeated or malformed"
                waiting.add(call)
                seen.add(call)
            elif kind == "user" and previous in ("user", "result"):
                return "the roles do not alternate"
            previous = kind
        if waiting or previous not in ("user", "result") or self.items[0][0] != "user":
            return "the messages do not start and end with the user"
        return None


def _item(role, part):
    if part["type"] == "tool_use":
        return "call", part["id"], json.dumps(part["input"])
    if part["type"] == "tool_result":
        return "result", part["tool_use_id"], part["content"]
    return (role, None, part["text"]) if part["type"] == "text" else None


class ModelServer:
    def __init__(self, respond=None):
        self.respond = respond or (lambda request: Reply(f"You said: {request.prompt}"))
        self.requests = []
        self.problems = []
        self.closing = threading.Event()
        self.ids = itertools.count(1)
        self._script = deque()
        self._http = _Http(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"
        self.env = {"MOORAGE_BASE_URL": self.url, "MOORAGE_MODEL": "scripted"}
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *replies):
        self._script.extend(replies)

    def reply_to(self, request):
        self.requests.append(request)
        if problem := request.problem():
            self.problems.append(problem)
            return Refusal(400, problem, "invalid_request_error")
        try:
            return self._script.popleft()
        except IndexError:
            return self.respond(request)

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


_HALF_WAY = object()


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        api = {"/v1/messages": "anthropic", "/v1/chat/completions": "openai"}.get(self.path)
        arrived, size = time.perf_counter(), int(self.headers["content-length"])
        with contextlib.suppress(ConnectionError):
            if len(raw := self.rfile.read(size)) < size:
                return
            if not api:
                self._refuse(Refusal(404, "no such path", "not_found_error"))
                return
            headers = {key.lower(): value for key, value in self.headers.items()}
            reply = self.server.model.reply_to(Request(api, headers, raw, arrived))
            self._refuse(reply) if isinstance(reply, Refusal) else self._stream(api, reply)

    def _refuse(self, refusal):
        error = {"type": "error", "error": {"type": refusal.type, "message": refusal.message}}
        self.send_response(refusal.status)
        for key, value in {"content-type": "application/json", **refusal.headers}.items():
            self.send_header(key, value)
        self.end_headers()
        self.wfile.write(json.dumps(error).encode())

    def _stream(self, api, reply):
        model = self.server.model
        self.send_response(200)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        words = (
            reply.text if isinstance(reply.text, list) else re.findall(r"\s*\S+|\s+", reply.text)
        )
        half = (len(words) + 1) // 2
        pieces = [*words[:half], _HALF_WAY, *words[half:]]
        calls = [
            (
                f"call_{next(model.ids)}",
                name,
                given if isinstance(given, str) else json.dumps(given),
            )
            for name, given in reply.calls
        ]
        for event in (_anthropic if api == "anthropic" else _openai)(reply, pieces, calls):
            if event is _HALF_WAY:
                while reply.hold and not reply.hold.wait(0.1) and not model.closing.is_set():
                    pass
                if reply.error:
                    self._send(api, {"type": "error", "error": reply.error})
                if reply.drop or reply.error:
                    return
            else:
                time.sleep(reply.pace)
                self._send(api, event)

    def _send(self, api, event):
        name = f"event: {event['type']}\n" if api == "anthropic" else ""
        self.wfile.write(
            f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
        )


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _openai(reply, pieces, calls):
    head = {
        "id": "chatcmpl-1",
        "object": "chat.completion.chunk",
        "created": 1,
        "model": "scripted",
    }

    def chunk(finish=None, **delta):
        return head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish}]}

    yield chunk(role="assistant", content="")
    for piece in _halves(reply.thinking) if reply.thinking else []:
        yield chunk(reasoning_content=piece)
    for piece in pieces:
        yield piece if piece is _HALF_WAY else chunk(content=piece)
    for index, (call, name, arguments) in enumerate(calls):
        function = {"name": name, "arguments": ""}
        yield chunk(
            tool_calls=[{"index": index, "id": call, "type": "function", "function": function}]
        )
        for piece in _halves(arguments):
            yield chunk(tool_calls=[{"index": index, "function": {"arguments": piece}}])
    yield chunk("length" if reply.too_long else "tool_calls" if calls else "stop")
    prompt, cached, output = reply.tokens
    usage = {"prompt_tokens": prompt, "completion_tokens": output, "total_tokens": prompt + output}
    yield head | {
        "choices": [],
        "usage": usage | {"prompt_tokens_details": {"cached_tokens": cached}},
    }
    yield "[DONE]"


def _anthropic(reply, pieces, calls):
    prompt, cached, output = reply.tokens
    usage = {"input_tokens": prompt - cached, "cache_read_input_tokens": cached, "output_tokens": 1}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "scripted"}
    yield {"type": "message_start", "message": message | {"content": [], "usage": usage}}
    yield {"type": "ping"}
    indexes = itertools.count()

    def block(start, deltas):
        index = next(indexes)
        yield {"type": "content_block_start", "index": index, "content_block": start}
        for delta in deltas:
            event = {"type": "content_block_delta", "index": index, "delta": delta}
            yield delta if delta is _HALF_WAY else event
        yield {"type": "content_block_stop", "index": index}

    if reply.thinking:
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(reply.thinking)]
        signature = {"type": "signature_delta", "signature": "c2lnbmVk"}
        yield from block(
            {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
        )
    deltas = [x if x is _HALF_WAY else {"type": "text_delta", "text": x} for x in pieces]
    yield from block({"type": "text", "text": ""}, deltas) if reply.text else deltas
    for call, name, arguments in calls:
        deltas = [{"type": "input_json_delta", "partial_json": half} for half in _halves(arguments)]
        yield from block({"type": "tool_use", "id": call, "name": name, "input": {}}, deltas)
    stop = "max_tokens" if reply.too_long else "tool_use" if calls else "end_turn"
    delta = {"stop_reason": stop, "stop_sequence": None}
    yield {"type": "message_delta", "delta": delta, "usage": {"output_tokens": output}}
    yield {"type": "message_stop"}
