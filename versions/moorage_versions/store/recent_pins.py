"""The folder pins that were used lately, each of which keeps its build though its file is gone.

A pin file comes and goes with git's branches, and its owner has not ended the pin by that. Each
record in the app's `used/` folder says what a file asked for, and its time is that of the last use.
"""

import contextlib
import hashlib
import json
import os
import time
from pathlib import Path

from moorage_versions.base.files import delete, make_folder, names_in, remove, replace_file
from moorage_versions.store import builds
from moorage_versions.store.apps import App

DAYS = 30


def note(app: App, file: Path, asked: str) -> str:
    """`asked` is a version, a range or the id of a lock's build. Gives the record's name."""
    record, content = _record(app, file, asked)
    try:
        os.utime(record)
    except FileNotFoundError:
        make_folder(record.parent)
        replace_file(record, content)
    return record.name


def forget(app: App, file: Path, asked: str) -> None:
    delete(_record(app, file, asked)[0])


def kept(app: App, *, tidy: bool = False) -> dict[str, str]:
    """A pin file for each build. With `tidy`, the records that keep nothing are deleted."""
    manifests, recently_active, found = app.builds(), app.recently_active(), {}
    chosen: dict[str, str | None] = {}  # many ask for the same
    for record in (app.path / "used" / name for name in names_in(app.path / "used")):
        with contextlib.suppress(FileNotFoundError, ValueError, TypeError):
            if time.time() - record.stat().st_mtime < DAYS * 86400:
                file, asked = map(str, json.loads(record.read_bytes()))
                if asked not in chosen:
                    chosen[asked] = builds.select(manifests, recently_active, asked)
                if build := chosen[asked]:
                    found[build] = file
                    continue
        if tidy and not record.name.startswith("."):  # a launch may be writing that one
            remove(record)
    return found


def _record(app: App, file: Path, asked: str) -> tuple[Path, bytes]:
    content = json.dumps([str(file.parent.resolve() / file.name), asked]).encode() + b"\n"
    return app.path / "used" / hashlib.sha256(content).hexdigest()[:32], content
