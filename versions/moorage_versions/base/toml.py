"""Read a TOML file that may have come from anyone. Both functions raise ValueError with a cause."""

import contextlib
import os
import re
import stat
from collections.abc import Callable
from typing import Any

MAX_DEPTH = 100
_LONG_KEY = r"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){32}"""


def text_of(path: str | os.PathLike[str], limit: int, in_words: str) -> str:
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
