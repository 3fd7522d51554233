"""Have uv choose the wheels for an app and its plugins."""

import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import LINKS, Index, Indexes
from moorage_versions.base.messages import Failure
from moorage_versions.sources import child_settings, projects, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.local_wheel import Maker, name_and_version
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.spec import INDEX, Source
from moorage_versions.store import cache


class Wanted(NamedTuple):
    name: str
    requirement: str  # what uv is asked for
    source: Source
    python: Interpreter
    others: tuple[str, ...] = ()  # further requirements
    exclude_newer: str = ""
    preferred: Mapping[str, str] = MappingProxyType({})  # versions to keep where they will do
    maker: Maker | None = None  # of wheels, for the folders that uv lists
    constraints: tuple[str, ...] = ()

    @property
    def is_check(self) -> bool:
        return bool(self.maker and self.maker.is_check)

    @property
    def is_a_folder(self) -> bool:
        return " @ file:" in self.requirement and not self.requirement.endswith(".whl")

    @property
    def date_options(self) -> list[str]:
        return [f"--exclude-newer={self.exclude_newer}"] * bool(self.exclude_newer)


def find(
    home: Home,
    wanted: Wanted,
    indexes: Indexes,
    *options: str,
    pins: Mapping[str, Index] | None = None,
) -> WheelList:
    """`pins` gives the only index for some packages."""
    packages, placed = list_files(home, wanted, indexes, *options, pins=pins), set()
    for package in packages:
        if wanted.maker and (folder := _to_make_a_wheel_of(home, package)):
            wheel = wanted.maker.of_folder(folder)
            package.pop("directory", None)
            package["version"] = str(name_and_version(wheel.as_uri(), wanted.source)[1])
            package["archive"] = {"path": str(wheel), "hashes": {"sha256": wheel.parent.name}}
            placed |= projects.with_sources(Path(folder))
    wheels = pylock.from_uv(packages, wanted.name, wanted.source.extras)
    placed &= {package["name"] for package in packages}
    if wanted.name not in (package["name"] for package in wheels.packages):
        raise Failure(
            f"cannot {_doing(wanted)}: your settings leave it out", "take it out of UV_EXCLUDE"
        )
    return wheels._replace(
        direct=wheels.direct | placed, indexes=indexes, exclude_newer=wanted.exclude_newer
    )


def list_files(
    home: Home,
    wanted: Wanted,
    indexes: Indexes,
    *options: str,
    pins: Mapping[str, Index] | None = None,
) -> list[Package]:
    """As uv's own pylock.toml has them, with every file that would do."""
    requirements = [wanted.requirement, *wanted.others]
    given: str | Path = "\n".join(requirements)
    with cache.scratch(home) as folder:
        if pins:
            (given := folder / "pyproject.toml").write_text(_project(requirements, pins), "utf-8")
            indexes = replace(indexes, settings=indexes.settings | {"no-sources": False})
        if wanted.constraints:
            key = "constraint-dependencies"
            listed = [*child_settings.in_force(indexes).get(key, []), *wanted.constraints]
            indexes = replace(indexes, settings=indexes.settings | {key: listed})
        if wanted.preferred:  # uv keeps the versions that its output has already
            (folder / "pylock.toml").write_text(_preferences(wanted.preferred), "utf-8")
        options = (f"--output-file={folder}/pylock.toml", *wanted.date_options, *options)
        printed = uv.compile(home, _doing(wanted), given, wanted.python.path, indexes, *options)
    packages: list[Package] = tomllib.loads(printed).get("packages", [])
    for place in (p[key] for p in packages for key in ("directory", "archive") if key in p):
        if "path" in place:
            place["path"] = os.path.normpath(folder / place["path"])
    return packages


def _to_make_a_wheel_of(home: Home, package: Package) -> str:
    """A folder has no hash, and a file in a clone is gone when this command ends."""
    archive = package.get("archive", {}).get("path", "")
    in_a_clone = archive if archive.startswith(f"{home.cache}/scratch/") else ""
    return str(package.get("directory", {}).get("path", in_a_clone))


def _doing(wanted: Wanted) -> str:
    what = wanted.requirement if wanted.source.kind == INDEX else wanted.source
    plugins = " with its plugins" * bool(wanted.others and wanted.source.kind)
    return f"resolve {what}{plugins} for Python {wanted.python.version}"


def _preferences(versions: Mapping[str, str]) -> str:
    import tomlkit

    packages = [{"name": name, "version": version} for name, version in versions.items()]
    return tomlkit.dumps({"lock-version": "1.0", "created-by": "moorage", "packages": packages})


def _project(requirements: list[str], pins: Mapping[str, Index]) -> str:
    """uv lets only a project tie a package to an index."""
    import tomlkit

    tables = [
        index.options
        | ({"format": "flat"} if index.role == LINKS else {})
        | {"name": f"only-for-{name}", "url": index.url, "explicit": True}
        for name, index in pins.items()
    ]
    sources = {name: {"index": f"only-for-{name}"} for name in pins}
    project = {"name": "moorage-wanted", "version": "0", "dependencies": [*requirements, *pins]}
    return tomlkit.dumps(
        {"project": project, "tool": {"uv": {"index": tables, "sources": sources}}}
    )
