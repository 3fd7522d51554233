"""The user's uv.toml files, as `uv tool` reads them: never those of a project."""

import os
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from moorage_versions.base import system
from moorage_versions.base.messages import Failure
from moorage_versions.base.pip_config import is_true

LIMITS = {f"{kind}-dependencies" for kind in ("constraint", "override", "exclude")}
# uv gets every setting as it is, less these. Those of `Keys` are merged with others first.
_KEPT_BACK = {
    *("required-version", "no-cache", "compile-bytecode"),  # for the user's own copy of uv
    *("upgrade", "upgrade-package", "reinstall", "reinstall-package"),  # each build is new
    # `uv tool` takes these for a project's, and `uv pip compile` would not.
    *(*LIMITS, "build-constraint-dependencies"),
}


class IndexKeys(msgspec.Struct, rename="kebab"):
    index: list[dict[str, Any]] = []
    index_url: str = ""
    extra_index_url: list[str] = []
    find_links: list[str] = []
    no_index: bool | None = None
    index_strategy: str = ""
    keyring_provider: str = ""


class Keys(IndexKeys, rename="kebab"):
    """Those that Moorage needs itself, to remember indexes and to reach release repositories."""

    offline: bool | None = None
    allow_insecure_host: list[str | dict[str, Any]] = []
    http_proxy: str = ""
    https_proxy: str = ""
    no_proxy: list[str] = []
    pip: IndexKeys = msgspec.field(default_factory=IndexKeys)


class UvFile(NamedTuple):
    path: Path
    keys: Keys
    passed_on: dict[str, Any]


def read() -> list[UvFile]:
    """Earlier ones win."""
    return [_read(path) for path in _paths()]


def merged(tables: list[dict[str, Any]]) -> dict[str, Any]:
    """Lists and tables are joined. Of other values, the first counts."""
    found: dict[str, Any] = {}
    for table in reversed(tables):
        for key, value in table.items():
            lower = found.get(key)
            if isinstance(value, list) and isinstance(lower, list):
                value = value + lower
            elif isinstance(value, dict) and isinstance(lower, dict):
                value = lower | value
            found[key] = value
    return found


def to_pass_on(table: dict[str, Any]) -> dict[str, Any]:
    return {
        k: v for k, v in table.items() if k not in {*_KEPT_BACK, *Keys.__struct_encode_fields__}
    }


def _paths() -> list[Path]:
    if named := os.getenv("UV_CONFIG_FILE"):
        return [Path(os.path.expanduser(named)).absolute()]
    if is_true(os.getenv("UV_NO_CONFIG")):
        return []
    own, shared = system.uv_config_folders()
    user = own / "uv.toml"
    others = [] if is_true(os.getenv("UV_NO_SYSTEM_CONFIG")) else [f / "uv.toml" for f in shared]
    return [user] * os.access(user, os.R_OK) + [p for p in others if os.path.isfile(p)][:1]


def _read(path: Path) -> UvFile:
    try:
        table = tomllib.loads(path.read_text("utf-8-sig"))
        keys = msgspec.convert(table, Keys)
        for index in keys.index:
            if not isinstance(index.get("url"), str) or not isinstance(index.get("name", ""), str):
                raise ValueError("each [[index]] needs a `url`, and that and its `name` are text")
    except (OSError, ValueError, msgspec.ValidationError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error).replace("`$.", "`")
        raise Failure(f"cannot read uv's settings in {path}: {cause}", "mend that file") from None
    return UvFile(path, keys, to_pass_on(table))
