"""A command's output, of any length, as text for a model or a person."""

import re

MAX_OUTPUT = 40_000
_TAIL_BYTES, _TAIL_LINES = 2000, 8
_ESCAPES = re.compile(r"\x1b(\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(\x07|\x1b\\)?|[ -/]*[0-~])?")


class Output:
    """It keeps the start and the end."""

    def __init__(self) -> None:
        self._kept = bytearray()
        self._left_out = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if (excess := len(self._kept) - MAX_OUTPUT) > 0:
            del self._kept[MAX_OUTPUT // 2 : MAX_OUTPUT // 2 + excess]
            self._left_out += excess

    def text(self) -> str:
        gap = b"\n[%d bytes left out]\n" % self._left_out if self._left_out else b""
        half = MAX_OUTPUT // 2
        return _plain(self._kept[:half] + gap + self._kept[half:])

    def tail(self) -> str:
        lines = _plain(self._kept[-_TAIL_BYTES:]).rstrip("\n").split("\n")
        is_cut = len(self._kept) > _TAIL_BYTES and len(lines) > 1
        return "\n".join(lines[is_cut:][-_TAIL_LINES:])


def _plain(data: bytearray) -> str:
    """Without colours, and with only the last state of each progress bar."""
    lines = _ESCAPES.sub("", data.decode(errors="replace")).split("\n")
    return "\n".join(line.rstrip("\r").rpartition("\r")[2] for line in lines)
