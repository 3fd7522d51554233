"""The part of an app's state that other users may read. No I/O."""

from collections.abc import Callable
from typing import Any

from moorage_versions.base import urls

_AS_IT_IS = "bin", "commands", "links", "python", "exclude-newer", "unhealthy"


def of(state: dict[str, Any]) -> dict[str, Any]:
    """Each URL is as Moorage shows it. A key that is not named here is left out."""
    indexes = {key: value for key, value in state.get("indexes", {}).items() if key != "settings"}
    return (
        {key: state[key] for key in _AS_IT_IS if key in state}
        | {key: _each(state[key], urls.masked) for key in ("source", "plugins") if key in state}
        | {key: _each(state[key], urls.veiled) for key in ("history", "origins") if key in state}
        | ({"indexes": _each(indexes, urls.veiled)} if indexes else {})
    )


def _each(value: Any, hide: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _each(each, hide) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_each(each, hide) for each in value]
    return hide(value) if isinstance(value, str) and "://" in value else value
