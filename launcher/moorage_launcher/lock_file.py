"""A pin's lock: the exact wheels, in a standard pylock file beside the pin file.

A launch cannot tell which of a lock's wheels suit this machine. So `moorage sync` notes in the
app's `locked/` folder which build it made of a lock, under a digest of the lock's content.
"""

from __future__ import annotations

import hashlib
import json
import os
from typing import Any

from .launch import Refusal
from .pin_file import load_toml, text_of

MAX_BYTES = 16 << 20


def beside(pin_file: str, name: str) -> str:
    return os.path.join(os.path.dirname(pin_file), f"pylock.moorage-{name}.toml")


def read(path: str) -> dict[str, Any] | None:
    """None if there is no lock."""
    if not os.path.lexists(path):
        return None
    try:
        return load_toml(text_of(path, MAX_BYTES, "16 MiB"))
    except ValueError as error:
        cause = str(error)
    raise Refusal(f"cannot read {path}: {cause}\n  restore it, or delete it and lock again")


def digest(document: dict[str, Any]) -> str:
    """The same however the file is laid out, commented or saved."""
    text = json.dumps(document, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def note_path(app: str, document: dict[str, Any]) -> str:
    return f"{app}/locked/{digest(document)}"


def noted_build(app: str, document: dict[str, Any]) -> str:
    """It may have been pruned or repaired since."""
    try:
        with open(note_path(app, document), encoding="ascii", errors="replace") as file:
            return file.read().strip()
    except OSError:
        return ""
