"""Where a vendor departs from its API, as data. No I/O.

A quirk is known from the server's or the model's name. Behind a gateway it is learnt from the
refusal, and saved with the session. Either way it changes no message that the server has already
taken, so the cached prefix holds.
"""

import base64
import hashlib
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from moorage_runtime import records as r
from moorage_runtime.sessions.history import for_another_model

SHORT_IDS = "short_ids"
UNSIGNED_CALLS = "unsigned_calls"
EMPTY_REASONING = "empty_reasoning"
STALE_REASONING = "stale_reasoning"
COMPLETION_TOKENS = "completion_tokens"
NO_STREAM_OPTIONS = "no_stream_options"
NO_ENCRYPTED_REASONING = "no_encrypted_reasoning"

AZURE = r"\.azure\.(com|us|cn)(/|:|$)|[?&]api-version="


class _Signs(NamedTuple):
    refusal: str
    server: str = ""
    model: str = ""


_SIGNS = {
    SHORT_IDS: _Signs(
        r"with a length of 9|(call_id|\.id)\W+string too long",
        server=r"\.mistral\.ai",
        model=r"(mi[sx]|minis|magis|codes|devs|pix|vox)tral",
    ),
    UNSIGNED_CALLS: _Signs(r"missing a \W?thought_?signature", server=r"\.googleapis\.com"),
    EMPTY_REASONING: _Signs(
        r"missing \W?reasoning_content|reasoning_content\W.{0,40}(is missing|must be passed back)",
        server=r"api\.deepseek\.com",
    ),
    STALE_REASONING: _Signs(
        r"invalid \W?(signature|data)\W? in \W?(redacted_)?thinking|invalid_encrypted_content"
        r"|encrypted content .{0,120}could not be|thought.signature is not valid"
        r"|(corrupted|invalid) thought.signature"
    ),
    COMPLETION_TOKENS: _Signs(
        r"use \W?max_completion_tokens", server=rf"//api\.openai\.com|{AZURE}"
    ),
    NO_STREAM_OPTIONS: _Signs(r"stream_options"),
    NO_ENCRYPTED_REASONING: _Signs(r"encrypted content is not supported"),
}


class Quirks:
    def __init__(self, model: r.Model, learnt: Mapping[str, int]) -> None:
        # Those that are known beforehand apply to the messages of earlier models.
        known = {
            name: model.seq
            for name, signs in _SIGNS.items()
            if _shows(signs.server, model.base_url) or _shows(signs.model, model.name)
        }
        self._upto = known | dict(learnt)

    def __contains__(self, name: str) -> bool:
        return name in self._upto

    def applies(self, name: str, message: r.Message) -> bool:
        return message.role == "assistant" and message.seq <= self._upto.get(name, -1)

    def learn(self, refusal: str, messages: Sequence[r.Message]) -> r.Quirk | None:
        """The quirk that this refusal shows, unless the refused request had it already."""
        upto = max(message.seq for message in messages)
        for name, signs in _SIGNS.items():
            if self._upto.get(name, -1) < upto and _shows(signs.refusal, refusal):
                self._upto[name] = upto
                return r.Quirk(name, upto)
        return None

    def adapted(self, messages: Sequence[r.Message]) -> Sequence[r.Message]:
        """With those quirks applied that are the same in every API."""
        if SHORT_IDS not in self and STALE_REASONING not in self:
            return messages
        calls = (call for x in messages if self.applies(SHORT_IDS, x) for call in x.calls)
        ids = {call.id: short_id(call.id) for call in calls}
        return [
            _with_ids(for_another_model(x) if self.applies(STALE_REASONING, x) else x, ids)
            for x in messages
        ]


def short_id(call_id: str) -> str:
    """Nine letters or digits, which every server takes."""
    if re.fullmatch(r"[A-Za-z0-9]{9}", call_id):
        return call_id
    return base64.b32encode(hashlib.sha256(call_id.encode()).digest())[:9].decode()


def _with_ids(message: r.Message, ids: dict[str, str]) -> r.Message:
    blocks = [
        replace(x, id=ids.get(x.id, x.id)) if isinstance(x, r.ToolUse | r.ToolResult) else x
        for x in message.blocks
    ]
    return replace(message, blocks=blocks)


def _shows(pattern: str, text: str) -> bool:
    return bool(pattern and re.search(pattern, text, re.IGNORECASE))
