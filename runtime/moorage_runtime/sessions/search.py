"""Find the sessions in which something was said.

The files are the truth. A cache holds each one's prompts, replies, questions and answers, without
the tools' output, which is most of a file. Files only grow, so only what is new in one is read.
"""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import jsonl
from moorage_runtime.sessions.questions import REFUSED

if TYPE_CHECKING:
    import sqlite3

_AROUND = 40
_TABLES = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS files (id TEXT PRIMARY KEY, inode INT, size INT, changed INT);
CREATE TABLE IF NOT EXISTS said (id TEXT, folded TEXT);
CREATE INDEX IF NOT EXISTS said_by_id ON said (id);
"""


def cache_of(profile: Profile) -> Path:
    return profile.sessions / ".said-2"


def matches(
    profile: Profile, ids: Sequence[str], words: Sequence[str]
) -> dict[str, dict[str, str]]:
    """For each of the casefolded words: by session, the passage around it."""
    import sqlite3

    try:
        return _matches(profile, cache_of(profile), ids, words)
    except (sqlite3.Error, OSError) as error:  # A damaged cache, or a full or read-only disk.
        if "locked" not in str(error):
            with contextlib.suppress(OSError):
                cache_of(profile).unlink()
        return _matches(profile, None, ids, words)


def keep_only(profile: Profile, ids: set[str], *, after_a_deletion: bool) -> None:
    """Only a deletion is worth waiting for a search, or the loss of what it is building."""
    if not cache_of(profile).exists():
        return
    import sqlite3

    try:
        with _opened(cache_of(profile), wait=2 if after_a_deletion else 0) as cache:
            for session in {row[0] for row in cache.execute("SELECT id FROM files")} - ids:
                _forget(cache, session)
    except sqlite3.Error as error:
        if after_a_deletion or error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            cache_of(profile).unlink(missing_ok=True)  # The next search builds it anew.


def _matches(
    profile: Profile, path: Path | None, ids: Sequence[str], words: Sequence[str]
) -> dict[str, dict[str, str]]:
    passages = """
        SELECT id,
            substr(folded, max(instr(folded, :word) - :around, 1), length(:word) + 3 * :around)
        FROM said WHERE instr(folded, :word)"""
    with _opened(path) as cache:
        _catch_up(cache, profile, ids)
        found = {x: dict(cache.execute(passages, {"word": x, "around": _AROUND})) for x in words}
    for journal in profile.sessions.glob("*.journal"):
        text = _said_in(journal)
        for word in words:
            if (at := text.find(word)) >= 0:
                found[word][journal.stem] = text[
                    max(at - _AROUND, 0) : at + len(word) + 2 * _AROUND
                ]
    return found


@contextlib.contextmanager
def _opened(path: Path | None, wait: float = 60) -> Iterator["sqlite3.Connection"]:
    import sqlite3

    if path:
        os.close(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600))
    with contextlib.closing(sqlite3.connect(path or ":memory:", timeout=wait)) as cache:
        cache.executescript(_TABLES)
        with cache:
            cache.execute("BEGIN IMMEDIATE")
            yield cache


def _catch_up(cache: "sqlite3.Connection", profile: Profile, ids: Sequence[str]) -> None:
    known = {row[0]: row[1:] for row in cache.execute("SELECT * FROM files")}
    folder = f"{profile.sessions}/"
    for session in ids:
        try:
            status = os.stat(path := f"{folder}{session}.jsonl")
        except OSError:
            continue
        now, before = (status.st_ino, status.st_size, status.st_mtime_ns), known.get(session)
        if now != before:
            start = before[1] if before and before[0] == now[0] and before[1] < now[1] else 0
            if before and not start:
                _forget(cache, session)
            cache.execute("INSERT INTO said VALUES (?, ?)", (session, _said_in(Path(path), start)))
            cache.execute("REPLACE INTO files VALUES (?, ?, ?, ?)", (session, *now))


def _forget(cache: "sqlite3.Connection", session: str) -> None:
    for table in "files", "said":
        cache.execute(f"DELETE FROM {table} WHERE id = ?", [session])


def _said_in(path: Path, start: int = 0) -> str:
    with contextlib.suppress(OSError):
        if path.is_file():
            texts = _texts(jsonl.each_record(path, start))
            return "\n".join(filter(None, texts)).casefold().replace("\0", " ")
    return ""


def _texts(records: Iterable[r.Record]) -> Iterator[str]:
    asked = set()
    for record in records:
        if isinstance(record, r.Message):
            yield record.said
            for call in (x for x in record.calls if x.name == "ask_user"):
                asked.add(call.id)
                yield from _question_in(call)
            for result in record.results:
                if result.id in asked and not result.error:
                    yield result.text
                elif result.text.startswith(f"{REFUSED}: "):
                    yield result.text.removeprefix(f"{REFUSED}: ")
        elif isinstance(record, r.Aside):
            yield record.prompt
            yield from _texts(r.messages_of(record))
        elif isinstance(record, r.Queued):
            yield record.text


class _Asked(msgspec.Struct):
    question: str = ""
    choices: list[str] = []


def _question_in(call: r.ToolUse) -> list[str]:
    with contextlib.suppress(ValueError, RecursionError):
        asked = msgspec.json.decode(call.arguments, type=_Asked)
        return [asked.question, *asked.choices]
    return []
