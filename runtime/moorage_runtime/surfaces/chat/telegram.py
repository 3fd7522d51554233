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
from moorage_runtime.surfaces.chat import telegram_format
from moorage_runtime.surfaces.chat.app import Incoming, Outgoing
from moorage_runtime.surfaces.chat.telegram_updates import Update, address_of, is_service_message
from moorage_runtime.surfaces.labels import one_line
from moorage_versions.base import urls
from moorage_versions.base.messages import Failure, notice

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


class _Parameters(msgspec.Struct):
    retry_after: float | None = None
    migrate_to_chat_id: int | None = None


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
        self._moved: dict[int, int] = {}
        self._username = ""

    def receive(self, cursor: str, *, wait: bool) -> tuple[list[Incoming], str]:
        request: dict[str, Any] = {
            "timeout": _POLL_SECONDS if wait else 0,
            "allowed_updates": ["message", "callback_query"],
        }
        offset, _, since = cursor.partition(" ")
        if cursor and time.time() - int(since) < _OFFSET_LIFE:
            request["offset"] = int(offset)
        try:
            updates = msgspec.convert(given := self._call("getUpdates", request), list[Update])
        except ValueError as error:
            self._warn(f"cannot read its updates: {error}")
            time.sleep(_LONGEST_PAUSE)
            return [], cursor
        if not updates:
            return [], cursor
        messages = [
            message
            for update, fields in zip(updates, given, strict=True)
            if (message := self._incoming(update, is_service=is_service_message(fields)))
        ]
        return messages, f"{updates[-1].update_id + 1} {time.time():.0f}"

    def send(self, chat: str, message: Outgoing) -> None:
        pieces = telegram_format.pieces(message)
        if rows := [
            [{"text": one_line(button.label, 60), "callback_data": button.says}]
            for button in message.buttons
            if len(button.says.encode()) <= _MAX_BUTTON_DATA
        ]:
            for last in pieces[-1:]:
                last["reply_markup"] = {"inline_keyboard": rows}
        whole_chat = chat.partition("/")[0]  # Its topics share its limit.
        for piece in pieces:
            self._wait_for_rate_limit(whole_chat)
            # A preview would have Telegram fetch any address that the model writes.
            options = address_of(chat) | {"link_preview_options": {"is_disabled": True}}
            self._call("sendMessage", piece | options)
            self._free_at[whole_chat] = max(
                self._free_at[whole_chat], time.monotonic() + _gap_of(whole_chat)
            )

    def show_typing(self, chat: str) -> None:
        if time.monotonic() >= self._typed_at.get(chat, 0) + _TYPING_SECONDS:
            self._typed_at[chat] = time.monotonic()
            self._try_once("sendChatAction", address_of(chat) | {"action": "typing"})

    def _incoming(self, update: Update, *, is_service: bool) -> Incoming | None:
        press, key = update.callback_query, f"{self.name}:{update.update_id}"
        if not (message := press.message if press else update.message):
            return None
        if message.migrate_to_chat_id or message.migrate_from_chat_id:  # It became a supergroup.
            former = message.migrate_from_chat_id or message.chat.id
            self._moved[former] = present = message.migrate_to_chat_id or message.chat.id
            return Incoming(key, str(present), "", str(former))
        if is_service:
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
        text = press.data if press else message.text_with_addresses
        if named := re.match(r"(/\w+)@(\w+)", text):
            if named[2].lower() != self._own_name():
                return None
            text = named[1] + text[named.end() :]
        return Incoming(key, message.place, text)

    def _own_name(self) -> str:
        if not self._username and isinstance(me := self._call("getMe", {}), dict):
            self._username = str(me.get("username", "")).lower()
        return self._username

    def _wait_for_rate_limit(self, chat: str) -> None:
        with self._pacing:
            slot = max(self._free_at.get(chat, 0), time.monotonic())
            self._free_at[chat] = slot + _gap_of(chat)
        time.sleep(max(slot - time.monotonic(), 0))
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
            if (moved := response.parameters.migrate_to_chat_id) and not attempt:
                self._moved[request.get("chat_id", 0)] = moved
                continue
            if response.error_code != 429 and said != (said := response.description):
                self._warn(f"{method} failed: {said}")
            if method != "getUpdates" and response.error_code in (400, 403):
                break
            pause = response.parameters.retry_after or min(2 ** min(attempt, 6), _LONGEST_PAUSE)
            time.sleep(min(max(pause, 0), 86400))
        return None

    def _try_once(self, method: str, request: dict[str, Any]) -> _Response:
        if request.get("chat_id") in self._moved:
            request = request | {"chat_id": self._moved[request["chat_id"]]}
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
        return urls.masked(text.replace(self._secret, "[token hidden]"))


def _gap_of(chat: str) -> float:
    return _GROUP_GAP if chat.startswith("-") else _CHAT_GAP
