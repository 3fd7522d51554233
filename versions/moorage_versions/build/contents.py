"""Whether a build's files are still as they were installed."""

import csv
import errno
import io
import os
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import changed_at, replace_file
from moorage_versions.store import records
from moorage_versions.store.records import OWN_RECORD, File, hash_of

# These say nothing of the file.
_OF_THE_CALLER = errno.EACCES, errno.EMFILE, errno.ENFILE, errno.ENOMEM

Hashes = dict[tuple[int, str], str]  # by inode and algorithm


def own_file(path: Path) -> File:
    """A file that belongs to no package, as it is now."""
    return File(str(path), hash_of(str(path)), "")


def write_own_record(build: Path, files: Iterable[File]) -> None:
    with open(build / OWN_RECORD, "w", encoding="utf-8", newline="") as text:
        start = len(str(build)) + 1
        csv.writer(text).writerows(
            [file.path[start:].replace(os.sep, "/"), file.hash, ""] for file in files
        )


def damaged(files: Iterable[File], known: Hashes | None = None) -> list[File]:
    """What is missing or differs."""
    by_path: dict[str, list[File]] = {}
    for file in files:
        by_path.setdefault(file.path, []).append(file)
    wrong = []
    for path, claims in by_path.items():
        try:
            algorithm = claims[0].hash.partition("=")[0]
            if known is None:
                found = hash_of(path, algorithm)
            elif not (found := known.get(key := (os.stat(path).st_ino, algorithm), "")):
                found = known[key] = hash_of(path, algorithm)
        except OSError as error:
            if error.errno in _OF_THE_CALLER:
                continue
            found = ""
        except ValueError:
            found = ""
        # Two packages may ship the same path, and then one of them wins.
        if not any(records.same_hash(found, claim.hash) for claim in claims):
            wrong += claims
    return wrong


def damaged_in(build: Path, known: Hashes | None = None) -> list[File]:
    return damaged(records.of_build(str(build)), known)


def times_of(files: Iterable[File]) -> dict[File, int]:
    """When each was last changed, or 0 if it is gone."""
    return {file: _changed_at(file.path) for file in files}


def _changed_at(path: str) -> int:
    try:
        return changed_at(os.stat(path))
    except OSError:
        return 0


def record_as_installed(build: Path, stale: list[File]) -> None:
    """Correct these files' rows in their packages' RECORD."""
    site, paths = system.site_packages(build), {file.path for file in stale}
    for record in {site / file.package / "RECORD" for file in stale}:
        corrected = io.StringIO()
        for row in filter(None, csv.reader(record.read_text("utf-8").splitlines())):
            if (path := os.path.normpath(site / row[0])) not in paths:
                csv.writer(corrected).writerow(row)
            elif os.path.isfile(path):
                csv.writer(corrected).writerow([row[0], hash_of(path), os.path.getsize(path)])
        replace_file(record, corrected.getvalue().encode())


def code_of(environment: Path, package: str) -> dict[str, str]:
    """The hash that each of a package's modules has now."""
    site = f"{system.site_packages(environment)}{os.sep}"
    return {
        file.path.removeprefix(site): hash_of(file.path) if os.path.isfile(file.path) else ""
        for file in records.of_packages(str(environment))
        if file.name == package and file.path.startswith(site) and file.path.endswith(".py")
    }
