"""A stand-in for Telegram's Bot API. It keeps the documented rules, and lists what breaks them."""

import contextlib
import itertools
import json
import threading
import time
from collections import defaultdict, deque
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.machine import wait_for

TOKEN = "4242:stand-in_SECRET-0123456789"
USER = 1001


def units(text):
    return len(text.encode("utf-16-le")) // 2


def covered(message, entity):
    start, end = entity["offset"], entity["offset"] + entity["length"]
    return message["text"].encode("utf-16-le")[start * 2 : end * 2].decode("utf-16-le")


def problem_with(message):
    if not message["text"].strip() or units(message["text"]) > 4096:
        return "the text is empty or too long"
    if "parse_mode" in message:
        return "this stand-in parses no markup"
    entities = message.get("entities", [])
    for entity in entities:
        start, end = entity["offset"], entity["offset"] + entity["length"]
        if not 0 <= start < end <= units(message["text"]):
            return "an entity is outside the text"
        covered(message, entity)  # Raises if it splits a character.
        if entity["type"] in ("code", "pre") and any(
            x is not entity and x["offset"] < end and start < x["offset"] + x["length"]
            for x in entities
        ):
            return "code overlaps another entity"
    buttons = itertools.chain(*message.get("reply_markup", {}).get("inline_keyboard", []))
    if any(not x["text"] or not 1 <= len(x["callback_data"].encode()) <= 64 for x in buttons):
        return "a button is invalid"
    return None


class TelegramServer:
    def __init__(self):
        self.sent, self.problems, self.calls = [], [], []
        self.unconfirmed = []
        self.supergroups = {}  # By the id that each had as a group.
        self.faults = defaultdict(deque)  # By method: (status, body) to answer with first.
        self.ids = itertools.count(500)
        self.changed = threading.Condition()
        self._taken = 0
        self._closed = False
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.telegram = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        self.config = f'[telegram]\ntoken = "{TOKEN}"\nusers = [{USER}]\napi_url = "{self.url}"\n'
        threading.Thread(target=self._http.serve_forever, args=[0.02], daemon=True).start()

    def say(self, text, user=USER, chat=None, **more):
        content = {"photo": []} if text is None else {"text": text}
        return self.deliver(user, chat, **content, **more)

    def deliver(self, user=USER, chat=None, **content):
        return self._add(message={"from": {"id": user}, "chat": {"id": chat or user}, **content})

    def press(self, message, label, user=USER):
        buttons = itertools.chain(*message["reply_markup"]["inline_keyboard"])
        (data,) = (button["callback_data"] for button in buttons if button["text"] == label)
        shown = {"chat": {"id": message["chat_id"]}}
        self._add(callback_query={"id": "9", "from": {"id": user}, "message": shown, "data": data})

    def next(self):
        """The bot's next message."""
        wait_for(lambda: len(self.sent) > self._taken, 120)
        self._taken += 1
        return self.sent[self._taken - 1]

    def hears(self):
        return self.next()["text"]

    def ask(self, text, **who):
        self.say(text, **who)
        return self.hears()

    def answer(self, method, request):
        self.calls.append((method, time.monotonic()))
        if self.faults[method]:
            return self.faults[method].popleft()
        if method == "getUpdates":
            with self.changed:
                offset = request.get("offset", 0)
                self.unconfirmed = [x for x in self.unconfirmed if x["update_id"] >= offset]
                self.changed.wait_for(lambda: self.unconfirmed or self._closed, request["timeout"])
                return 200, {"ok": True, "result": self.unconfirmed[:100]}
        if method == "getMe":
            return 200, {"ok": True, "result": {"id": 4242, "username": "Moorage_Bot"}}
        if moved := self.supergroups.get(request.get("chat_id")):
            refusal = {"error_code": 400, "parameters": {"migrate_to_chat_id": moved}}
            return 400, {"ok": False, **refusal}
        if method == "sendMessage":
            if problem := problem_with(request):
                self.problems.append(problem)
                return 400, {"ok": False, "error_code": 400, "description": problem}
            self.sent.append(request | {"time": time.monotonic()})
        return 200, {"ok": True, "result": True}

    def close(self):
        with self.changed:
            self._closed = True
            self.changed.notify_all()
        self._http.shutdown()
        self._http.server_close()

    def _add(self, **content):
        with self.changed:
            self.unconfirmed.append(update := {"update_id": next(self.ids), **content})
            self.changed.notify_all()
        return update


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_POST(self):
        with contextlib.suppress(ConnectionError, json.JSONDecodeError):  # Of a killed client.
            request = json.loads(self.rfile.read(int(self.headers["content-length"])))
            bot, _, method = self.path.rpartition("/")
            status, body = 401, {"ok": False, "error_code": 401, "description": "Unauthorized"}
            if bot == f"/bot{TOKEN}":
                status, body = self.server.telegram.answer(method, request)
            self.send_response(status)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())
