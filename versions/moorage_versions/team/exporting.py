"""Describe an app so that another machine can install it. No login or query is ever written."""

import contextlib
import os
import re
from pathlib import Path
from urllib.parse import quote, urlencode

import msgspec

from moorage_versions.base import urls
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.messages import Failure, notice_once
from moorage_versions.base.names import version_of
from moorage_versions.sources import interpreter, plugin_wheels, provenance
from moorage_versions.sources.app_indexes import OPTIONS
from moorage_versions.sources.plugins import Plugin
from moorage_versions.sources.spec import GIT, INDEX, RELEASES, Source
from moorage_versions.store import history, signed_pythons
from moorage_versions.store.apps import App, State, base_of
from moorage_versions.team.app_list import Entry, PluginEntry


def entry_of(app: App, *, full_urls: bool) -> Entry:
    """Without `full_urls`, the path of a private index or of a file's URL is left out too."""
    if not (app.active and (source := Source.remembered_in(state := app.state()))):
        raise Failure(f"where {app.name} came from is not known", "see:  moorage doctor")
    indexes = _indexes_needed(state)

    def listed(role: str) -> tuple[str, ...]:
        return tuple(_index(index, full_urls) for index in indexes.all if index.role == role)

    return Entry(
        _source(source, full_urls),
        source.range,
        source.extras,
        version_of(app.active) if source.kind in (INDEX, RELEASES) else "",
        history.is_held(state["history"]),
        python_of(app),
        tuple(_plugin(plugin, full_urls) for plugin in plugin_wheels.remembered(app, state)),
        source.locked,
        source.channel,
        source.fingerprint,
        state.get("exclude-newer", "").replace("false", ""),
        listed(EXTRA),
        "".join(listed(DEFAULT)[:1]),
        listed(LINKS),
        indexes.no_index,
        indexes.strategy,
    )


def warn_of_losses(app: App, entry: Entry) -> None:
    if f"/{urls.VEIL}" in str(entry):
        notice_once(
            f"note: a URL of {app.name} has {urls.VEIL} for its path, which may hold a key\n"
            "  if none does:  moorage export --full-urls"
        )
    if settings := app.state().get("indexes", {}).get("settings"):
        notice_once(f"note: {app.name} also has uv's {', '.join(settings)}, which is left out")


def python_of(app: App) -> str:
    """As uv asks for it. Nothing for one that a release brings."""
    manifest = app.active_manifest
    if not (base := base_of(manifest)) or signed_pythons.name_in(base):
        return ""
    with contextlib.suppress(Failure):
        if (found := interpreter.choose(app.home, base)).version == manifest["python"]:
            return found.request
    return manifest["python"]


def _indexes_needed(state: State) -> Indexes:
    """Those that were asked for or gave a private package. A mirror is each machine's own."""
    indexes = msgspec.convert(state.get("indexes", {}), Indexes)
    origins = state.get("origins", {})
    private = {origins[name] for name in provenance.private(origins)} - {provenance.BESIDE_THE_APP}
    givers = [provenance.index_of(origin, indexes) for origin in private]
    needed = [
        i for i in indexes.all if i.setting in OPTIONS.values() or i in givers or None in givers
    ]
    return Indexes(tuple(needed), indexes.no_index, indexes.strategy) if needed else Indexes()


def _index(index: Index, full_urls: bool) -> str:
    url = urls.public(index.url)
    place = _path(str(index.folder)) if index.folder else url if full_urls else urls.veiled(url)
    return f"{index.name}={place}" if index.name and index.role != LINKS else place


def _plugin(plugin: Plugin, full_urls: bool) -> str | PluginEntry:
    text, source = plugin.requirement, Source.from_state(plugin.source or Source("", "")._asdict())
    if not text:
        text = f"{plugin.name}{source.extras_text} @ {_source(source, full_urls)}"
        text += f" ; {plugin.marker}" if plugin.marker else ""
    entry = PluginEntry(text, plugin.commands, plugin.hashes, source.channel, source.fingerprint)
    return text if entry == PluginEntry(text) else entry


def _source(source: Source, full_urls: bool) -> str:
    if source.kind == GIT:
        ref = f"@{quote(source.ref)}" if source.ref else ""
        inside = f"#{urlencode({'subdirectory': source.subdirectory}, safe='/')}"
        return f"git+{urls.public(source.location)}{ref}{inside if source.subdirectory else ''}"
    if os.path.isabs(source.location):
        return _path(source.location)
    url, checksum = urls.public(source.location), re.search(r"#sha\d+=\w+", source.location)
    return (url if full_urls else urls.masked(url)) + (checksum[0] if checksum else "")


def _path(text: str) -> str:
    """The user's folder may be another on the next machine."""
    path, home = Path(text), Path.home()
    return f"~/{path.relative_to(home).as_posix()}" if path.is_relative_to(home) else text
