"""Have uv choose the wheels for an app and its plugins."""

import contextlib
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from msgspec.structs import replace

from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import EXTRA, LINKS, Index, Indexes
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.sources import child_settings, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import WheelList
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
    printed = list_files(home, wanted, indexes, *options, pins=pins)
    wheels = pylock.from_uv(printed, wanted.name, wanted.source.extras)
    if wanted.name not in (package["name"] for package in wheels.packages):
        raise Failure(
            f"cannot {_doing(wanted)}: your settings leave it out", "take it out of UV_EXCLUDE"
        )
    return wheels._replace(indexes=indexes, exclude_newer=wanted.exclude_newer)


def list_files(
    home: Home,
    wanted: Wanted,
    indexes: Indexes,
    *options: str,
    pins: Mapping[str, Index] | None = None,
) -> str:
    """uv's own pylock.toml, with every file that would do."""
    requirements = [wanted.requirement, *wanted.others]

    def ask(asked: Indexes) -> str:
        given: str | Path = "\n".join(requirements)
        rest = ["--format=pylock.toml", *wanted.date_options, *options]
        with (
            cache.scratch(home) if pins or wanted.preferred else contextlib.nullcontext() as folder
        ):
            if folder:
                folder.chmod(0o700)
            if folder and pins:
                (given := folder / "pyproject.toml").write_text(
                    _project(requirements, pins), "utf-8"
                )
            if folder and wanted.preferred:  # uv keeps the versions that its output has already
                (folder / "pylock.toml").write_text(_preferences(wanted.preferred), "utf-8")
                rest.append(f"--output-file={folder}/pylock.toml")
            return uv.compile(home, _doing(wanted), given, wanted.python.path, asked, *rest)

    try:
        return ask(without_spare(indexes))
    except uv.UvFailure as failure:
        if not child_settings.spare(indexes) or failure.kind == Kind.LOGIN:
            raise
        return ask(_spare_last(indexes))


def _doing(wanted: Wanted) -> str:
    what = wanted.requirement if wanted.source.kind == INDEX else wanted.source
    plugins = " with its plugins" * bool(wanted.others and wanted.source.kind)
    return f"resolve {what}{plugins} for Python {wanted.python.version}"


def _preferences(versions: Mapping[str, str]) -> str:
    import tomlkit

    packages = [{"name": name, "version": version} for name, version in versions.items()]
    return tomlkit.dumps({"lock-version": "1.0", "created-by": "moorage", "packages": packages})


def without_spare(indexes: Indexes) -> Indexes:
    spare = child_settings.spare(indexes)
    return replace(indexes, all=tuple(index for index in indexes.all if index not in spare))


def _spare_last(indexes: Indexes) -> Indexes:
    """Only a default index that has been named can have others after it."""
    if not (default := indexes.default) or not default.is_asked:
        return indexes
    others = [index for index in without_spare(indexes).in_force if index != default]
    ordered = (*others, replace(default, role=EXTRA), *child_settings.spare(indexes))
    return replace(indexes, all=ordered, no_index=True, strategy=indexes.strategy or "first-index")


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
