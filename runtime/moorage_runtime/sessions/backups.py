"""The files of a session's directory as they were before the agent changed them, by digest."""

import contextlib
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from moorage_versions.base.files import make_folder, replace_file

MAX_BYTES = 256 << 20  # Of one session. The oldest go first.


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


class Backups:
    def __init__(self, folder: Path | None, keys: Sequence[str]) -> None:
        """With no folder, they stay in memory."""
        self._folder, self._keys = folder, keys
        self._in_memory: dict[str, bytes] = {}

    @property
    def _marks(self) -> dict[bytes, bytes]:
        """No key is ever saved, so a copy holds a mark that only the key itself can resolve."""
        return {x.encode(): f"[key {digest(x.encode())[:16]}]".encode() for x in self._keys}

    def put(self, content: bytes) -> None:
        name = digest(content)
        if not self._folder:
            self._in_memory[name] = content
            return
        for key, mark in self._marks.items():
            content = content.replace(key, mark)
        make_folder(self._folder, 0o700)
        replace_file(self._folder / name, content, 0o600)
        room = MAX_BYTES
        for entry in sorted(os.scandir(self._folder), key=lambda x: -x.stat().st_mtime_ns):
            if (room := room - entry.stat().st_size) < 0:
                os.unlink(entry)

    def get(self, name: str) -> bytes | None:
        if not (self._folder and re.fullmatch(r"[0-9a-f]{64}", name)):
            return self._in_memory.get(name)
        with contextlib.suppress(OSError):
            content = (self._folder / name).read_bytes()
            for key, mark in self._marks.items():
                content = content.replace(mark, key)
            return content if digest(content) == name else None
        return None
