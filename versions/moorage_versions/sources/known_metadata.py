"""What the packages of a build need, as uv's `dependency-metadata` says it."""

import contextlib
import re
from pathlib import Path
from typing import Any

from moorage_versions.base import system
from moorage_versions.base.names import normalize
from moorage_versions.store import records

Table = dict[str, Any]


def fields_in(metadata: str) -> dict[str, list[str]]:
    """By lower-case name. Importing a real parser takes longer than reading a whole build's."""
    headers = re.sub(r"\n[ \t]+", " ", metadata.partition("\n\n")[0])
    fields: dict[str, list[str]] = {}
    for key, _, value in (line.partition(":") for line in headers.split("\n")):
        fields.setdefault(key.lower(), []).append(value.strip())
    return fields


def of_build(build: Path, *, only_whole: bool = False) -> dict[str, Table]:
    """By name."""
    found = {}
    for file in system.site_packages(build).glob("*.dist-info/METADATA"):
        with contextlib.suppress(OSError, ValueError, LookupError):
            if only_whole and not _is_whole(file):
                continue
            fields = fields_in(file.read_text("utf-8"))
            name = normalize(fields["name"][0])
            found[name] = {
                "name": name,
                "version": fields["version"][0],
                "requires-dist": fields.get("requires-dist", []),
                "provides-extra": fields.get("provides-extra", []),
                "requires-python": fields.get("requires-python", [None])[0],
            }
    return {name: {k: v for k, v in table.items() if v} for name, table in found.items()}


def _is_whole(file: Path) -> bool:
    row = f"{file.parent.name}/METADATA,{records.hash_of(str(file))},"
    return row.encode() in file.with_name("RECORD").read_bytes()
