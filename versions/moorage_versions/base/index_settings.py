"""The indexes that the user has named, for uv and for pip, as one list.

`read` gives them in uv's order of precedence, with pip's after uv's.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any

import msgspec
from msgspec.structs import replace

from moorage_versions.base import pip_config, urls, uv_config
from moorage_versions.base.pip_config import PipConfig
from moorage_versions.base.uv_config import UvFile

EXTRA, DEFAULT, LINKS = "extra", "default", "links"
VARIABLES = ["UV_DEFAULT_INDEX", "UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_INDEX_URL", "UV_FIND_LINKS"]


class Index(msgspec.Struct, frozen=True, omit_defaults=True):
    url: str
    role: str  # EXTRA is asked before DEFAULT. The files of LINKS are offered beside any index's
    setting: str  # the option, variable or file that named it
    name: str = ""
    for_pip: bool = False
    options: dict[str, Any] = {}  # the other keys of its [[index]] table

    def __str__(self) -> str:
        if self.folder:
            return str(self.folder)
        shown = urls.veiled(url := urls.bare(self.url))
        return f"{shown} ({self.name})" if self.name and shown != url else shown

    @property
    def folder(self) -> Path | None:
        return Path(urls.path_of(self.url)) if self.url.startswith("file:") else None

    @property
    def is_asked(self) -> bool:
        return not (self.options.get("explicit") or self.options.get("proxy-for"))

    @property
    def is_gone(self) -> bool:
        return self.folder is not None and not os.path.exists(self.folder)


class Indexes(msgspec.Struct, frozen=True, omit_defaults=True):
    all: tuple[Index, ...] = ()
    no_index: bool = False  # the public index is not asked, even if there is no other default
    strategy: str = ""
    keyring: str = ""
    settings: dict[str, Any] = {}  # further keys of a uv.toml, which beat the user's. None unsets

    @property
    def default(self) -> Index | None:
        return next((index for index in self.all if index.role == DEFAULT), None)

    @property
    def in_force(self) -> list[Index]:
        """Of several defaults, or several indexes of one name, the first counts."""
        found: dict[object, Index] = {}
        names = set()
        for index in self.all:
            if not (index.name and index.name in names):
                found.setdefault(index.role == DEFAULT or (index.role, urls.bare(index.url)), index)
                names.add(index.name)
        return list(found.values())


def read() -> Indexes:
    return of(pip_config.read(), uv_config.read())


def of(pip: PipConfig, files: list[UvFile]) -> Indexes:
    uvs, pips = list(in_files(files, os.environ)), list(_for_pip(pip, files))
    uv_says_none = next((f.keys.no_index for f in files if f.keys.no_index is not None), False)
    no_index = uv_says_none or pip.is_on("no-index") or any(f.keys.pip.no_index for f in files)
    found = [index for index in uvs if index.role == LINKS or not uv_says_none]
    # pip passes over a folder that does not exist, and uv would stop at it.
    found += [i for i in pips if (i.role == LINKS or not no_index) and not i.is_gone]

    strategies = [os.getenv("UV_INDEX_STRATEGY"), *(file.keys.index_strategy for file in files)]
    keyrings = [os.getenv("UV_KEYRING_PROVIDER"), *(file.keys.keyring_provider for file in files)]
    keyrings += [file.keys.pip.keyring_provider for file in files]
    if pip.get("keyring-provider") not in ("", "disabled"):
        keyrings.append("subprocess")  # the only way that uv has
    return Indexes(tuple(found), no_index, _first(strategies), _first(keyrings))


def parse(text: str, role: str, setting: str, folder: Path = Path()) -> Index:
    """`text` is a URL, or a path from `folder`. It may begin with `NAME=`."""
    named = re.fullmatch(r"([\w.-]+)=(.+)", text) if role != LINKS else None
    name, place = named.groups() if named else ("", text)
    if "://" not in place and not place.startswith("file:"):
        place = Path(os.path.abspath(folder / os.path.expanduser(place))).as_uri()
    return Index(urls.require_readable(place, f"an index in {setting}"), role, setting, name)


def in_files(
    files: list[UvFile], variables: Mapping[str, str] = MappingProxyType({})
) -> Iterator[Index]:
    """Those for uv, with the `variables` that name some."""

    def variable(name: str, role: str, separator: str | None = None) -> Iterator[Index]:
        text = variables.get(name, "")
        entries = [text] if role == DEFAULT else text.split(separator)
        return (parse(entry.strip(), role, name) for entry in entries if entry.strip())

    def key(name: str, role: str) -> Iterator[Index]:
        return (index for file in files for index in _in_file(file, getattr(file.keys, name), role))

    yield from variable("UV_DEFAULT_INDEX", DEFAULT)
    yield from variable("UV_INDEX", EXTRA)
    for file in files:
        for table in file.keys.index:
            role = DEFAULT if table.get("default") else EXTRA
            options = {k: v for k, v in table.items() if k not in ("url", "name", "default")}
            for index in _in_file(file, table["url"], role):
                yield replace(index, name=table.get("name", ""), options=options)
    yield from variable("UV_EXTRA_INDEX_URL", EXTRA)
    yield from key("extra_index_url", EXTRA)
    yield from variable("UV_INDEX_URL", DEFAULT)
    yield from key("index_url", DEFAULT)
    yield from variable("UV_FIND_LINKS", LINKS, ",")
    yield from key("find_links", LINKS)


def _for_pip(pip: PipConfig, files: list[UvFile]) -> Iterator[Index]:
    """Also from uv's [pip] table: whoever names a private index there wants it asked."""
    for option, role in ("index-url", DEFAULT), ("extra-index-url", EXTRA), ("find-links", LINKS):
        entries = pip.get(option).split() if role != DEFAULT else filter(None, [pip.get(option)])
        for entry in entries:
            yield replace(parse(entry, role, pip.places[option]), for_pip=True)
        for file in files:
            yield from _in_file(file, getattr(file.keys.pip, option.replace("-", "_")), role)


def _in_file(file: UvFile, value: str | list[str], role: str) -> list[Index]:
    entries = [value] if isinstance(value, str) else value
    return [parse(entry, role, str(file.path), file.path.parent) for entry in entries if entry]


def _first(values: Iterable[str | None]) -> str:
    return next(filter(None, values), "")
