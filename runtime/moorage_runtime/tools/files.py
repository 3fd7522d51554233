"""Read, write and edit files."""

import os
import re
import stat
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta

from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.tools.action import MAX_OUTPUT, Action, ToolError, locate
from moorage_versions.base.files import replace_file

MAX_EDITED_BYTES = 16 << 20
_MAX_COMPARED_LINES = 4000
_MAX_DIFF = 200_000
_CONTEXT = 3


class Read(msgspec.Struct):
    """Read a text file."""

    path: str
    offset: Annotated[int, Meta(description="The first line, counted from 1.")] = 1
    limit: Annotated[int, Meta(ge=1, description="How many lines.")] = 2000

    def plan(self, directory: Path) -> Action:
        path, name = locate(directory, self.path)
        return Action(name, lambda stop: self._read(path, stop), harmless=not os.path.isabs(name))

    def _read(self, path: Path, interrupts: Interrupts) -> str:
        _require_file(path)
        first, number, text = max(self.offset, 1), 1, bytearray()
        with open(path, "rb") as file, interrupts:
            while piece := file.readline(MAX_OUTPUT):
                if number >= first + self.limit or len(text) + len(piece) > MAX_OUTPUT:
                    rest = f"Read on with offset {number}."
                    if number == first:
                        rest = f"Line {number} is cut here; the shell can show the rest."
                    return f"{text.decode(errors='replace')}\n[{rest}]"
                if number >= first:
                    text += piece
                number += piece.endswith(b"\n")
        return text.decode(errors="replace") or f"[The file ends before line {first}.]"


class Write(msgspec.Struct):
    """Create a file, or replace all of it."""

    path: str
    content: str

    def plan(self, directory: Path) -> Action:
        path, name = locate(directory, self.path)
        return _change(path, name, _content(path), self.content.encode())


class Edit(msgspec.Struct):
    """Replace exact text in a file. `old` must occur once, unless `all` is set."""

    path: str
    old: str
    new: str
    all: bool = False

    def plan(self, directory: Path) -> Action:
        path, name = locate(directory, self.path)
        if (before := _content(path)) is None:
            raise ToolError(f"There is no file {name}.")
        old, new = self.old.encode(), self.new.encode()
        if before.count(b"\r\n") * 2 > before.count(b"\n"):
            old, new = (re.sub(rb"\r?\n", b"\r\n", text) for text in (old, new))
        count = before.count(old) if old else 0
        if count == 0:
            raise ToolError(f"`old` does not occur in {name}. Read the file, and copy it exactly.")
        if count > 1 and not self.all:
            raise ToolError(f"`old` occurs {count} times in {name}. Add context, or set `all`.")
        if len(before) + count * (len(new) - len(old)) > MAX_EDITED_BYTES:
            raise ToolError(f"{name} would be larger than 16 MiB.")
        return _change(path, name, before, before.replace(old, new))


def _require_file(path: Path) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ToolError(f"{path} is not a regular file. Use search to list a folder.")


def _content(path: Path) -> bytes | None:
    if not path.exists():
        return None
    _require_file(path)
    if path.stat().st_size > MAX_EDITED_BYTES:
        raise ToolError(f"{path} is larger than 16 MiB. Change it with the shell.")
    return path.read_bytes()


def _change(path: Path, name: str, before: bytes | None, after: bytes) -> Action:
    def run(_: Interrupts) -> str:
        if _content(path) != before or os.path.realpath(path) != str(path):
            raise ToolError(f"{name} changed while permission was asked. Read it again.")
        if before is None:
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, after)
            return f"Created {name}."
        if not os.access(path, os.W_OK):
            raise ToolError(f"{name} is read-only.")
        mode = stat.S_IMODE(path.stat().st_mode)
        replace_file(path, after, mode)
        path.chmod(mode)  # Past the umask.
        return f"Changed {name}."

    return Action(name, run, diff=diff(name, before or b"", after))


def diff(name: str, before: bytes, after: bytes) -> str:
    """A unified diff. Only the stretch that differs is compared, as difflib is quadratic."""
    import difflib

    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head = _shared(old, new)
    tail = max(_shared(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    head = max(head - _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        lines = [b"@@ -1,%d +1,%d @@" % (len(old), len(new))]
        lines += [b"-" + line for line in old] + [b"+" + line for line in new]
    else:
        lines = list(difflib.diff_bytes(difflib.unified_diff, old, new, n=_CONTEXT))[2:]
    for index, line in enumerate(lines):
        if line.startswith(b"@@"):
            lines[index] = re.sub(rb"(?<=[-+])\d+", lambda n: b"%d" % (int(n[0]) + head), line)
    text = b"".join(line.rstrip(b"\r\n") + b"\n" for line in lines).decode(errors="replace")
    if len(text) > _MAX_DIFF:
        text = text[:_MAX_DIFF] + "\n[The rest of the diff is left out.]\n"
    return f"--- {name}\n+++ {name}\n{text}" if text else ""


def _shared(old: list[bytes], new: list[bytes]) -> int:
    """How many lines both start with."""
    differing = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
