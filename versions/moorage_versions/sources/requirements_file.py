"""Read the plugins that a requirements file names."""

import re
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from moorage_versions.base import toml, urls
from moorage_versions.base.messages import Failure, notice
from moorage_versions.sources import plugins
from moorage_versions.sources.plugins import Plugin

MAX_BYTES = 4 << 20
MAX_FILES = 100

_INSTEAD = {
    "-i": "--default-index",
    "--index-url": "--default-index",
    "--extra-index-url": "--index",
    "-f": "UV_FIND_LINKS",
    "--find-links": "UV_FIND_LINKS",
    "-c": "UV_CONSTRAINT",
    "--constraint": "UV_CONSTRAINT",
}


def read(path: Path) -> list[Plugin]:
    """With those of the files that it includes."""
    found, waiting, seen = [], [path], set()
    for file in waiting:
        if file.resolve() in seen:
            continue
        seen.add(file.resolve())
        if len(seen) > MAX_FILES:
            raise Failure(f"{path} includes more than {MAX_FILES} files")
        for number, line in _lines(file):
            try:
                if included := re.fullmatch(r"(?:-r\s*|--requirement[\s=]+)(.+)", line):
                    waiting.append(file.parent / included[1])
                else:
                    found.append(_plugin(line))
            except Failure as failure:
                raise Failure(f"{file}, line {number}: {failure.what}", *failure.advice) from None
            if len(found) > plugins.MAX_PLUGINS:
                raise Failure(f"{path} names more than {plugins.MAX_PLUGINS} packages")
    return found


def _lines(file: Path) -> Iterator[tuple[int, str]]:
    try:
        text = toml.text_of(file, MAX_BYTES, "4 MiB", may_wait=True)
    except ValueError as error:
        raise Failure(f"cannot read {file}", cause=str(error)) from None
    parts: list[str] = []
    for number, line in enumerate([*text.split("\n"), ""], 1):
        line = re.split(r"(?:^|\s)#", line, maxsplit=1)[0].strip()
        parts.append(line.removesuffix("\\"))
        if not line.endswith("\\"):
            if whole := " ".join(parts).strip():
                yield number + 1 - len(parts), whole
            parts = []


def _plugin(line: str) -> Plugin:
    line, *hashes = (part.strip() for part in re.split(r"\s--hash[\s=]", line))
    if editable := re.fullmatch(r"(?:-e\s*|--editable[\s=]+)(.+)", line):
        line = editable[1]
        notice(f"note: a build never changes, so it gets a copy of {urls.masked(line)}")
    if line.startswith("-"):
        option = re.split(r"[\s=]", line)[0][:40]
        advice = f", and use {_INSTEAD[option]}" if option in _INSTEAD else ""
        raise Failure(f"{option} has no meaning among plugins", f"take that line out{advice}")
    return replace(plugins.parse(line), hashes=tuple(hashes))
