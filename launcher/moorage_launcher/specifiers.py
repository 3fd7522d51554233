"""Order and match versions as PEP 440 does, where `packaging` cannot be imported.

Pre-releases always count: they are only ever matched against what the user has installed.
"""

from __future__ import annotations

import functools
import math
import re
from typing import NamedTuple

_VERSION = re.compile(
    r"""v?(?:(?P<epoch>\d{1,30})!)?(?P<release>\d{1,30}(?:\.\d{1,30})*)
    (?:[-_.]?(?P<phase>alpha|beta|preview|pre|rc|a|b|c)[-_.]?(?P<pre>\d{0,30}))?
    (?:(?:-(?=\d)|[-_.]?(?:post|rev|r)[-_.]?)(?P<post>\d{0,30}))?
    (?:[-_.]?dev[-_.]?(?P<dev>\d{0,30}))?
    (?:\+(?P<local>[a-z0-9]+(?:[-_.][a-z0-9]+)*))?""",
    re.VERBOSE | re.ASCII,
)
_CLAUSE = re.compile(r"\s*(~=|==|!=|<=|>=|<|>|)\s*(\S+?)(\.\*|)\s*")
_BEFORE_ALL, _FINAL = (-1, 0), (3, 0)


class Key(NamedTuple):
    release: tuple[int, ...]  # the epoch first, and no trailing zeros
    pre: tuple[int, int]
    post: int
    dev: float
    local: str


@functools.lru_cache(maxsize=1024)
def key(version: str) -> Key:
    """What versions sort and compare by. Raises ValueError."""
    match = _match(version)
    release = _numbers(version)
    while len(release) > 1 and release[-1] == 0:
        release = release[:-1]
    post = -1 if match["post"] is None else int(match["post"] or 0)
    dev = math.inf if match["dev"] is None else int(match["dev"] or 0)
    if match["phase"]:
        pre = {"a": 0, "b": 1}.get(match["phase"][0], 2), int(match["pre"] or 0)
    else:
        pre = _BEFORE_ALL if post < 0 and dev != math.inf else _FINAL
    return Key(release, pre, post, dev, re.sub("[-_]", ".", match["local"] or ""))


def matches(version: str, wanted: str) -> bool:
    """Whether `version` fits a version or a specifier. Raises ValueError if `wanted` is neither."""
    have = key(version)
    return False not in [_fits(have, clause) for clause in wanted.split(",")]


def is_range(wanted: str) -> bool:
    return re.search("[<>*~,]|!=", wanted) is not None


def _fits(have: Key, clause: str) -> bool:
    parts = _CLAUSE.fullmatch(clause)
    if not parts or (parts[3] and parts[1] not in ("", "==", "!=")):
        raise ValueError(clause)
    operator, text, wildcard = parts.groups()
    bound, numbers = key(text), _numbers(text)
    if not bound.local:
        have = have._replace(local="")
    padded = have.release + (0,) * len(numbers)
    if operator in ("", "==", "!="):
        equal = padded[: len(numbers)] == numbers if wildcard else have == bound
        return equal != (operator == "!=")
    if operator == "~=":
        if len(numbers) < 3:
            raise ValueError(clause)
        return have >= bound and padded[: len(numbers) - 1] == numbers[:-1]
    if operator == "<" and bound.pre == _FINAL and bound.dev == math.inf:
        # `<2` leaves out 2's own pre-releases.
        return have < bound._replace(pre=_BEFORE_ALL if bound.post < 0 else _FINAL, dev=0)
    if operator == ">" and bound.post < 0 and bound.dev == math.inf:
        return have[:2] > bound[:2]  # and `>2` its post-releases
    return {"<": have < bound, "<=": have <= bound, ">": have > bound, ">=": have >= bound}[
        operator
    ]


def _match(version: str) -> re.Match[str]:
    match = _VERSION.fullmatch(version.strip().lower())
    if not match:
        raise ValueError(version)
    return match


@functools.lru_cache(maxsize=1024)
def _numbers(version: str) -> tuple[int, ...]:
    match = _match(version)
    return int(match["epoch"] or 0), *map(int, match["release"].split("."))
