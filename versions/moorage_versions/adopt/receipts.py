"""What `uv tool` and pipx noted about each program, in one form.

uv writes `uv-receipt.toml` into each environment, and pipx writes `pipx_metadata.json`. Where a
package came from is not read here, since the environment's own direct_url.json says it for both.
"""

import argparse
import json
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import platformdirs
from msgspec.structs import replace
from packaging.requirements import Requirement

from moorage_versions.base import index_settings, system, urls, uv_config
from moorage_versions.base.files import names_in
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.base.uv_config import Keys, UvFile
from moorage_versions.sources import child_settings
from moorage_versions.sources.app_indexes import OPTIONS, IndexOptions

UV, PIPX = "uv", "pipx"
FILES = {UV: "uv-receipt.toml", PIPX: "pipx_metadata.json"}
_LIMITS = {  # their keys in a receipt, and in a uv.toml
    **{f"{kind}s": f"{kind}-dependencies" for kind in ("constraint", "override", "exclude")},
    "build-constraint-dependencies": "build-constraint-dependencies",
}


class Copy(NamedTuple):
    """A program that another tool installed."""

    tool: str
    environment: Path

    @property
    def name(self) -> str:
        return normalize(self.environment.name)

    @property
    def receipt(self) -> Path:
        return self.environment / FILES[self.tool]


class Receipt(NamedTuple):
    requirements: list[Requirement]  # the program's own first
    commands: list[Path]  # where they were linked
    indexes: IndexOptions
    exclude_newer: str = ""
    losses: tuple[str, ...] = ()  # what Moorage has no equal of


def copies() -> list[Copy]:
    found = (Copy(tool, folder / name) for tool, folder in _folders() for name in names_in(folder))
    return [copy for copy in found if copy.receipt.exists()]


def read(copy: Copy) -> Receipt:
    try:
        text = copy.receipt.read_text("utf-8-sig")
        return (
            _of_uv(tomllib.loads(text)["tool"]) if copy.tool == UV else _of_pipx(json.loads(text))
        )
    except (ValueError, LookupError, TypeError, AttributeError, argparse.ArgumentError) as error:
        cause = urls.veiled(str(error).partition("\n")[0][:200])
        raise Failure(
            f"{copy.receipt} cannot be understood ({type(error).__name__}: {cause})"
        ) from None


def _folders() -> Iterator[tuple[str, Path]]:
    yield UV, Path(os.getenv("UV_TOOL_DIR") or system.uv_data() / "tools").expanduser().resolve()
    early = next(filter(Path.exists, system.early_pipx_homes()), None)
    home = os.getenv("PIPX_HOME") or early or platformdirs.user_data_path(PIPX)
    yield PIPX, Path(home).expanduser().resolve() / "venvs"


def _of_uv(tool: dict[str, Any]) -> Receipt:
    options, listed = tool.get("options", {}), tool["requirements"]
    file = UvFile(Path(), msgspec.convert(options, Keys), uv_config.to_pass_on(options))
    date = file.passed_on.pop("exclude-newer", "")
    date = file.passed_on.pop("exclude-newer-span", date)
    users = child_settings.in_force(Indexes())
    settings = {key: value for key, value in file.passed_on.items() if users.get(key) != value}
    losses = []
    for kind, key in _LIMITS.items():
        if not all(map(_is_plain, tool.get(kind, []))):
            losses.append(f"its {kind.replace('-', ' ')}")
        elif tool.get(kind):
            settings[key] = [str(_uv_requirement(noted)) for noted in tool[kind]]
    tied = (r["index"] for r in listed if isinstance(r, dict) and "index" in r)
    indexes = [*index_settings.in_files([file]), *(_index(url, EXTRA) for url in tied)]
    keys = file.keys
    noted = Indexes(tuple(indexes), bool(keys.no_index), keys.index_strategy, keys.keyring_provider)
    return Receipt(
        [_uv_requirement(listed[0]), *map(_uv_requirement, listed[1:])],
        [Path(entry["install-path"]) for entry in tool.get("entrypoints", [])],
        _beyond_the_settings(replace(noted, settings=settings)),
        str(date),
        tuple(losses),
    )


def _is_plain(noted: str | dict[str, Any]) -> bool:
    return isinstance(noted, str) or noted.keys() <= {"name", "extras", "specifier", "marker"}


def _uv_requirement(noted: str | dict[str, Any]) -> Requirement:
    if isinstance(noted, str):  # as older versions of uv wrote it
        return Requirement(noted)
    marker = f" ; {noted['marker']}" if noted.get("marker") else ""
    extras = ",".join(noted.get("extras", []))
    return Requirement(f"{noted['name']}[{extras}]{noted.get('specifier', '')}{marker}")


def _of_pipx(metadata: dict[str, Any]) -> Receipt:
    main = metadata["main_package"]
    if main.get("suffix"):
        release = f"{main['package']}=={main['package_version']}"
        raise Failure(
            f"it has the suffix {main['suffix']}, where Moorage would use +VERSION",
            f"add that version:  moorage install {system.quote(release)}",
        )
    if "--system-site-packages" in metadata.get("venv_args", []):
        raise Failure("it uses the system's packages, which no build can see")
    packages = [main, *metadata.get("injected_packages", {}).values()]
    names: list[str] = []
    for package in (p for p in packages if p is main or p.get("include_apps")):
        names += package.get("apps", [])
        for dependency, paths in package.get("app_paths_of_dependencies", {}).items():
            if package.get("include_dependencies") or dependency in package.get(
                "include_resources_from", []
            ):
                names += [Path(path["__Path__"]).name for path in paths]
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False, exit_on_error=False)
    parser.add_argument("-i", "--index-url")
    parser.add_argument("--extra-index-url", action="append", default=[])
    parser.add_argument("-f", "--find-links", action="append", default=[])
    parser.add_argument("--no-index", action="store_true")
    given, others = parser.parse_known_args([w for p in packages for w in p.get("pip_args", [])])
    indexes = [_index(url, EXTRA) for url in given.extra_index_url]
    indexes += [_index(given.index_url, DEFAULT)] if given.index_url else []
    indexes += [_index(url, LINKS) for url in given.find_links]
    losses = [f"pip's {word.partition('=')[0]}" for word in others if word.startswith("-")]
    folder = Path(os.getenv("PIPX_BIN_DIR") or "~/.local/bin").expanduser().absolute()
    return Receipt(
        list(map(_pipx_requirement, packages)),
        [folder / name for name in dict.fromkeys(names)],
        _beyond_the_settings(Indexes(tuple(indexes), given.no_index)),
        f"{main['cooldown_days']} days" if main.get("cooldown_days") else "",
        tuple(dict.fromkeys(losses)),
    )


def _pipx_requirement(package: dict[str, Any]) -> Requirement:
    """pipx upgrades past the `==` that a program was installed with, unless it is pinned."""
    text = package["package_or_url"] or ""
    extras = re.search(r"\[[\w\s,.-]*\]", text)
    limit = re.fullmatch(r"[\w.-]+\s*(?:\[.*\])?\s*([<>=!~][^;]*)(?:;.*)?", text)
    specifier = limit[1] if limit and not re.fullmatch(r"==[^*,]*", limit[1]) else ""
    if package.get("pinned"):
        specifier = f"=={package['package_version']}"
    return Requirement(f"{package['package']}{extras[0] if extras else ''}{specifier}")


def _index(text: str, role: str) -> Index:
    return index_settings.parse(text, role, "")


def _beyond_the_settings(noted: Indexes) -> IndexOptions:
    """uv also notes the indexes of the user's settings, which apply to us anyway."""
    settings = {(urls.bare(i.url), i.name) for i in index_settings.read().in_force}
    settings |= {(url, "") for url, _ in settings}
    if noted.no_index:
        own = [index for index in noted.all if index.role == LINKS]
    else:
        own = [i for i in noted.all if i.is_asked and (urls.bare(i.url), i.name) not in settings]
    as_given = (replace(i, setting=OPTIONS.get(i.role, "--find-links")) for i in own)
    return IndexOptions(noted=replace(noted, all=tuple(as_given)))
