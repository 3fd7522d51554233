"""An app's state.json, whose history says which build became active when, and why.

An entry is written before the link is switched. So the link is the truth, and a last entry that
disagrees with it is a switch that never happened.
"""

from __future__ import annotations

import contextlib
import json
import os
import time
from typing import Any

from .durable import replace_file, replace_link
from .launch import active_build

MAX_ENTRIES = 1000
SWITCHED_FROM = "switched-from"

Entry = dict[str, Any]


def load(app: str) -> dict[str, Any]:
    """Keys that this code does not know are kept. Raises ValueError for a damaged file."""
    try:
        with open(app + "/state.json", "rb") as file:
            state = json.load(file)
    except FileNotFoundError:
        state = {}
    try:
        state["history"] = without_unfinished_switch(state.get("history", []), active_build(app))
        if not all(isinstance(e["build"] + e["reason"], str) for e in state["history"]):
            raise TypeError
    except (AttributeError, KeyError, TypeError):
        raise ValueError("its history is not a list of switches") from None
    return dict(state)


def save(app: str, state: dict[str, Any]) -> None:
    # A source's URL may hold a password.
    replace_file(app + "/state.json", json.dumps(state, indent=1).encode() + b"\n", 0o600)


def switch(app: str, state: dict[str, Any], build: str, reason: str, **details: str) -> None:
    """Make `build` active. The caller holds the app's lock."""
    now = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    entry = {"time": now, "build": build, "reason": reason, **details}
    state["history"] = [*state["history"], entry][-MAX_ENTRIES:]
    if before := active_build(app):
        # Kept until the user's after_switch command has had its turn, also if we are killed.
        with contextlib.suppress(OSError):
            os.symlink(before, f"{app}/{SWITCHED_FROM}")
    save(app, state)
    replace_link(app + "/current", "versions/" + build)


def without_unfinished_switch(history: list[Entry], active: str | None) -> list[Entry]:
    return history[:-1] if history and history[-1]["build"] != active else history


def rollback_order(history: list[Entry]) -> list[str]:
    """The builds that one rollback after another would reach."""
    stack: list[str] = []
    for entry in history:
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
    chosen = [entry["reason"] for entry in history if entry["reason"] not in ("fallback", "repair")]
    return chosen[-1:] in (["use"], ["rollback"])
