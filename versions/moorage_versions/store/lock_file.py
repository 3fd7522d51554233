"""A pin's lock: the exact wheels, in a standard pylock file beside the pin file.

Which of a lock's wheels suit this machine takes long to tell. So `moorage sync` notes in the
app's `locked/` folder which build it made of a lock, under a digest of the lock's content.
"""

import json
import os
from pathlib import Path
from typing import Any

from moorage_versions.base import toml
from moorage_versions.base.messages import Failure
from moorage_versions.store.apps import App

MAX_BYTES = 16 << 20


def read(path: str) -> dict[str, Any] | None:
    """None if there is no lock."""
    try:
        return toml.load(toml.text_of(path, MAX_BYTES, "16 MiB")) if os.path.lexists(path) else None
    except ValueError as error:
        advice = "restore it, or delete it and lock again"
        raise Failure(f"cannot read {path}", advice, cause=str(error)) from None


def note_path(app: App, document: dict[str, Any]) -> Path:
    """The same however the lock is laid out, commented or saved."""
    import hashlib

    text = json.dumps(document, sort_keys=True, default=str)
    return app.path / "locked" / hashlib.sha256(text.encode()).hexdigest()[:32]


def noted_build(app: App, document: dict[str, Any]) -> str:
    """It may have been pruned or repaired since."""
    try:
        return note_path(app, document).read_text("ascii", "replace").strip()
    except OSError:
        return ""
