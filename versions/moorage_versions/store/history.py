"""What an app's history of switches says: the way back, and whether it is held. No I/O.

An entry is written before the link is switched. So the link is the truth, and a last entry that
disagrees with it is a switch that never happened.
"""

import time
from typing import Any

Entry = dict[str, Any]

UNHEALTHY = "unhealthy"  # the reason for a switch that undoes an update


def timestamp(seconds: float | None = None) -> str:
    """By default of now."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def without_unfinished_switch(history: list[Entry], active: str | None) -> list[Entry]:
    return history[:-1] if history and history[-1]["build"] != active else history


def rollback_order(history: list[Entry]) -> list[str]:
    """The builds that one rollback after another would reach."""
    stack: list[str] = []
    for entry in _not_undone(history):
        build = entry["build"]
        if entry["reason"] in ("rollback", "fallback") and build in stack:
            del stack[stack.index(build) :]
        elif entry["reason"] in ("rollback", "fallback", "repair"):
            del stack[-1:]
        stack = [*(other for other in stack if other != build), build]
    return stack[-2::-1]


def recently_active(history: list[Entry]) -> list[str]:
    return list(dict.fromkeys(entry["build"] for entry in reversed(history)))


def is_held(history: list[Entry]) -> bool:
    """`use` and `rollback` hold until the next manual update."""
    reasons = (entry["reason"] for entry in _not_undone(history))
    chosen = [reason for reason in reasons if reason not in ("fallback", "repair")]
    return chosen[-1:] in (["use"], ["rollback"])


def _not_undone(history: list[Entry]) -> list[Entry]:
    """As if the updates that failed their health check had never been made."""
    standing: list[Entry] = []
    for entry in history:
        if entry["reason"] != UNHEALTHY:
            standing.append(entry)
            continue
        while standing and standing[-1]["build"] != entry["build"]:
            standing.pop()
        standing = standing or [entry]
    return standing
