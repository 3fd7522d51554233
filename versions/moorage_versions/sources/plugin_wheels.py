"""From an app's plugins to the requirements that uv is asked for."""

import contextlib
import os
from pathlib import Path

import msgspec
from msgspec.structs import replace

from moorage_versions.base import advice
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, notice
from moorage_versions.sources import local_wheel, plugins, pylock
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugins import Plugin, PluginChanges, Plugins
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import Source
from moorage_versions.store import cache
from moorage_versions.store.apps import App, State

KEPT_WHEELS = "plugin-wheels"  # the folder of a build that has those which no index has


def remembered(app: App, state: State) -> Plugins:
    """Those of the active build. state.json has a copy, for when that build cannot say."""
    if wheels := WheelList.of_build(app.path / "current"):
        return wheels.plugins
    with contextlib.suppress(ValueError):
        return msgspec.convert(state.get("plugins", []), Plugins)
    return ()


def requirements(
    app: App, known: Plugins, changes: PluginChanges, python: Interpreter, indexes: Indexes
) -> tuple[Plugins, list[str]]:
    """The list as it is to be, and a line for each on it."""
    known = plugins.without(app.name, known, changes.drop)
    lines: dict[str, str] = {}
    added = []
    for plugin in changes.add:
        if plugin.source:
            plugin, line = _fetch(app.home, plugin, python, indexes)
            lines[plugin.name] = line
        if plugin.name == app.name:
            raise Failure(
                f"{app.name} cannot be its own plugin",
                "to change its extras or range:  "
                f"{advice.command('update', app.name)} --from SOURCE",
            )
        added.append(plugin)
    listed = plugins.merged(known, tuple(added))
    for plugin in listed:
        if plugin.source and plugin.name not in lines:
            lines[plugin.name] = _again(app, plugin, python, indexes)
    return listed, [plugin.requirement or lines[plugin.name] for plugin in listed]


def require_hashes(wheels: WheelList) -> None:
    files = {package["name"]: pylock.file_of(package) for package in wheels.packages}
    for plugin in wheels.plugins:
        found = {f"{k}:{v}" for k, v in files.get(plugin.name, {}).get("hashes", {}).items()}
        if plugin.hashes and plugin.name in files and found.isdisjoint(plugin.hashes):
            raise Failure(
                f"{plugin} has none of the hashes that its requirements file gave, and was refused",
                "check the file and the index",
            )


def _again(app: App, plugin: Plugin, python: Interpreter, indexes: Indexes) -> str:
    """A downloaded wheel is often deleted once it is installed. That must not stop updates."""
    source = Source.from_state(plugin.source)
    if source.location.startswith("/") and not os.path.exists(source.location):
        for kept in (app.path / "current" / KEPT_WHEELS).glob("*.whl"):
            if local_wheel.name_and_version(kept.as_uri(), source)[0] == plugin.name:
                notice(f"note: {source.location} is gone, so {plugin.name} stays as it is")
                url = cache.add_wheel(app.home, kept)[0].as_uri()
                return f"{plugin.name}{source.extras_text} @ {url}"
    try:
        return _fetch(app.home, plugin, python, indexes)[1]
    except Failure as failure:
        failure.advice += (
            f"or drop it:  {advice.command('update', app.name)} --without {plugin.name}",
        )
        raise


def _fetch(home: Home, plugin: Plugin, python: Interpreter, indexes: Indexes) -> tuple[Plugin, str]:
    source = Source.from_state(plugin.source)
    if source.is_signed:
        from moorage_versions.sources import signed

        offer = signed.offer(home, source, python, None)
        signed.download(home, offer.signed)
        source, url = offer.source, Path(pylock.file_of(offer.wheels.own)["path"]).as_uri()
    else:
        url = local_wheel.url_of(home, source, python, None, indexes)
    name = local_wheel.name_and_version(url, source)[0]
    if plugin.name not in ("", name):
        raise Failure(f"{source} holds {name}, not {plugin.name}")
    line = f"{name}{source.extras_text} @ {url}"
    return replace(plugin, name=name, source=source.to_state()), line
