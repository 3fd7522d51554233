"""Listings of sessions as aligned text or as JSON."""

import os
import sys
from collections.abc import Sequence
from datetime import UTC, datetime

import msgspec

from moorage_runtime.sessions.catalog import Row
from moorage_runtime.surfaces.labels import one_line
from moorage_versions.base.messages import inert, result


def print_json(value: object) -> None:
    sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")


def print_lines(lines: Sequence[str]) -> None:
    """On a terminal, a row is cut to its width."""
    width = (os.get_terminal_size().columns if sys.stdout.isatty() else 0) or sys.maxsize
    rows = "\n".join(lines).split("\n")
    result("\n".join(row if len(row) <= width else row[: width - 1] + "…" for row in rows))


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    cells = [[inert(cell).replace("\n", "\\n") for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(map(str.ljust, row, widths)).rstrip() for row in cells]


def age(row: Row) -> str:
    seconds = (datetime.now(UTC) - datetime.fromisoformat(row.updated)).total_seconds()
    for unit, size in ("d", 86400), ("h", 3600), ("min", 60):
        if seconds >= size:
            return f"{seconds // size:.0f} {unit} ago"
    return "just now"


def version(row: Row) -> str:
    return f"pinned {row.pin}" if row.pin else row.version or ""


def title(row: Row) -> str:
    return ("[agent] " if row.background else "") + one_line(row.title, 72)


def sessions(rows: Sequence[Row], *, grouped: bool) -> list[str]:
    head, *lines = aligned(
        [
            ["ID", "UPDATED", "STATE", "VERSION", "TITLE"],
            *([row.id, age(row), row.state, version(row), title(row)] for row in rows),
        ]
    )
    passages = (f"\n  …{one_line(row.passage, 100)}…" * bool(row.passage) for row in rows)
    lines = [line + passage for line, passage in zip(lines, passages, strict=True)]
    if not grouped:
        return [head, *lines]
    groups: dict[str | None, list[str]] = {}
    for row, line in zip(rows, lines, strict=True):
        groups.setdefault(row.directory, []).append(f"  {line}")
    table = [f"  {head}"]
    for directory, members in groups.items():
        gone = " (gone)" if directory and not os.path.isdir(directory) else ""
        table += [*aligned([[(directory or "No directory") + gone]]), *members]
    return table


def agents(rows: Sequence[Row]) -> list[str]:
    cells = [
        [row.id, row.state, row.version or "", str(row.pid or "-"), row.directory or "", row.title]
        for row in rows
    ]
    head, *lines = aligned([["ID", "STATE", "VERSION", "PID", "DIRECTORY", "TITLE"], *cells])
    table = [head]
    for row, line in zip(rows, lines, strict=True):
        table += [line, f"  {one_line(row.detail, 200)}"] if row.detail else [line]
    return table
