"""Resolve without running a package's build code, by what a build knows of its packages."""

import re
from collections.abc import Collection
from pathlib import Path

from msgspec.structs import replace

from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Kind
from moorage_versions.base.names import normalize
from moorage_versions.sources import child_settings, known_metadata, pylock, uv
from moorage_versions.sources.pylock import WheelList


def for_a_check(indexes: Indexes, build: Path) -> Indexes:
    """Nothing is built. What had to be is taken to need, in any version, what it needs now."""
    wheels = WheelList.of_build(build) or WheelList("", (), [])
    sdists = [p["name"] for p in wheels.packages if "sdist" in p and p["name"] not in wheels.direct]
    others = {p["name"] for p in wheels.packages if not pylock.is_a_wheel(p)}
    # Most apps have only wheels from an index, and then no metadata need be read.
    installed = known_metadata.of_build(build) if others or wheels.direct - {wheels.app} else {}
    others |= {name for name, url in _named_by_url(installed).items() if not url.endswith(".whl")}
    known = [
        {"name": name, **{key: table.get(key, []) for key in ("requires-dist", "provides-extra")}}
        | ({} if name in sdists else {"version": table["version"]})  # uv wants one for a URL
        for name, table in installed.items()
        if name in others
    ]
    given = child_settings.in_force(indexes).get("dependency-metadata", [])
    given = [table for table in given if normalize(str(table.get("name"))) not in others]
    # To uv, no-binary-package makes an exception from no-build.
    settings = {"no-build": True, "no-binary": None, "no-binary-package": sdists}
    settings |= {"no-build-isolation": False, "no-build-isolation-package": []}
    settings |= {"dependency-metadata": given + known, "no-sources": True}
    return stopping_at(replace(indexes, settings=indexes.settings | settings), sdists)


def stopping_at(indexes: Indexes, names: Collection[str]) -> Indexes:
    """uv chooses as it always does, but fails before it builds any of these packages."""
    if not names:
        return indexes
    needs = child_settings.in_force(indexes).get("extra-build-dependencies", {})
    needs = needs | {name: [f"{name}<0,>0"] for name in names}
    return replace(indexes, settings=indexes.settings | {"extra-build-dependencies": needs})


def stopped_at(failure: uv.UvFailure) -> str:
    found = re.search(r"`([\w-]+)<0, ?>0`|require ([\w-]+)<0 and \2>0", failure.output)
    return found[1] or found[2] if found else ""


def needs_building(failure: uv.UvFailure) -> bool:
    return failure.kind == Kind.BUILD or bool(stopped_at(failure))


def placed(
    build: Path, wheels: WheelList | None, *, at_their_commits: bool = True
) -> dict[str, str]:
    """A URL for each dependency whose place only its app's `[tool.uv.sources]` knew.

    By its name alone, an index might give a stranger's package.
    """
    if not (wheels and wheels.direct - {wheels.app}):
        return {}
    by_url = _named_by_url(known_metadata.of_build(build))
    named = {wheels.app, *(p.name for p in wheels.plugins if p.source), *by_url}
    return {
        package["name"]: pylock.url_of(package, at_its_commit=at_their_commits)
        for package in wheels.packages
        if package["name"] in wheels.direct - named
    }


def _named_by_url(installed: dict[str, known_metadata.Table]) -> dict[str, str]:
    needs = (need for table in installed.values() for need in table.get("requires-dist", ()))
    matches = (re.match(r"([\w.-]+)\s*(?:\[.*?\])?\s*@\s*([^\s#]+)", need) for need in needs)
    return {normalize(match[1]): match[2] for match in matches if match}
