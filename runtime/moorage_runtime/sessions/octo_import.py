"""Bring in the session files of the octo agent."""

import os
import re
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import jsonl
from moorage_runtime.sessions.history import title_of
from moorage_runtime.sessions.writer_lock import WriterLock
from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.messages import Failure

_PLACEHOLDER_TITLE = "*Octo Agent"


class _Block(msgspec.Struct):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: msgspec.Raw = msgspec.Raw(b"{}")
    tool_use_id: str = ""
    result: str = ""
    is_error: bool = False
    thinking: str = ""
    signature: str = ""
    image_path: str = ""
    image_description: str = ""


class _Message(msgspec.Struct):
    role: Literal["user", "assistant", "system"] = "user"
    created_at: str = ""
    blocks: list[_Block] | None = None
    content: str = ""


class _Kind(msgspec.Struct):
    type: str


class _Line(_Kind):
    id: str = ""
    created_at: str = ""
    title: str = ""
    working_dir: str = ""
    branched_from: str = ""
    message: _Message | None = None


def find_files(paths: Iterable[Path]) -> list[Path]:
    return [
        file
        for path in paths
        for file in (sorted(path.glob("*.jsonl")) if path.is_dir() else [path])
    ]


def import_file(profile: Profile, path: Path) -> tuple[str, bool, list[int]]:
    """The session's id, whether it is new here, and the damaged lines that were skipped."""
    with open(path, "rb") as file:
        meta, records, damaged = convert(file, path.stem)
    if not any(isinstance(record, r.Message) for record in records):
        raise Failure(f"{path} holds no octo messages, which are JSON objects, one a line")
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}", meta.id):
        raise Failure(f"{path} has the id {meta.id!r}, which cannot name a file")
    if meta.directory:
        meta.directory = os.path.realpath(meta.directory)
    target = profile.session_file(meta.id)
    if target.exists():
        return meta.id, False, []
    lock = WriterLock(profile, meta.id)
    try:
        make_folder(profile.sessions, 0o700)
        replace_file(target, jsonl.encode([meta, *records]), 0o600)
        changed = path.stat().st_mtime_ns  # It keeps its place among the newest.
        os.utime(target, ns=(changed, changed))
    finally:
        lock.release()
    return meta.id, True, damaged


def convert(source: Iterable[bytes], stem: str) -> tuple[r.Meta, list[r.Record], list[int]]:
    meta = r.Meta(r.FORMAT, stem, version=__version__, seq=1)
    messages: list[r.Message] = []
    title, damaged = "", []
    for number, text in enumerate(source, 1):
        text = text.removeprefix(b"\xef\xbb\xbf")
        try:
            kind = msgspec.json.decode(text, type=_Kind).type
            if kind not in ("meta", "message", "title", "working_dir"):
                continue
            line = msgspec.json.decode(text, type=_Line)
            if line.message and line.message.role != "system":
                earlier = messages[-1].seq if messages else meta.seq
                messages.append(_message(line.message, earlier))
        except (ValueError, RecursionError):
            if text.endswith(b"\n") and text.strip():  # Else it is a torn write.
                damaged.append(number)
            continue
        if kind == "meta":
            meta.id, meta.branched_from = line.id or stem, line.branched_from or None
            meta.seq = max(1, _microseconds(line.created_at))
        title = line.title or title
        if os.path.isabs(line.working_dir) and "\0" not in line.working_dir:
            meta.directory = line.working_dir
    if title in ("", _PLACEHOLDER_TITLE):
        title = next((message.text for message in messages if message.is_prompt), "")
    last = messages[-1].seq if messages else meta.seq
    return meta, [*messages, r.Title(title_of(title), seq=last + 1)], damaged


def _message(message: _Message, earlier: int) -> r.Message:
    blocks = [block for block in map(_block, message.blocks or ()) if block]
    seq = max(earlier + 1, _microseconds(message.created_at))
    return r.Message(message.role, blocks, message.content, seq=seq)


def _block(block: _Block) -> r.Block | None:
    match block.type:
        case "text":
            return r.Text(block.text)
        case "tool_use":
            return r.ToolUse(block.id, block.name, bytes(block.input).decode())
        case "tool_result":
            return r.ToolResult(block.tool_use_id, block.result, block.is_error)
        case "thinking":
            return r.Thinking(block.thinking, block.signature)
        case "image":
            return r.Text(f"\n[image {block.image_path}] {block.image_description}".rstrip())
    return None


def _microseconds(timestamp: str) -> int:
    try:
        return int(datetime.fromisoformat(timestamp).timestamp() * 1e6)
    except (ValueError, OverflowError):
        return 0
