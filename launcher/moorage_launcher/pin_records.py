"""An app's pins/ folder: one small file for each owner that needs a build."""

from __future__ import annotations

import contextlib
import hashlib
import json
import os

from . import builds, lock_file
from .durable import flush, replace_file
from .hook import take_lease
from .launch import read_manifest


def path_of(app: str, owner: str) -> str:
    return f"{app}/pins/{hashlib.sha256(os.fsencode(owner)).hexdigest()[:32]}"


def write_for_folder(app: str, pin_file: str, build: str) -> str:
    """Returns the record's path. A lock gets a record of its own, which Moorage 0.1 obeys too."""
    hold(app, owner := pin_file, build)
    if os.path.exists(lock := lock_file.beside(pin_file, os.path.basename(app))):
        hold(app, owner := lock, build)
    return path_of(app, owner)


def hold(app: str, owner: str, build: str, label: str = "") -> None:
    """Pin a build against a prune that runs this instant. Raises FileNotFoundError if too late.

    Prune reads the pins again under the exclusive lease, so this never waits for an update.
    """
    lease = take_lease(f"{app}/versions/{build}")
    try:
        write(app, owner, build, label, read_manifest(f"{app}/versions/{build}").get("wheels", ""))
    finally:
        os.close(lease)


def read(app: str, owner: str) -> dict[str, str] | None:
    """Raises ValueError."""
    try:
        with open(path_of(app, owner), "rb") as file:
            record = json.load(file)
    except FileNotFoundError:
        return None
    if not (isinstance(record, dict) and builds.is_build_id(str(record.get("build")))):
        raise ValueError(owner)
    return record


def build_for(record: dict[str, str], manifests: dict[str, dict[str, str]]) -> str | None:
    """The pinned build, its repair, or another build of the very same wheels."""
    if build := builds.select(manifests, None, record["build"]):
        return build
    return next(
        (b for b, m in manifests.items() if m.get("wheels") == record.get("wheels", "-")), None
    )


def write(app: str, owner: str, build: str, label: str = "", wheels: str = "") -> None:
    # The mount point tells an owner that was deleted from one whose disk is away.
    mount = os.path.dirname(owner)
    while not os.path.ismount(mount) and mount != "/":
        mount = os.path.dirname(mount)
    record = {"build": build, "owner": owner, "label": label, "mount": mount}
    content = json.dumps(record | ({"wheels": wheels} if wheels else {})).encode() + b"\n"
    path = path_of(app, owner)
    with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
        if file.read() == content:
            return
    with contextlib.suppress(FileExistsError):
        os.mkdir(app + "/pins")
        flush(app)
    replace_file(path, content)
