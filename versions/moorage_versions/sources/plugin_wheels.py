"""From an app's plugins to the requirements that uv is asked for."""

import contextlib
import os
from collections.abc import Mapping

import msgspec
from msgspec.structs import replace

from moorage_versions.base import advice
from moorage_versions.base.messages import Failure, notice
from moorage_versions.sources import local_wheel, plugins, pylock
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.local_wheel import Fetched, Maker
from moorage_versions.sources.plugins import Plugin, PluginChanges, Plugins
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import Source
from moorage_versions.store import cache
from moorage_versions.store.apps import App, State


def remembered(app: App, state: State) -> Plugins:
    """Those of the active build. state.json has a copy, for when that build cannot say."""
    if wheels := WheelList.of_build(app.active_path):
        return wheels.plugins
    with contextlib.suppress(ValueError):
        return msgspec.convert(state.get("plugins", []), Plugins)
    return ()


def requirements(
    app: App, known: Plugins, changes: PluginChanges, maker: Maker, kept: Mapping[str, str]
) -> tuple[Plugins, list[str]]:
    """The list as it is to be, and a line for each that applies here. One may name the app.

    Those that are `kept` come from that URL, and not from their source.
    """
    known = plugins.without(app.name, known, changes.drop)
    lines = {
        plugin.name: f"{plugin.name}{Source.from_state(plugin.source).extras_text} @ {url}"
        for plugin in known
        if plugin.source and (url := kept.get(plugin.name))
    }
    added = []
    for plugin in changes.add:
        if plugin.source and _applies(plugin, maker.python):
            plugin, lines[plugin.name] = _fetch(plugin, maker)
        if plugin.name:
            added.append(plugin)
    listed = plugins.merged(known, tuple(added))
    wanted = [plugin for plugin in listed if _applies(plugin, maker.python)]
    return listed, [p.requirement or lines.get(p.name) or _again(app, p, maker) for p in wanted]


def require_hashes(wheels: WheelList) -> None:
    files = {package["name"]: pylock.file_of(package) for package in wheels.packages}
    for plugin in wheels.plugins:
        found = {f"{k}:{v}" for k, v in files.get(plugin.name, {}).get("hashes", {}).items()}
        if plugin.hashes and plugin.name in files and found.isdisjoint(plugin.hashes):
            raise Failure(
                f"{plugin} has none of the hashes that its requirements file gave, and was refused",
                "check the file and the index",
            )


def _applies(plugin: Plugin, python: Interpreter) -> bool:
    from packaging.markers import Marker

    return not plugin.marker or Marker(plugin.marker).evaluate(python.markers)


def _again(app: App, plugin: Plugin, maker: Maker) -> str:
    """A downloaded wheel is often deleted once it is installed. That must not stop updates."""
    source = Source.from_state(plugin.source)
    if os.path.isabs(source.location) and not os.path.exists(source.location):
        for kept in (app.active_path / cache.OTHER_WHEELS).glob("*.whl"):
            if local_wheel.name_and_version(kept.as_uri(), source)[0] == plugin.name:
                notice(f"note: {source.location} is gone, so {plugin.name} stays as it is")
                url = cache.add_wheel(app.home, kept)[0].as_uri()
                return f"{plugin.name}{source.extras_text} @ {url}"
    try:
        return _fetch(plugin, maker)[1]
    except Failure as failure:
        failure.advice += (
            f"or drop it:  {advice.command('update', app.name)} --without {plugin.name}",
        )
        raise


def _fetch(plugin: Plugin, maker: Maker) -> tuple[Plugin, str]:
    source = Source.from_state(plugin.source)
    if source.is_signed:
        from moorage_versions.sources import signed

        offer = signed.offer(maker.home, source, maker.python, None)
        signed.download(maker.home, offer.signed)
        source, url = offer.source, pylock.url_of(offer.wheels.own)
        fetched = Fetched(*local_wheel.name_and_version(url, source), url)
    else:
        fetched = maker.fetch(source)
    if plugin.name not in ("", fetched.name):
        raise Failure(f"{source} holds {fetched.name}, not {plugin.name}")
    plugin = replace(plugin, name=fetched.name, source=source.to_state())
    return plugin, fetched.line(source.extras_text)
