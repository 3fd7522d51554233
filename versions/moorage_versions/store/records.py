"""The files of a build, by the RECORD of each package, and their hashes."""

import base64
import csv
import hashlib
import os
import re
from pathlib import Path
from typing import Any, NamedTuple

from moorage_versions.base import system
from moorage_versions.base.names import normalize

# Lists what Moorage itself adds to a build, in the format of a wheel's RECORD.
OWN_RECORD = "RECORD"


class File(NamedTuple):
    path: str
    hash: str  # `sha256=...`, as a RECORD has it
    package: str  # the name of its .dist-info folder; empty for what Moorage adds

    @property
    def name(self) -> str:
        """Of its package."""
        return normalize(self.package.partition("-")[0])


def is_cached_bytecode(path: str) -> bool:
    return path.endswith(".pyc") and f"{os.sep}__pycache__{os.sep}" in path


def of_packages(build: str) -> list[File]:
    """Without the bytecode that a wheel ships, which Python replaces as it sees fit."""
    return [file for file in as_shipped(build) if not is_cached_bytecode(file.path)]


def as_shipped(build: str) -> list[File]:
    infos = sorted(map(str, system.site_packages(Path(build)).glob("*.dist-info")))
    return [
        file for info in infos for file in read(os.path.join(info, "RECORD"), *os.path.split(info))
    ]


def listed_paths(record: str, base: str) -> set[str]:
    """Also those that have no hash. Empty if it cannot be read."""
    return {os.path.normpath(f"{base}/{path}") for path, _ in _rows(record)}


def packages_listed(build: Path) -> set[str]:
    """The names in its pylock.toml, without the time that parsing takes."""
    try:
        return set(re.findall(r'(?m)^name = "(.*)"$', (build / "pylock.toml").read_text("latin-1")))
    except OSError:
        return set()


def of_build(build: str) -> list[File]:
    return [*of_packages(build), *read(f"{build}/{OWN_RECORD}", build)]


def read(record: str, base: str, package: str = "") -> list[File]:
    rows = _rows(record)
    files = [File(os.path.normpath(f"{base}/{path}"), hash, package) for path, hash in rows if hash]
    return files if rows else [File(record, "unreadable", package)]


def _rows(record: str) -> list[tuple[str, str]]:
    try:
        with open(record, encoding="utf-8", newline="") as text:
            return [(row[0], row[1]) for row in csv.reader(text) if row]
    except (OSError, ValueError, IndexError, csv.Error):
        return []


def hash_of(path: str, algorithm: str = "sha256") -> str:
    """Not by `file_digest`, which clears a large buffer for each of thousands of small files."""
    digest = hashlib.new(algorithm)
    with open(path, "rb", 0) as file:
        while block := file.read(1 << 16):
            digest.update(block)
    return as_text(digest)


def as_text(digest: Any) -> str:
    return f"{digest.name}={base64.urlsafe_b64encode(digest.digest()).rstrip(b'=').decode()}"


def same_hash(found: str, recorded: str) -> bool:
    if not found or found == recorded.rstrip("="):
        return bool(found)
    # Some build tools write hexadecimal or plain base64, and pip accepts their wheels.
    digest = base64.urlsafe_b64decode(found.partition("=")[2] + "==")
    return recorded.partition("=")[2] in (digest.hex(), base64.b64encode(digest).decode())
