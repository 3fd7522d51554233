"""The exact list of wheels that every source yields, and that a build is made from."""

import hashlib
import json
import tomllib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from moorage_versions.sources.spec import Source

Package = dict[str, Any]  # one [[packages]] table of a pylock.toml


class Lock(NamedTuple):
    app: str
    extras: tuple[str, ...]
    packages: list[Package]

    @property
    def own(self) -> Package:
        return next(package for package in self.packages if package["name"] == self.app)

    @property
    def version(self) -> str:
        return str(self.own["version"])

    @property
    def digest(self) -> str:
        """Equal for the same files, wherever they are kept."""
        contents = sorted(map(identity, self.packages))
        return hashlib.sha256(json.dumps(contents).encode()).hexdigest()[:32]

    def write(self, path: Path) -> None:
        import tomlkit

        tool = {"moorage": {"app": self.app, "extras": list(self.extras)}}
        document = {"lock-version": "1.0", "created-by": "moorage", "packages": self.packages}
        path.write_text(tomlkit.dumps(document | {"tool": tool}), "utf-8")

    @classmethod
    def read(cls, path: Path) -> "Lock":
        document = tomllib.loads(path.read_text("utf-8"))
        tool = document["tool"]["moorage"]
        return cls(tool["app"], tuple(tool["extras"]), document["packages"])


class Offer(NamedTuple):
    """What a source has. Nothing large is fetched until `download` is called."""

    lock: Lock
    source: Source  # as it is to be remembered
    remarks: tuple[str, ...] = ()
    notes: str = ""
    yanked: Mapping[str, str] = MappingProxyType({})
    download: Callable[[], None] = lambda: None


def sha256_of(file: dict[str, Any]) -> str:
    return str(file.get("hashes", {}).get("sha256", ""))


def file_of(package: Package) -> dict[str, Any]:
    """Empty for a dependency on a repository or a folder."""
    return dict(
        package.get("wheels", [{}])[0] or package.get("sdist") or package.get("archive", {})
    )


def filename(file: dict[str, Any]) -> str:
    return str(file.get("path") or unquote(urlsplit(file["url"]).path)).rpartition("/")[2]


def identity(package: Package) -> str:
    file = file_of(package)
    content = sha256_of(file) or (filename(file) if file else package)
    return f"{package['name']} {package.get('version')} {content}"


def from_uv(text: str, app: str, extras: tuple[str, ...]) -> Lock:
    """uv lists every file that would fit. Keep the one that is installed."""
    return Lock(app, extras, [_narrow(package) for package in tomllib.loads(text)["packages"]])


def _narrow(package: Package) -> Package:
    kept = {key: package[key] for key in ("name", "version", "vcs", "directory") if key in package}
    if "archive" in package and filename(package["archive"]).endswith(".whl"):
        package = {"wheels": [package["archive"]]}
    if wheels := package.get("wheels"):
        return kept | {"wheels": [_essentials(best(wheels) if wheels[1:] else wheels[0])]}
    return kept | {key: _essentials(package[key]) for key in ("sdist", "archive") if key in package}


def _essentials(file: dict[str, Any]) -> dict[str, Any]:
    url = file.get("url", "")
    # As a path, since uv takes an escaped # in a file URL for the start of a fragment.
    local = unquote(urlsplit(url).path) if url.startswith("file:") else file.get("path")
    place = {"path": str(Path(local).absolute())} if local else {"url": url}
    rest: dict[str, Any] = {key: file[key] for key in ("size", "subdirectory") if key in file}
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
