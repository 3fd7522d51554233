"""Read a folder's .moorage.toml: a `[versions]` table of app names and versions or specifiers."""

from moorage_launcher import MAX_PIN_BYTES
from moorage_versions.base import toml
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.store.builds import MAX_WANTED


def read(path: str) -> dict[str, str]:
    try:
        return _parse(toml.text_of(path, MAX_PIN_BYTES, "64 KiB"))
    except ValueError as error:
        advice = 'it should hold the line [versions], then lines like  moorage = "1.2.0"'
        raise Failure(f"cannot read {path}", advice, cause=str(error)) from None


def _parse(text: str) -> dict[str, str]:
    """Raises ValueError. Other tables are left for later versions to give a meaning."""
    document = toml.load(text, parse_float=str)  # As text, an unquoted 1.10 stays 1.10.
    for key, value in document.items():
        if not isinstance(value, dict):
            raise ValueError(f"{key} stands outside the [versions] table")
    if document and "versions" not in document:
        raise ValueError("it has no [versions] table")
    pins: dict[str, str] = {}
    for key, value in document.get("versions", {}).items():
        name = normalize(key)
        if type(value) not in (str, int) or not 0 < len(str(value).strip()) <= MAX_WANTED:
            raise ValueError(f"the value of {key} is not a version")
        if name in pins:
            raise ValueError(f"{name} is pinned twice")
        pins[name] = str(value).strip()
    return pins
