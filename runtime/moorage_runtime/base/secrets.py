"""What must never be saved, even if a prompt or a tool's output holds it."""

import os
import re

import msgspec

from moorage_runtime.records import AnyRecord
from moorage_runtime.settings import Settings

_SHORTEST = 12  # Shorter ones are placeholders like "ollama", and occur in honest text.
_VARIABLES = [
    *("MOORAGE_API_KEY", "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
]
_SECRET_NAME = re.compile(r"auth|key|token|secret|password", re.IGNORECASE)
HIDDEN = "[key hidden]"


def known_keys(settings: Settings) -> list[str]:
    model = settings.model
    names = [*_VARIABLES, model.api_key_env or ""]
    given = [model.api_key, settings.telegram.token, *map(os.environ.get, names)]
    named = [*model.headers.items()]
    for server in settings.mcp.values():
        named += [*server.env.items(), *server.headers.items()]
    for variable in "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS":
        named += [line.partition(":")[::2] for line in os.getenv(variable, "").splitlines()]
    # The last word, since the first may be a scheme such as Bearer.
    given += [
        value.strip().rpartition(" ")[2] for name, value in named if _SECRET_NAME.search(name)
    ]
    keys = {key.strip() for key in given if key and len(key.strip()) >= _SHORTEST}
    return sorted(keys, key=len, reverse=True)  # One may be a part of another.


def hide(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN)
    return text


def hide_in(record: AnyRecord, keys: list[str]) -> AnyRecord:
    if not keys:
        return record
    text = msgspec.json.encode(record).decode()
    hidden = hide(text, keys)
    return record if hidden == text else msgspec.json.decode(hidden, type=type(record))
