"""What a release promises, read from the docs in its own tree."""

import json
import re
from typing import NamedTuple


class Setting(NamedTuple):
    default: object  # None where there is none
    choices: list[str]


class Reference:
    def __init__(self, tree):
        self._docs = tree / "docs"

    @property
    def flags(self):
        """Each command, such as `sessions show`, and every spelling of its flags."""
        flags = {}
        for heading, text in _sections(self._part("reference.md", "Commands")).items():
            command = re.match(r"moorage((?: [a-z-]+)*)", heading)[1].strip()
            cells = " ".join(row[0] for row in _rows(text) if row[0].startswith("`-"))
            flags[command] = set(re.findall(r"(?<=[` ])--?[a-z][a-z-]*", cells))
        return flags

    @property
    def variables(self):
        rows = _rows(self._part("reference.md", "Places and variables"))
        return {name for row in rows for name in _quoted(row[0])}

    @property
    def settings(self):
        return {
            key.strip("`"): Setting(
                json.loads(default.strip("`") or "null"), _quoted(meaning.partition("One of")[2])
            )
            for key, default, meaning in _rows(self._part("reference.md", "Settings"))
        }

    @property
    def routes(self):
        """Each route, such as `GET /api/sessions/{id}`, and the fields that it takes."""
        rows = _rows(self._part("web.md", "Routes"))
        return {row[0].strip("`"): set(_quoted(re.sub(r"\(.*?\)", "", row[1]))) for row in rows}

    @property
    def methods(self):
        """Each method of the control protocol, and the types of its parameters."""
        return _fields(self._part("protocol.md", "Methods"))

    @property
    def objects(self):
        return _fields(self._part("protocol.md", "Objects"))

    @property
    def events(self):
        """Events, and the records and blocks that they carry, by their `type`."""
        return (
            _fields(self._part("protocol.md", "Passing events"))
            | _fields(self._part("session-format.md", "Records"))
            | _fields(self._part("session-format.md", "Blocks"))
        )

    def _part(self, page, heading):
        return _sections((self._docs / page).read_text(), "##")[heading]


def _sections(text, level="###"):
    _, *parts = re.split(rf"^{level} `?(.+?)`?\n", text, flags=re.M)
    assert parts, f"no {level} heading in: {text[:200]}"
    return dict(zip(parts[::2], parts[1::2], strict=True))


def _rows(text):
    """The cells of the rows whose first cell is code."""
    lines = re.findall(r"^\| (`.*)\|$", text, re.M)
    return [[cell.strip() for cell in re.split(r"(?<!\\)\|", line)] for line in lines]


def _fields(text):
    return {
        name: {row[0].strip("`"): row[1] for row in _rows(section)}
        for name, section in _sections(text).items()
    }


def _quoted(text):
    return re.findall(r"`([^`]+)`", text)
