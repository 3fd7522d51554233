"""Read a folder's .moorage.toml: a `[versions]` table of app names and versions or specifiers."""

from __future__ import annotations

import contextlib
import os
import re
import stat
from collections.abc import Callable
from typing import Any

from .launch import Refusal

MAX_BYTES = 64 * 1024
MAX_WANTED = 200
_LONG_KEY = r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}"""


def read(path: str) -> dict[str, str]:
    try:
        return parse(text_of(path, MAX_BYTES, "64 KiB"))
    except ValueError as error:
        cause = str(error)
    raise Refusal(
        f"cannot read {path}: {cause}\n"
        '  it should hold the line [versions], then lines like  moorage = "1.2.0"'
    )


def text_of(path: str, limit: int, in_words: str) -> str:
    """Raises ValueError with the cause."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > limit:
            raise ValueError(f"it is not a plain file of at most {in_words}")
        with open(path, encoding="utf-8-sig") as file:
            return file.read()
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    except OSError as error:
        raise ValueError(error.strerror) from None


def parse(text: str) -> dict[str, str]:
    """Raises ValueError. Other tables are left for later versions to give a meaning."""
    document = load_toml(text, parse_float=str)  # As text, an unquoted 1.10 stays 1.10.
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


def load_toml(text: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    """Raises ValueError."""
    import tomllib

    # tomllib's time and memory grow with the square of a key's length.
    if not re.search(_LONG_KEY, text):
        with contextlib.suppress(RecursionError):
            return tomllib.loads(text, parse_float=parse_float)
    raise ValueError("it is nested too deeply")


def normalize(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name.strip()).lower()
