"""What the model must never see, and no session hold, even if a prompt or a tool's output does."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from moorage_runtime.records import AnyRecord
from moorage_runtime.settings import Settings
from moorage_versions.base import secret_keys

HIDDEN = "[key hidden]"
_SHORTEST = 12  # Shorter ones may be placeholders like "ollama", which occur in honest text.
_OWN_KEYS = (
    *("MOORAGE_API_KEY", "OPENAI_API_KEY", "AZURE_OPENAI_API_KEY"),
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"),
)
_OWN_HEADERS = "ANTHROPIC_CUSTOM_HEADERS", "OPENAI_CUSTOM_HEADERS"
_SECRET_SETTING = re.compile(r"auth|key|token|secret|password|cookie", re.IGNORECASE)
# By whole words, or GIT_AUTHOR_NAME and TOKENIZERS_PARALLELISM would be secrets.
_SECRET_VARIABLE = re.compile(
    r"(TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIALS?|APIKEY|WEBHOOK)(_|$)"
    r"|(^|_)(KEY|PASS|PAT|AUTH|COOKIE)$|_PWD$|(API|ACCESS|PRIVATE|RELEASE)_KEY_",
    re.IGNORECASE,
)
_PASSWORD_IN_URL = re.compile(r"://[^/:@\s]*:([^/@\s]+)@")
_REFERENCE = re.compile(r"\$\{(\w+)(?::-([^}]*))?\}")


def is_secret_variable(name: str) -> bool:
    return bool(_SECRET_VARIABLE.search(name))


def without_own(settings: Settings) -> dict[str, str]:
    """The environment, less the variables from which Moorage takes its own keys."""
    own = {*_OWN_KEYS, *_OWN_HEADERS, settings.model.api_key_env}
    return {
        name: value
        for name, value in os.environ.items()
        if name not in own and not name.startswith(secret_keys.PREFIX)
    }


def expanded(text: str, variables: Mapping[str, str]) -> str:
    """With `${NAME}` and `${NAME:-default}` filled in. Raises KeyError for one that is not set."""

    def value(match: re.Match[str]) -> str:
        return variables[match[1]] if match[2] is None else variables.get(match[1]) or match[2]

    return _REFERENCE.sub(value, text)


def known_keys(settings: Settings) -> list[str]:
    model = settings.model
    names = [*_OWN_KEYS, model.api_key_env or ""]
    named = [*model.headers.items()]
    for server in settings.mcp.values():
        named += [*server.env.items(), *server.headers.items()]
    for variable in _OWN_HEADERS:
        named += [line.partition(":")[::2] for line in os.getenv(variable, "").splitlines()]
    given = [model.api_key, settings.telegram.token]
    for value in (value for name, value in named if _SECRET_SETTING.search(name)):
        names += [match[1] for match in _REFERENCE.finditer(value)]
        if not _REFERENCE.search(value):
            given.append(value.strip().rpartition(" ")[2])  # After a scheme such as Bearer.
    given += map(os.environ.get, names)
    keys = {key.strip() for key in given if key and len(key.strip()) >= _SHORTEST}
    keys.update(key for name, value in os.environ.items() for key in _secrets_in(name, value))
    return sorted(keys, key=len, reverse=True)  # One may be a part of another.


def hide(text: str, keys: list[str]) -> str:
    for key in keys:
        text = text.replace(key, HIDDEN)
    return text


def hide_in(record: AnyRecord, keys: list[str]) -> AnyRecord:
    if not keys:
        return record
    encoded = msgspec.json.encode(record)
    if not (found := [key for key in keys if msgspec.json.encode(key)[1:-1] in encoded]):
        return record

    def without(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: without(inner) for name, inner in value.items()}
        if isinstance(value, list):
            return [*map(without, value)]
        return hide(value, found) if isinstance(value, str) else value

    return msgspec.convert(without(msgspec.json.decode(encoded)), type(record))


def _secrets_in(name: str, value: str) -> Iterator[str]:
    """A secret that could be an ordinary word is hidden only beside what marks it as one."""
    if re.search("[\ud800-\udfff]", name + value):  # Bytes that no text holds as they are.
        return
    for match in _PASSWORD_IN_URL.finditer(value):
        yield match[1] if _is_distinctive(match[1]) else f":{match[1]}@"
    value = value.strip()
    is_a_place = (os.path.isabs(value) and os.path.exists(value)) or value in os.getenv("PWD", "")
    if name in _OWN_KEYS or not is_secret_variable(name) or len(value) < 4 or is_a_place:
        return
    yield value if _is_distinctive(value) else f"{name}={value}"
    yield from (line for line in value.splitlines() if len(line) >= _SHORTEST and " " not in line)


def _is_distinctive(value: str) -> bool:
    has_digits_and_more = re.search(r"\d", value) and re.search(r"\D", value)
    return len(value) >= (8 if has_digits_and_more else _SHORTEST)
