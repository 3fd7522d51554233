"""Read, write and edit files."""

import codecs
import contextlib
import io
import os
import stat
from pathlib import Path
from typing import IO, Annotated

from msgspec import Meta

from moorage_runtime.base import system
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.sessions.backups import digest
from moorage_runtime.tools.action import Action, Arguments, ToolError, Workspace
from moorage_runtime.tools.diff import diff
from moorage_runtime.tools.output import MAX_OUTPUT
from moorage_runtime.tools.overwrite import overwrite
from moorage_runtime.tools.view import NOT_UTF8, View, legible, with_plain_ends

MAX_EDITED_BYTES = 16 << 20
_SNIFFED = 8192


class Read(Arguments):
    """Read a text file."""

    path: str
    offset: Annotated[int, Meta(description="The first line, counted from 1.")] = 1
    limit: Annotated[int, Meta(ge=1, description="How many lines.")] = 2000

    def plan(self, workspace: Workspace) -> Action:
        path, name = workspace.locate(self.path)
        seen: dict[str, str] = {}

        def run(interrupts: Interrupts) -> str:
            _require_file(path)
            with open(path, "rb") as file, interrupts:
                if kind := _binary_kind(file.peek(_SNIFFED)):
                    return f"[{kind} of {path.stat().st_size} bytes. It is not shown.]"
                if path.stat().st_size > MAX_EDITED_BYTES:
                    return self._lines(file)[0]
                content = file.read(MAX_EDITED_BYTES)
            text, stopped_at = self._lines(io.BytesIO(content))
            known = workspace.seen(str(path))
            seen[str(path)] = _now_seen(known, digest(content), self.offset, stopped_at)
            return text

        is_secret = workspace.holds_secrets(self.path)
        harmless = not (os.path.isabs(name) or is_secret)
        return Action(name, run, harmless, is_secret=is_secret, seen=seen)

    def _lines(self, file: IO[bytes]) -> tuple[str, int | None]:
        """Also the first line that was left out at the end, if any was."""
        stopped_at = None
        first, number, content, notes = max(self.offset, 1), 1, bytearray(), []
        while piece := file.readline(MAX_OUTPUT):
            if number >= first + self.limit or len(content) + len(piece) > MAX_OUTPUT:
                cut = f"Line {number} is cut here; the shell can show the rest."
                notes.append(cut if number == first else f"Read on with offset {number}.")
                stopped_at = number
                if number == first:  # perhaps within a character
                    content = content.rstrip(bytes(range(0x80, 0x100)))
                break
            if number >= first:
                content += piece
            number += piece.endswith(b"\n")
        text, is_utf8 = legible(bytes(content))
        notes += [f"This file {NOT_UTF8}."] * (not is_utf8)
        text = "\n".join([text, *(f"[{x}]" for x in notes)])
        return text or f"[The file ends before line {first}.]", stopped_at


class Write(Arguments):
    """Create a file, or replace all of one that you have read."""

    path: str
    content: str

    def plan(self, workspace: Workspace) -> Action:
        path, name = workspace.locate(self.path)
        if (before := content_of(path)) is None:
            return _change(workspace, path, None, self.content.encode())
        view = _view(workspace, name, before)
        if before and (known := workspace.seen(str(path))) != digest(before):
            raise ToolError(_why_not_replace(name, known, digest(before)))
        return _change(workspace, path, before, view.to_bytes(self.content, quoted=False))


class Edit(Arguments):
    """Replace exact text in a file. `old` must occur once, unless `all` is set."""

    path: str
    old: str
    new: str
    all: bool = False

    def plan(self, workspace: Workspace) -> Action:
        path, name = workspace.locate(self.path)
        if (before := content_of(path)) is None:
            raise ToolError(f"There is no file {name}.")
        view = _view(workspace, name, before)
        old, new = (with_plain_ends(x).removeprefix("\ufeff") for x in (self.old, self.new))
        count = view.text.count(old) if old else 0
        if count == 0:
            cause = "" if view.is_utf8 else f" It {NOT_UTF8}."
            raise ToolError(
                f"`old` does not occur in {name}.{cause} Read the file, and copy it exactly."
            )
        if count > 1 and not self.all:
            raise ToolError(f"`old` occurs {count} times in {name}. Add context, or set `all`.")
        if len(before) + count * (len(new) - len(old)) > MAX_EDITED_BYTES:
            raise ToolError(f"{name} would be larger than 16 MiB.")
        action = _change(
            workspace, path, before, view.to_bytes(view.text.replace(old, new), quoted=True)
        )
        # An edit keeps what the model has not read, and the model has then still not read it.
        return action if workspace.seen(str(path)) == digest(before) else action._replace(seen={})


def content_of(path: Path) -> bytes | None:
    if not path.exists():
        return None
    _require_file(path)
    if path.stat().st_size > MAX_EDITED_BYTES:
        raise ToolError(f"{path} is larger than 16 MiB. Change it with the shell.")
    return path.read_bytes()


def is_binary(path: Path) -> bool:
    with open(path, "rb") as file:
        return bool(_binary_kind(file.read(_SNIFFED)))


def _now_seen(known: str | None, present: str, offset: int, stopped_at: int | None) -> str:
    """As in `Message.seen`: the digest and, until all is read, the first line that is not."""
    if known == present:
        return present
    read, _, line = (known or "").partition(":")
    unread = int(line) if read == present and line.isdecimal() else 1
    if offset > unread:
        return f"{present}:{unread}"
    return present if stopped_at is None else f"{present}:{max(unread, stopped_at)}"


def _why_not_replace(name: str, known: str | None, present: str) -> str:
    read, _, line = (known or "").partition(":")
    if not known:
        return f"{name} exists, and you have not read it. Read it first, or choose another name."
    if read != present:
        return f"{name} has changed since you read it, and this would undo that. Read it again."
    return f"You have not read {name} from line {line} on. Read the rest first, or use edit."


def _require_file(path: Path) -> None:
    if not stat.S_ISREG(path.stat().st_mode):
        raise ToolError(f"{path} is not a regular file. Use search to list a folder.")


def _binary_kind(start: bytes) -> str:
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "A file in UTF-16, not UTF-8,"
    start = start[:_SNIFFED]
    controls = len(start) - len(start.translate(None, bytes([*range(7), *range(14, 27)])))
    is_binary = b"\0" in start or start.startswith(b"%PDF-") or controls * 32 > len(start) > 64
    return "A binary file" * is_binary


def _view(workspace: Workspace, name: str, content: bytes) -> View:
    if kind := _binary_kind(content):
        raise ToolError(f"{kind.rstrip(',')}: {name} cannot be changed as text. Use the shell.")
    return View(name, content, workspace.keys)


def _change(workspace: Workspace, path: Path, before: bytes | None, after: bytes) -> Action:
    name = workspace.name_of(path)

    def run(_: Interrupts) -> str:
        folder = workspace.lock_folder
        with system.folder_lock(folder) if folder and folder.is_dir() else contextlib.nullcontext():
            return change()

    def change() -> str:
        if content_of(path) != before or os.path.realpath(path) != str(path):
            raise ToolError(f"{name} changed while this call waited. Read it again.")
        if before == after:
            return f"{name} is that already. Its line ends are always kept."
        if before is not None and not os.access(path, os.W_OK):
            raise ToolError(f"{name} is read-only.")
        workspace.before_change(path, before, after)
        overwrite(path, before, after)
        return f"{'Created' if before is None else 'Changed'} {name}."

    return Action(
        name,
        run,
        diff=diff(name, before or b"", after),
        guarded=workspace.is_guarded(path),
        seen={str(path): digest(after)},
    )
