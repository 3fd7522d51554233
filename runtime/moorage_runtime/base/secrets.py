"""What must never be saved, even if a prompt or a tool's output holds it."""

import os

import msgspec

from moorage_runtime.records import AnyRecord
from moorage_runtime.settings import Settings

_SHORTEST = 12  # Shorter ones are placeholders like "ollama", and occur in honest text.


def known(settings: Settings) -> list[str]:
    model = settings.model
    names = ["MOORAGE_API_KEY", "OPENAI_API_KEY", "ANTHROPIC_API_KEY", model.api_key_env or ""]
    given = [model.api_key, settings.telegram.token, *map(os.environ.get, names)]
    return [key.strip() for key in given if key and len(key.strip()) >= _SHORTEST]


def hide(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, "[key hidden]")
    return text


def hide_in(record: AnyRecord, keys: list[str]) -> AnyRecord:
    if not keys:
        return record
    text = msgspec.json.encode(record).decode()
    hidden = hide(text, keys)
    return record if hidden == text else msgspec.json.decode(hidden, type=type(record))
