"""The packages that an app has beside its own dependencies, and how the user changes that list.

The list belongs to a build, so a rollback brings back the one of its time.
"""

import contextlib
import os
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from moorage_versions.base import urls
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import spec
from moorage_versions.sources.spec import INDEX, Source

MAX_PLUGINS = 1000


class Plugin(msgspec.Struct, frozen=True, omit_defaults=True):
    name: str  # empty until a wheel, folder or repository has been read
    requirement: str = ""  # for a package on an index
    source: dict[str, Any] = {}  # for any other
    commands: bool = False  # whether the app exposes them
    hashes: tuple[str, ...] = ()  # from a requirements file; one of them must fit
    marker: str = ""  # for a `source`: where it applies

    def __str__(self) -> str:
        if self.requirement:
            return self.requirement
        named = f"{self.name} @ " * bool(self.name) + str(Source.from_state(self.source))
        return f"{named} ; {self.marker}" if self.marker else named

    @property
    def described(self) -> str:
        return str(self) + " and its commands" * self.commands


Plugins = tuple[Plugin, ...]


class PluginChanges(NamedTuple):
    add: Plugins = ()
    drop: tuple[str, ...] = ()


NO_CHANGES = PluginChanges()


def parse(text: str, *, commands: bool = False) -> Plugin:
    from packaging.markers import InvalidMarker, Marker
    from packaging.requirements import InvalidRequirement, Requirement

    text = text.strip()
    if len(text) <= spec.MAX_LENGTH and not text.endswith((".whl", ".pyz", *spec.ARCHIVES)):
        with contextlib.suppress(InvalidRequirement):
            if not (requirement := Requirement(text)).url:
                return Plugin(normalize(requirement.name), str(requirement), commands=commands)
    text, marker = [*re.split(r"\s+;\s*|;\s+", text, maxsplit=1), ""][:2]
    try:
        marker = marker and str(Marker(marker[: spec.MAX_LENGTH]))
    except (InvalidMarker, RecursionError):
        raise Failure(f"cannot read the marker {urls.masked(marker[:200])!r}") from None
    request = spec.parse(text)
    if request.source.kind == INDEX:  # NAME@VERSION
        extras, limit = request.source.extras_text, f"=={request.version}" * bool(request.version)
        named = request.source.location + extras + limit
        return parse(f"{named} ; {marker}" if marker else named, commands=commands)
    name = normalize(request.name or "")
    return Plugin(name, "", request.source.to_state(), commands, marker=marker)


def split(option: str) -> list[str]:
    """uv takes `a,b` for two packages, and `a>1,<2` or `a[x,y]` for one."""
    if os.path.exists(option) or "://" in option:
        return [option]
    return [part for part in re.split(r",(?=\s*[\w.~/])(?![^\[]*\])", option) if part.strip()]


def without(app: str, plugins: Plugins, names: Iterable[str]) -> Plugins:
    for name in names:
        if not any(plugin.name == normalize(name) for plugin in plugins):
            has = ", ".join(plugin.name for plugin in plugins)
            raise Failure(
                f"{urls.masked(name[:200])} is not a plugin of {app}",
                f"its plugins are {has}" if has else "it has none",
            )
    dropped = set(map(normalize, names))
    return tuple(plugin for plugin in plugins if plugin.name not in dropped)


def merged(known: Plugins, added: Plugins) -> Plugins:
    """One that is named again takes the new requirement, and keeps its commands.

    A file may name one package twice, with different markers. Every plugin has its name by now.
    """
    names = {plugin.name for plugin in added}
    exposed = {plugin.name for plugin in (*known, *added) if plugin.commands}
    # Asking only for a plugin's commands leaves its source or its range as it is.
    only_commands = {p.name for p in added if p.commands and p.requirement == p.name}
    others = [p for p in added if not (p.commands and p.requirement == p.name)]
    names -= only_commands - {plugin.name for plugin in others}
    kept = [*(plugin for plugin in known if plugin.name not in names), *others]
    kept += [Plugin(name, name) for name in sorted(only_commands - {p.name for p in kept})]
    unique = {str(p): replace(p, commands=p.name in exposed) for p in kept}
    if len(unique) > MAX_PLUGINS:
        raise Failure(f"an app can have at most {MAX_PLUGINS} plugins")
    return tuple(unique.values())  # in their order, which uv's choice depends on


def described(plugins: Plugins) -> list[str]:
    return [plugin.described for plugin in sorted(plugins, key=lambda p: (p.name, str(p)))]


def to_data(plugins: Plugins) -> list[dict[str, Any]]:
    data: list[dict[str, Any]] = msgspec.json.decode(msgspec.json.encode(plugins))
    return data
