"""The exact list of wheels that every source yields, and that a build is made from."""

import contextlib
import hashlib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Mapping
from datetime import datetime
from pathlib import Path
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote, urlsplit

import msgspec

from moorage_versions.base import urls
from moorage_versions.base.index_settings import Indexes
from moorage_versions.sources import plugins
from moorage_versions.sources.plugins import Plugins
from moorage_versions.sources.spec import Source

if TYPE_CHECKING:
    from moorage_versions.releases.documents import Blob, Carried, Python
    from moorage_versions.releases.reader import Reader
    from moorage_versions.sources.interpreter import Interpreter

Package = dict[str, Any]  # one [[packages]] table of a pylock.toml


class WheelList(NamedTuple):
    app: str
    extras: tuple[str, ...]
    packages: list[Package]
    plugins: Plugins = ()
    exclude_newer: str = ""  # the date that it was resolved as of
    direct: frozenset[str] = frozenset()  # the packages that were not looked up by name alone
    python: str = ""  # the name of the signed Python that comes with them
    # Known only to a list that has just been resolved:
    released: datetime | None = None  # when the app's own file was uploaded
    indexes: Indexes | None = None  # they hold the logins for its URLs
    expected_code: Mapping[str, str] | None = None  # the hashes that the app's modules must have

    @property
    def own(self) -> Package:
        return next(package for package in self.packages if package["name"] == self.app)

    @property
    def version(self) -> str:
        return str(self.own["version"])

    @property
    def digest(self) -> str:
        """Equal for the same files, wherever they are kept."""
        contents = sorted(map(identity, self.packages)) + ([self.python] if self.python else [])
        return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:32]

    def cache_key(self, package: Package) -> str:
        """An sdist that is built with the tools of another date gives another wheel."""
        date = "" if is_a_wheel(package) else self.exclude_newer
        return hashlib.sha256(f"{identity(package)}{date}".encode()).hexdigest()[:32]

    def write(self, path: Path) -> None:
        import tomlkit

        asked = {"app": self.app, "extras": self.extras, "plugins": plugins.to_data(self.plugins)}
        asked |= {"exclude-newer": self.exclude_newer} if self.exclude_newer else {}
        asked |= {"direct": sorted(self.direct)} if self.direct else {}
        asked |= {"python": self.python} if self.python else {}
        document = {"lock-version": "1.0", "created-by": "moorage", "packages": self.packages}
        text = tomlkit.dumps(document | {"tool": {"moorage": asked}})
        path.touch(0o600)  # any part of a URL may be a key
        path.write_bytes(text.encode())

    @classmethod
    def of_build(cls, build: Path) -> "WheelList | None":
        """None if its file is missing or damaged."""
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            document = tomllib.loads((build / "pylock.toml").read_text("utf-8"))
            table, packages = document["tool"]["moorage"], document["packages"]
            listed = msgspec.convert(table.get("plugins", []), Plugins)
            date, direct = table.get("exclude-newer", ""), frozenset(table.get("direct", []))
            if table["app"] in [package["name"] for package in packages]:
                extras, python = tuple(table["extras"]), table.get("python", "")
                return cls(table["app"], extras, packages, listed, date, direct, python)
        return None


class Signed(NamedTuple):
    """The files of a release, and where to download them."""

    reader: "Reader"
    wheels: "list[Blob]"
    python: "Python | None"
    carried: "Carried | None"


class Offer(NamedTuple):
    """What a source has. Nothing large is fetched until it is to be built."""

    wheels: WheelList
    source: Source  # as it is to be remembered
    remarks: tuple[str, ...] = ()
    notes: str = ""
    yanked: Mapping[str, str] = MappingProxyType({})
    signed: "Signed | None" = None
    to_remember: Mapping[str, Any] = MappingProxyType({})  # further keys for state.json
    places: tuple[str, ...] = ()  # says which index gave what
    held_back: str = ""  # says why a newer version was passed over
    python_needed: str = ""  # by that version
    python: "Interpreter | None" = None  # that comes with it, and may have yet to be downloaded

    @classmethod
    def bare(cls, app: str, version: str) -> "Offer":
        """Only to be spoken of, since its wheels are not known."""
        return cls(WheelList(app, (), [{"name": app, "version": version}]), Source("", ""))


def holds_a_key(text: str) -> bool:
    """Whether a URL in it has a login or a query, either of which may be secret."""
    return bool(re.search(r'https?://([^/\s"]*@|[^\s"?]*\?)', text))


def sha256_of(file: dict[str, Any]) -> str:
    return str(file.get("hashes", {}).get("sha256", ""))


def file_of(package: Package) -> dict[str, Any]:
    """Empty for a dependency on a repository or a folder."""
    return dict(
        package.get("wheels", [{}])[0] or package.get("sdist") or package.get("archive", {})
    )


def filename(file: dict[str, Any]) -> str:
    return os.path.basename(
        str(file.get("name") or file.get("path") or unquote(urlsplit(file["url"]).path))
    )


def identity(package: Package) -> str:
    file = file_of(package)
    content = sha256_of(file) or (filename(file) if file else package)
    return f"{package['name']} {package.get('version')} {content}"


def url_of(package: Package, *, at_its_commit: bool = True) -> str:
    """As a requirement names it."""
    if vcs := package.get("vcs"):
        ref = vcs["commit-id"] if at_its_commit else vcs.get("requested-revision")
        place, url = vcs, f"git+{vcs['url']}" + (f"@{ref}" if ref else "")
    else:
        place = file_of(package) or package["directory"]
        url = place.get("url") or Path(place["path"]).as_uri()
    return url + (f"#subdirectory={place['subdirectory']}" if "subdirectory" in place else "")


def is_a_wheel(package: Package) -> bool:
    return "wheels" in package


def from_uv(packages: list[Package], app: str, extras: tuple[str, ...]) -> WheelList:
    """uv lists every file that would fit. Keep the one that is installed."""
    direct = frozenset(p["name"] for p in packages if not p.keys() & {"wheels", "sdist"})
    own: Package = next((package for package in packages if package["name"] == app), {})
    released = file_of(own).get("upload-time")
    return WheelList(app, extras, list(map(narrow, packages)), released=released, direct=direct)


def narrow(package: Package) -> Package:
    kept = {key: package[key] for key in ("name", "version", "vcs", "directory") if key in package}
    if "archive" in package and filename(package["archive"]).endswith(".whl"):
        package = {"wheels": [package["archive"]]}
    if wheels := package.get("wheels"):
        return kept | {"wheels": [_essentials(best(wheels) if wheels[1:] else wheels[0])]}
    return kept | {key: _essentials(package[key]) for key in ("sdist", "archive") if key in package}


def _essentials(file: dict[str, Any]) -> dict[str, Any]:
    url = file.get("url", "")
    # As a path, since uv takes an escaped # in a file URL for the start of a fragment.
    local = urls.path_of(url) if url.startswith("file:") else file.get("path")
    place = {"path": str(Path(local).absolute())} if local else {"url": url}
    rest: dict[str, Any] = {key: file[key] for key in ("size", "subdirectory") if key in file}
    if filename(place) != filename(file):  # as on a host with no folders
        rest["name"] = filename(file)
    return {**place, **rest, "hashes": file.get("hashes", {})}


def best(wheels: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Of wheels that all fit, the one that an installer prefers: the most specific."""
    from packaging.tags import platform_tags
    from packaging.utils import parse_wheel_filename

    platforms = {name: -rank for rank, name in enumerate([*platform_tags(), "any"])}

    def preference(wheel: dict[str, Any]) -> object:
        _, _, build, tags = parse_wheel_filename(filename(wheel))
        abis = {"none": 0, "abi3": 1}
        return max((abis.get(t.abi, 2), platforms.get(t.platform, -1e6), build) for t in tags)

    return max(wheels, key=preference)  # type: ignore[arg-type]
