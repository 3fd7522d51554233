"""Telegram's Bot API, by long polling.

The token is part of every request's address, so all that is logged goes through `_warn`.
"""

import contextlib
import itertools
import re
import threading
import time
from typing import Any

import httpx
import msgspec

from moorage_runtime.settings import TelegramSettings
from moorage_runtime.surfaces.chat import telegram_format as entities
from moorage_runtime.surfaces.chat.app import Incoming, Outgoing
from moorage_runtime.surfaces.labels import one_line
from moorage_versions.base.messages import Failure, notice, without_passwords

_POLL_SECONDS = 50
_LONGEST_PAUSE = 60
_TYPING_SECONDS = 4  # Telegram shows it for five.
_MAX_BUTTON_DATA = 64
_MAX_STRANGERS = 100
# Telegram's limits: a message a second in a chat, 20 a minute in a group, 30 a second in all.
_CHAT_GAP, _GROUP_GAP, _ANY_GAP = 1.0, 3.0, 1 / 30
# It keeps an update for a day. After a quiet week it numbers them from anywhere, and an old
# offset would then confirm new ones unread.
_OFFSET_LIFE = 3 * 86400


class _Id(msgspec.Struct):
    id: int


class _Message(msgspec.Struct):
    chat: _Id
    sender: _Id | None = msgspec.field(name="from", default=None)
    text: str = ""


class _Press(msgspec.Struct):
    id: str
    sender: _Id = msgspec.field(name="from")
    message: _Message | None = None
    data: str = ""


class _Update(msgspec.Struct):
    update_id: int
    message: _Message | None = None
    callback_query: _Press | None = None


class _Parameters(msgspec.Struct):
    retry_after: float | None = None


class _Response(msgspec.Struct):
    ok: bool
    result: Any = None
    error_code: int = 500
    description: str = ""
    parameters: _Parameters = msgspec.field(default_factory=_Parameters)


class Telegram:
    def __init__(self, settings: TelegramSettings) -> None:
        token = (settings.token or "").strip()
        if not (parts := re.fullmatch(r"([0-9]{1,20}):([A-Za-z0-9_-]+)", token)):
            raise Failure("telegram.token is not a bot's token", "it looks like 123456:ABC-def")
        self.name, self._secret = f"telegram-{parts[1]}", parts[2]
        self._users, self._strangers = set(settings.users), set[int]()
        try:
            server = httpx.URL(settings.api_url.strip())
            if server.scheme not in ("http", "https") or not server.host:
                raise ValueError("it is no http or https URL")
            self._http = httpx.Client(
                base_url=f"{str(server).rstrip('/')}/bot{token}/",
                timeout=httpx.Timeout(_POLL_SECONDS + 20, connect=15),
            )
        except (ValueError, ImportError, httpx.InvalidURL) as error:
            raise Failure(self._hidden(f"cannot use telegram.api_url: {error}")) from None
        self._pacing = threading.Lock()
        self._free_at: dict[str, float] = {}  # By chat; by "" for all.
        self._typed_at: dict[str, float] = {}

    def receive(self, cursor: str, *, wait: bool) -> tuple[list[Incoming], str]:
        request: dict[str, Any] = {
            "timeout": _POLL_SECONDS if wait else 0,
            "allowed_updates": ["message", "callback_query"],
        }
        offset, _, since = cursor.partition(" ")
        if cursor and time.time() - int(since) < _OFFSET_LIFE:
            request["offset"] = int(offset)
        try:
            updates = msgspec.convert(self._call("getUpdates", request), list[_Update])
        except ValueError as error:
            self._warn(f"cannot read its updates: {error}")
            time.sleep(_LONGEST_PAUSE)
            return [], cursor
        if not updates:
            return [], cursor
        messages = [message for update in updates if (message := self._incoming(update))]
        return messages, f"{updates[-1].update_id + 1} {time.time():.0f}"

    def send(self, chat: str, message: Outgoing) -> None:
        pieces = entities.pieces(message)
        if rows := [
            [{"text": one_line(button.label, 60), "callback_data": button.says}]
            for button in message.buttons
            if len(button.says.encode()) <= _MAX_BUTTON_DATA
        ]:
            for last in pieces[-1:]:
                last["reply_markup"] = {"inline_keyboard": rows}
        for piece in pieces:
            self._wait_for_a_turn(chat)
            # A preview would have Telegram fetch any address that the model writes.
            options = {"chat_id": int(chat), "link_preview_options": {"is_disabled": True}}
            self._call("sendMessage", piece | options)
            gap = _GROUP_GAP if chat.startswith("-") else _CHAT_GAP
            self._free_at[chat] = time.monotonic() + gap

    def show_typing(self, chat: str) -> None:
        if time.monotonic() >= self._typed_at.get(chat, 0) + _TYPING_SECONDS:
            self._typed_at[chat] = time.monotonic()
            self._try_once("sendChatAction", {"chat_id": int(chat), "action": "typing"})

    def _incoming(self, update: _Update) -> Incoming | None:
        press = update.callback_query
        if not (message := press.message if press else update.message):
            return None
        if not (sender := press.sender if press else message.sender):
            return None
        if sender.id not in self._users:
            if sender.id not in self._strangers and len(self._strangers) < _MAX_STRANGERS:
                self._strangers.add(sender.id)
                self._warn(f"ignoring user {sender.id}, who is not in telegram.users")
            return None
        if press:  # The button spins until this.
            self._try_once("answerCallbackQuery", {"callback_query_id": press.id})
        text = press.data if press else message.text
        return Incoming(f"{self.name}:{update.update_id}", str(message.chat.id), text)

    def _wait_for_a_turn(self, chat: str) -> None:
        time.sleep(max(self._free_at.get(chat, 0) - time.monotonic(), 0))
        with self._pacing:
            time.sleep(max(self._free_at.get("", 0) - time.monotonic(), 0))
            self._free_at[""] = time.monotonic() + _ANY_GAP

    def _call(self, method: str, request: dict[str, Any]) -> Any:
        """The result, however long that takes; None if Telegram refuses for good."""
        said = None
        for attempt in itertools.count():
            response = self._try_once(method, request)
            if response.ok:
                return response.result
            if response.error_code != 429 and said != (said := response.description):
                self._warn(f"{method} failed: {said}")
            if method != "getUpdates" and response.error_code in (400, 403):
                break
            pause = response.parameters.retry_after or min(2 ** min(attempt, 6), _LONGEST_PAUSE)
            time.sleep(min(max(pause, 0), 86400))
        return None

    def _try_once(self, method: str, request: dict[str, Any]) -> _Response:
        try:
            response = self._http.post(method, json=request)
        except httpx.HTTPError as error:
            return _Response(False, description=str(error) or type(error).__name__)
        with contextlib.suppress(ValueError, RecursionError):
            return msgspec.json.decode(response.content, type=_Response)
        return _Response(False, description=f"HTTP {response.status_code}, and no Bot API")

    def _warn(self, text: str) -> None:
        notice(f"warning: Telegram: {self._hidden(text)[:300]}")

    def _hidden(self, text: str) -> str:
        return without_passwords(text.replace(self._secret, "[token hidden]"))
