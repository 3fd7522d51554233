"""A file as the model sees it, and the way back from the model's text to the file. No I/O.

The model cannot see a key, a byte that is not UTF-8, a BOM or the kind of a line's end. What it
cannot see it cannot write, so those are taken from the file as it was.
"""

import re
from collections import defaultdict, deque
from collections.abc import Sequence

from moorage_runtime.base.secrets import HIDDEN
from moorage_runtime.tools.action import ToolError
from moorage_runtime.tools.diff import shared_start

NOT_UTF8 = "is not UTF-8, and each byte that is not shows as \ufffd"
_BOM = "\ufeff"
_STRAY = re.compile("[\udc80-\udcff]")  # A byte, as `surrogateescape` keeps it.
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


def legible(content: bytes) -> tuple[str, bool]:
    """The text, and whether it is all UTF-8."""
    text, strays = _STRAY.subn("\ufffd", content.decode(errors="surrogateescape"))
    return text, not strays


def with_plain_ends(text: str) -> str:
    return re.sub(r"(?<!\r)\r+\n", "\n", text)


class View:
    def __init__(self, name: str, content: bytes, keys: Sequence[str]) -> None:
        whole = content.decode(errors="surrogateescape")
        self._name, self._bom = name, _BOM * whole.startswith(_BOM)
        self._whole = whole = whole.removeprefix(_BOM)
        self._keys = [key for key in keys if key in whole]
        self._end = "\r\n" if whole.count("\r\n") * 2 > whole.count("\n") else "\n"
        self.is_utf8 = not _STRAY.search(whole)
        self.text = with_plain_ends(_STRAY.sub("\ufffd", whole))
        for key in self._keys:
            self.text = self.text.replace(key, HIDDEN)

    def to_bytes(self, text: str, *, quoted: bool) -> bytes:
        """With `quoted`, the model has named what goes, so it may drop what it cannot see."""
        if "\n" in self._whole:
            text = with_plain_ends(text)
        bom = self._bom
        if text.startswith(_BOM) and not self.text.startswith(_BOM):
            bom, text = _BOM, text.removeprefix(_BOM)
        if self._whole != self.text or not self.is_utf8:
            text = "".join(self._restored(_LINE.findall(text), quoted))
        return (bom + text).encode(errors="surrogateescape")

    def _restored(self, new: list[str], quoted: bool) -> list[str]:
        real, old = _LINE.findall(self._whole), _LINE.findall(self.text)
        head = shared_start(old, new)
        tail = shared_start(old[head:][::-1], new[head:][::-1])
        places: defaultdict[str, deque[int]] = defaultdict(deque)
        for place in range(head, len(old) - tail):
            places[old[place]].append(place)
        middle, written = new[head : len(new) - tail], []
        for index, line in enumerate(middle):
            if places.get(line):
                middle[index] = real[places[line].popleft()]
            else:
                written.append(index)
        gone = [real[place] for place in sorted(x for left in places.values() for x in left)]
        lines = self._with_strays([middle[index] for index in written], gone, quoted)
        for index, line in zip(written, lines, strict=True):
            middle[index] = self._with_keys(line, gone).replace("\n", self._end)
        return [*real[:head], *middle, *real[len(real) - tail :]]

    def _with_strays(self, lines: list[str], gone: list[str], quoted: bool) -> list[str]:
        if self.is_utf8:
            return lines
        unseen = deque(re.findall("[\udc80-\udcff\ufffd]", "".join(gone)))
        text = "".join(lines)
        marks, added = text.count("\ufffd"), set(text) - set(self.text)
        if (marks != len(unseen) and (marks or not quoted)) or not "".join(added).isascii():
            raise ToolError(
                f"{self._name} {NOT_UTF8}. This would lose such a byte, or mix two encodings. "
                "Change its ASCII text with edit, or convert it with iconv."
            )
        return [re.sub("\ufffd", lambda _: unseen.popleft(), line) for line in lines]

    def _with_keys(self, line: str, gone: list[str]) -> str:
        if HIDDEN not in line or not self._keys:
            return line
        before = line.partition(HIDDEN)[0]
        lost = [key for key in self._keys if any(key in old for old in gone)]
        in_place = [key for key in self._keys if any(old.startswith(before + key) for old in gone)]
        if len(keys := in_place or lost or self._keys) > 1 or line.count(HIDDEN) > 1:
            raise ToolError(
                f"It is not clear which key {HIDDEN} stands for. Leave such lines of {self._name} "
                "as they are, or change one at a time."
            )
        return line.replace(HIDDEN, keys[0])
