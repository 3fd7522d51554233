"""Where each package of a list comes from, and whether that has changed.

A pylock.toml names files and not indexes. So a package's origin is its file's address, less the
parts that differ from one release to the next.
"""

import os
import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from moorage_versions.base import urls
from moorage_versions.base.index_settings import LINKS, Index, Indexes
from moorage_versions.base.names import normalize
from moorage_versions.sources import pylock
from moorage_versions.sources.pylock import Package, WheelList

Origins = dict[str, str]  # by package

_PUBLIC_LAYOUT = re.compile(urls.PUBLIC_LAYOUT + "$")
_PUBLIC = "#public"
BESIDE_THE_APP = "a folder beside the app"


def origins(wheels: WheelList) -> Origins:
    """Of the packages that were looked up by name."""
    listed = (p for p in wheels.packages if p["name"] not in wheels.direct and pylock.file_of(p))
    return {package["name"]: _origin(package) for package in listed}


def is_public(origin: str) -> bool:
    return origin.endswith(_PUBLIC)


def index_of(origin: str, indexes: Indexes) -> Index | None:
    """None for the public index, and where the address does not tell."""
    asked = [index for index in indexes.in_force if index.is_asked]
    near = sorted(asked, key=lambda index: -_likeness(origin, index))
    best = [index for index in near if _likeness(origin, index) == _likeness(origin, near[0]) > 0]
    if not best and is_public(origin):
        return indexes.default
    # An index may keep its files on another server.
    best = best or [i for i in asked if bool(i.folder) == os.path.isabs(origin) and i.role != LINKS]
    return best[0] if len({urls.bare(index.url) for index in best}) == 1 else None


def describe(origin: str, indexes: Indexes | None = None) -> str:
    if indexes and (index := index_of(origin, indexes)):
        return str(index)
    return "the public index" if is_public(origin) else urls.veiled(origin)


def moved(before: Mapping[str, str], after: Origins) -> list[str]:
    """The packages that may have been private, and now come from another place."""
    return [name for name in private(before) if name in after and before[name] != after[name]]


def private(origins: Mapping[str, str]) -> list[str]:
    return [name for name, origin in origins.items() if not is_public(origin)]


def report(wheels: WheelList, indexes: Indexes) -> list[str]:
    """A line for each place, unless all came from the public index."""
    by_place: dict[str, list[str]] = {}
    for name, origin in sorted(origins(wheels).items(), key=lambda item: item[0] != wheels.app):
        by_place.setdefault(describe(origin, indexes), []).append(name)
    if list(by_place) == [describe(_PUBLIC)]:
        return []
    return [
        f"From {place}: {', '.join(names[:5])}" + f" and {len(names) - 5} more" * (len(names) > 5)
        for place, names in by_place.items()
    ]


def _origin(package: Package) -> str:
    file = pylock.file_of(package)
    url = urlsplit(urls.bare(file.get("url", "")))
    server = f"{url.scheme}://{url.netloc}" if url.netloc else ""
    folder = os.path.dirname(file.get("path") or unquote(url.path)).replace(os.sep, "/")
    if _PUBLIC_LAYOUT.search(folder):
        return server + _PUBLIC_LAYOUT.sub(_PUBLIC, folder)
    parts = folder.rstrip("/").split("/")
    own = normalize(package["name"]), normalize(str(package.get("version")))
    while parts[1:] and (normalize(parts[-1]) in own or re.fullmatch("[0-9a-f-]+", parts[-1])):
        parts.pop()
    return server + "/".join(parts)


def _likeness(origin: str, index: Index) -> int:
    """How many leading parts their paths share, or 0 if they lie apart."""
    origin = origin.removesuffix(_PUBLIC)
    if not index.folder:
        is_near = urls.server_of(origin) == urls.server_of(index.url)
        return is_near and urls.shared_parts(urlsplit(origin).path, urlsplit(index.url).path)
    is_flat = index.role == LINKS or index.options.get("format") == "flat"
    root = (
        index.folder if is_flat and index.folder.is_dir() else index.folder.parent
    ).as_posix() + "/"
    is_near = f"{origin}/".startswith(root) or root.startswith(f"{origin}/")
    return is_near and urls.shared_parts(origin, index.folder.as_posix())
