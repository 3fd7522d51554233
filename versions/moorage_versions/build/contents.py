"""The files of a build, by the RECORD of each package, and whether they are still the same."""

import base64
import csv
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# Lists what Moorage itself adds to a build, in the format of a wheel's RECORD.
OWN_RECORD = "RECORD"

Hashes = dict[tuple[int, str], str]  # by inode and algorithm


class File(NamedTuple):
    path: str
    hash: str  # `sha256=...`, as a RECORD has it
    package: str  # the name of its .dist-info folder; empty for what Moorage adds


def site_packages(build: Path) -> Path:
    return next(build.glob("lib/*/site-packages"), build / "lib")


def of_packages(build: Path) -> list[File]:
    site = site_packages(build)
    infos = sorted(site.glob("*.dist-info"))
    return [file for info in infos for file in read_record(info / "RECORD", site, info.name)]


def read_record(record: Path, base: Path, package: str = "") -> list[File]:
    try:
        with open(record, encoding="utf-8", newline="") as text:
            rows = [(row[0], row[1]) for row in csv.reader(text) if row]
        assert rows
    except (OSError, ValueError, IndexError, AssertionError, csv.Error):
        return [File(str(record), "unreadable", package)]
    return [File(os.path.normpath(f"{base}/{path}"), hash, package) for path, hash in rows if hash]


def write_own_record(build: Path, files: Iterable[File]) -> None:
    with open(build / OWN_RECORD, "w", encoding="utf-8", newline="") as text:
        start = len(str(build)) + 1
        csv.writer(text).writerows([file.path[start:], file.hash, ""] for file in files)


def damaged(
    files: Iterable[File], known: Hashes | None = None, *, seal: bool = False
) -> list[File]:
    """What is missing or differs. `seal` also makes each file read-only."""
    by_path: dict[str, list[File]] = {}
    for file in files:
        by_path.setdefault(file.path, []).append(file)
    wrong = []
    for path, claims in by_path.items():
        try:
            algorithm = claims[0].hash.partition("=")[0]
            if known is None:
                found = hash_of(path, algorithm, seal)
            elif not (found := known.get(key := (os.stat(path).st_ino, algorithm), "")):
                found = known[key] = hash_of(path, algorithm)
        except (OSError, ValueError):
            found = ""
        # Two packages may ship the same path, and then one of them wins.
        if not any(_same(found, claim.hash) for claim in claims):
            wrong += claims
    return wrong


def damaged_in(build: Path, known: Hashes | None = None) -> list[File]:
    return damaged([*of_packages(build), *read_record(build / OWN_RECORD, build)], known)


def hash_of(path: str, algorithm: str = "sha256", seal: bool = False) -> str:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if seal and (mode := os.fstat(descriptor).st_mode) & 0o222:
            os.fchmod(descriptor, mode & 0o555)
        digest = hashlib.new(algorithm)
        while block := os.read(descriptor, 1 << 18):
            digest.update(block)
    finally:
        os.close(descriptor)
    return f"{algorithm}={base64.urlsafe_b64encode(digest.digest()).rstrip(b'=').decode()}"


def _same(found: str, recorded: str) -> bool:
    if not found or found == recorded.rstrip("="):
        return bool(found)
    # Some build tools write hexadecimal or plain base64, and pip accepts their wheels.
    digest = base64.urlsafe_b64decode(found.partition("=")[2] + "==")
    return recorded.partition("=")[2] in (digest.hex(), base64.b64encode(digest).decode())
