"""Read a TOML file that may have come from anyone. Both functions raise ValueError with a cause."""

import contextlib
import os
import re
import stat
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAX_DEPTH = 100
_LONG_KEY = r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}"""


def text_of(path: str | Path, limit: int, in_words: str, may_wait: bool = False) -> str:
    """A pipe is read only with `may_wait`."""
    try:
        if not (may_wait or stat.S_ISREG(os.stat(path).st_mode)):
            raise ValueError("it is not a plain file")
        with open(path, encoding="utf-8-sig") as file:
            if len(text := file.read(limit + 1)) > limit:
                raise ValueError(f"it is larger than {in_words}")
            return text
    except UnicodeDecodeError:
        raise ValueError("it is not saved as UTF-8") from None
    except OSError as error:
        raise ValueError(error.strerror) from None


def load(text: str, parse_float: Callable[[str], Any] = float) -> dict[str, Any]:
    import tomllib

    # tomllib's time and memory grow with the square of a key's length.
    if not re.search(_LONG_KEY, text):
        with contextlib.suppress(RecursionError):
            if _fits(document := tomllib.loads(text, parse_float=parse_float), MAX_DEPTH):
                return document
    raise ValueError("it is nested too deeply")


def _fits(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = value.values() if isinstance(value, dict) else value
    return depth > 0 and all(_fits(each, depth - 1) for each in inner)
