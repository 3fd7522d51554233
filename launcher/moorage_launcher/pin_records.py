"""An app's pins/ folder: one small file for each owner that needs a build."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os

from .durable import flush, replace_file


def path_of(app: str, owner: str) -> str:
    return f"{app}/pins/{hashlib.sha256(os.fsencode(owner)).hexdigest()[:32]}"


def write(app: str, owner: str, build: str, label: str = "") -> None:
    # The mount point tells an owner that was deleted from one whose disk is away.
    mount = os.path.dirname(owner)
    while not os.path.ismount(mount) and mount != "/":
        mount = os.path.dirname(mount)
    record = {"build": build, "owner": owner, "label": label, "mount": mount}
    content = json.dumps(record).encode() + b"\n"
    path = path_of(app, owner)
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return
    with contextlib.suppress(FileExistsError):
        os.mkdir(app + "/pins")
        flush(app)
    replace_file(path, content)
