"""A model server whose judgement is a script. It speaks all three APIs, over real HTTP.

    with ModelServer() as model:
        model.script(Reply(calls=[("shell", {"command": "ls"})]), Reply("Done."))
        subprocess.run(["moorage", "-p", "look"], env=os.environ | model.env)

When the script is used up, `model.respond(request)` gives the reply. Like the real servers, it
refuses a request whose calls and results do not pair up; `model.problems` lists those. Set
`model.vendor` to have it keep one vendor's rules too.
"""

import contextlib
import itertools
import json
import re
import ssl
import threading
import time
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.model_streams import HALF_WAY, STREAMS
from support.vendors import Vendor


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
    stop: str = ""  # Or for this reason.
    pace: float = 0  # Seconds between events.
    tokens: tuple[int, int, int] = (100, 40, 10)  # Prompt, cached among them, and reply.


@dataclass
class Refusal:
    status: int
    message: str = "refused by the script"
    type: str = "api_error"
    headers: dict = field(default_factory=dict)


@dataclass
class Raw:
    """A response, exactly."""

    body: str
    type: str = "text/event-stream"
    status: int = 200
    headers: dict = field(default_factory=dict)

    @classmethod
    def events(cls, *events):
        lines = (x if isinstance(x, str) else json.dumps(x) for x in events)
        return cls("".join(f"data: {line}\n\n" for line in lines))


@dataclass
class Request:
    api: str
    headers: dict
    raw: bytes
    time: float
    path: str = ""

    def __post_init__(self):
        self.body = json.loads(self.raw)

    @property
    def system(self):
        if self.api == "anthropic":
            return self.body["system"][0]["text"]
        return self.body.get("instructions") or self.body["messages"][0]["content"]

    @property
    def items(self):
        """The history as (kind, id, text), where kind is user, assistant, call or result."""
        items = [*filter(None, map(_input_item, self.body.get("input", [])))]
        for message in self.body.get("messages", []):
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


def _input_item(item):
    if item["type"] == "function_call":
        return "call", item["call_id"], item["arguments"]
    if item["type"] == "function_call_output":
        return "result", item["call_id"], item["output"]
    if item["type"] == "message":
        content = item["content"]
        return item["role"], None, content if isinstance(content, str) else content[0]["text"]
    return None


def _item(role, part):
    if part["type"] == "tool_use":
        return "call", part["id"], json.dumps(part["input"])
    if part["type"] == "tool_result":
        return "result", part["tool_use_id"], part["content"]
    return (role, None, part["text"]) if part["type"] == "text" else None


class ModelServer:
    def __init__(self, respond=None, authority=None):
        self.vendor = Vendor
        self.respond = respond or (lambda request: Reply(f"You said: {request.prompt}"))
        self.requests = []
        self.problems = []
        self.refused = []  # By the vendor's own rules.
        self.closing = threading.Event()
        self.ids = itertools.count(1)
        self._script = deque()
        self.listener = _Http(("127.0.0.1", 0), _Handler)
        self.listener.model = self
        self.url = f"http{'s' * bool(authority)}://127.0.0.1:{self.listener.server_port}/v1"
        if authority:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1", "model.test").configure_cert(context)
            self.listener.socket = context.wrap_socket(self.listener.socket, server_side=True)
        self.env = {"MOORAGE_BASE_URL": self.url, "MOORAGE_MODEL": "scripted"}
        threading.Thread(target=self.listener.serve_forever, args=[0.02], daemon=True).start()

    def script(self, *replies):
        self._script.extend(replies)

    def reply_to(self, request):
        self.requests.append(request)
        if problem := request.problem():
            self.problems.append(problem)
            return Refusal(400, problem, "invalid_request_error")
        if refusal := self.vendor(request, self).refusal():
            self.refused.append(refusal)
            return Refusal(400, refusal, "invalid_request_error")
        try:
            return self._script.popleft()
        except IndexError:
            return self.respond(request)

    def close(self):
        self.closing.set()
        self.listener.shutdown()
        self.listener.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class _Http(ThreadingHTTPServer):
    request_queue_size = 128


_PATHS = {"messages": "anthropic", "chat/completions": "openai", "responses": "responses"}


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_POST(self):
        api = _PATHS.get(self.path.partition("?")[0].removeprefix("/v1/"))
        arrived, size = time.perf_counter(), int(self.headers["content-length"])
        with contextlib.suppress(ConnectionError):
            if len(raw := self.rfile.read(size)) < size:
                return
            if not api:
                self._refuse(Refusal(404, "no such path", "not_found_error"))
                return
            headers = {key.lower(): value for key, value in self.headers.items()}
            request = Request(api, headers, raw, arrived, self.path)
            match reply := self.server.model.reply_to(request):
                case Refusal():
                    self._refuse(reply)
                case Raw():
                    self._begin(reply.status, {"content-type": reply.type, **reply.headers})
                    self.wfile.write(reply.body.encode())
                case _:
                    self._stream(api, reply, self.server.model.vendor(request, self.server.model))

    def _begin(self, status, headers):
        self.send_response(status)
        for key, value in headers.items():
            self.send_header(key, value)
        self.end_headers()

    def _refuse(self, refusal):
        error = {"type": "error", "error": {"type": refusal.type, "message": refusal.message}}
        self._begin(refusal.status, {"content-type": "application/json", **refusal.headers})
        self.wfile.write(json.dumps(error).encode())

    def _stream(self, api, reply, vendor):
        model = self.server.model
        self._begin(200, {"content-type": "text/event-stream"})
        words = (
            reply.text if isinstance(reply.text, list) else re.findall(r"\s*\S+|\s+", reply.text)
        )
        half = (len(words) + 1) // 2
        pieces = [*words[:half], HALF_WAY, *words[half:]]
        calls = [
            (
                vendor.new_id("call"),
                name,
                given if isinstance(given, str) else json.dumps(given),
            )
            for name, given in reply.calls
        ]
        for event in STREAMS[api](reply, pieces, calls, vendor):
            if event is HALF_WAY:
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
        name = f"event: {event['type']}\n" if api != "openai" else ""
        self.wfile.write(
            f"{name}data: {event if event == '[DONE]' else json.dumps(event)}\n\n".encode()
        )
