"""A pin's lock: the exact wheels, in a standard pylock file beside the pin file.

Which of a lock's wheels suit this machine takes long to tell. So `moorage sync` notes in the
app's `locked/` folder which build it made of a lock, under a digest of the lock's content.
"""

import contextlib
import functools
import hashlib
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moorage_versions.base import ownership, toml
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.store.apps import App

MAX_BYTES = 16 << 20


def read(path: str) -> dict[str, Any] | None:
    """None if there is no lock."""
    with _reading(path):
        return toml.load(toml.text_of(path, MAX_BYTES, "16 MiB")) if os.path.lexists(path) else None


def note_path(app: App, document: dict[str, Any]) -> Path:
    return app.path / "locked" / _digest(document)


def noted_build(app: App, path: str) -> str | None:
    """None if there is no lock. The build may have been pruned or repaired since."""
    if not os.path.lexists(path):
        return None
    with _reading(path):
        facts = os.stat(path)
        digest = _digest_of_file(app.home, path, (facts.st_ino, facts.st_size, facts.st_ctime_ns))
    try:
        return (app.path / "locked" / digest).read_text("ascii", "replace").strip()
    except OSError:
        return ""


@functools.lru_cache(10_000)
def _digest_of_file(home: Home, path: str, _version: object) -> str:
    """Parsing takes a hundred times as long as hashing, so no text is parsed twice."""
    text = toml.text_of(path, MAX_BYTES, "16 MiB")
    known = home.cache / "locks" / hashlib.sha256(text.encode()).hexdigest()
    with contextlib.suppress(OSError):
        return os.readlink(known)
    digest = _digest(toml.load(text))
    with contextlib.suppress(OSError):
        if ownership.is_own(home):
            known.parent.mkdir(exist_ok=True)
            known.symlink_to(digest)
    return digest


def _digest(document: dict[str, Any]) -> str:
    """The same however the lock is laid out, commented or saved."""
    text = json.dumps(document, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@contextlib.contextmanager
def _reading(path: str) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", "") or str(error)
        advice = "restore it, or delete it and lock again"
        raise Failure(f"cannot read {path}", advice, cause=cause) from None
