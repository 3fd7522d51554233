"""Install an app as an entry describes it. One that is installed already is left as it is."""

from typing import NamedTuple

from msgspec.structs import replace

from moorage_versions.base import index_settings, urls
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import app_of
from moorage_versions.install import stubs, update
from moorage_versions.install.decisions import Goal, Outcome, Switch
from moorage_versions.sources import interpreter, plugin_wheels, plugins, spec
from moorage_versions.sources.app_indexes import OPTIONS, IndexOptions
from moorage_versions.sources.plugins import Plugin, PluginChanges
from moorage_versions.sources.resolve import Choices
from moorage_versions.sources.spec import INDEX, Request, Source
from moorage_versions.store.apps import App
from moorage_versions.team import exporting
from moorage_versions.team.app_list import Entry, PluginEntry


class Plan(NamedTuple):
    app: App
    entry: Entry
    request: Request
    plugins: tuple[Plugin, ...]
    indexes: Indexes

    def __str__(self) -> str:
        source = self.request.source
        lines = [" ".join(filter(None, [self.app.name, self.request.version, f"from {source}"]))]
        lines += [f"on Python {self.entry.python}"] if self.entry.python else []
        lines += [f"with the fingerprint {source.fingerprint}"] if source.fingerprint else []
        lines += [f"with {plugin.described}" for plugin in self.plugins]
        lines += [f"asking {index}" for index in self.indexes.all]
        return "\n  ".join(lines)


def plan(home: Home, name: str, entry: Entry, *, latest: bool) -> Plan:
    """Relative paths are from the working folder."""
    app = App.named(home, name)
    request = spec.parse(entry.source or name)
    if request.source.kind == INDEX and app_of(request.source.location) != app.name:
        raise Failure(f"[apps.{name}] has the source {request.source}", "give both the same name")
    source = request.source._replace(
        extras=tuple(sorted({*request.source.extras, *_extras(name, entry)})),
        range=_range(name, entry) or request.source.range,
    )
    source = _trusted(source, entry.channel, entry.fingerprint)
    version = entry.version if entry.held or not latest else ""
    request = Request(source, version or request.version, app.name)
    named = [(EXTRA, text) for text in entry.indexes] + [(LINKS, t) for t in entry.find_links]
    named += [(DEFAULT, entry.default_index)] if entry.default_index else []
    listed = (index_settings.parse(t, role, OPTIONS.get(role, "--find-links")) for role, t in named)
    indexes = Indexes(tuple(listed), entry.no_index, entry.index_strategy)
    return Plan(app, entry, request, tuple(map(_plugin, entry.plugins)), indexes)


def install(wanted: Plan, *, force: bool) -> Outcome:
    app, entry, request = wanted.app, wanted.entry, wanted.request
    places = [request.source.location, *(p.source.get("location", "") for p in wanted.plugins)]
    for place in (place for place in places if f"/{urls.VEIL}" in place):
        raise Failure(f"the file leaves out the path of {place}", "write the whole URL there")
    indexes = replace(wanted.indexes, all=tuple(_usable(app, i) for i in wanted.indexes.all))
    noted = IndexOptions(noted=indexes if indexes != Indexes() else None)
    choices = Choices(noted, PluginChanges(wanted.plugins), entry.exclude_newer or None)
    ours = interpreter.choose(app.home, None)
    python = ours.path if entry.python == ours.request else entry.python or None
    goal = Goal(python=python, choices=choices, locked=entry.locked or None)
    how = Switch.HOLD if entry.held else Switch.YES
    return update.install(app.home, request, goal, how, force=force)


def finish(wanted: Plan) -> list[str]:
    """An earlier run may have been cut short. Gives the keys in which the app differs."""
    app = wanted.app
    with app.lock():
        stubs.sync(app)
    state, theirs = app.state(), wanted.request.source
    ours, names = Source.remembered_or_index(state, app.name), {p.name for p in wanted.plugins}
    same = {
        "source": _place(ours) == _place(theirs),
        "range": ours.range == theirs.range,
        "extras": ours.extras == theirs.extras,
        "plugins": "" in names or names == {p.name for p in plugin_wheels.remembered(app, state)},
        "python": wanted.entry.python in ("", exporting.python_of(app)),
    }
    return [key for key in same if not same[key]]


def _place(source: Source) -> tuple[str, str]:
    place = INDEX if source.kind == INDEX else urls.masked(urls.public(source.location))
    return place, source.ref


def _extras(name: str, entry: Entry) -> tuple[str, ...]:
    return spec.parse(f"{name}[{','.join(entry.extras)}]").source.extras if entry.extras else ()


def _range(name: str, entry: Entry) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        return str(SpecifierSet(entry.range[: spec.MAX_LENGTH]))
    except InvalidSpecifier:
        what = f"[apps.{name}] has the range {entry.range[:200]!r}"
        raise Failure(what, "give one like '>=1.2,<2'") from None


def _trusted(source: Source, channel: str, fingerprint: str) -> Source:
    """Whoever gives a fingerprint means that nothing unsigned is installed."""
    if (channel or fingerprint) and not source.is_signed:
        raise Failure(f"{source} is no release repository, or is not there")
    return source._replace(channel=channel, fingerprint=fingerprint)


def _plugin(entry: str | PluginEntry) -> Plugin:
    entry = PluginEntry(entry) if isinstance(entry, str) else entry
    plugin = replace(plugins.parse(entry.requirement, commands=entry.commands), hashes=entry.hashes)
    if not plugin.source:
        return plugin
    source = _trusted(Source.from_state(plugin.source), entry.channel, entry.fingerprint)
    return replace(plugin, source=source.to_state())


def _usable(app: App, index: Index) -> Index:
    """Without its own index, the app's name would be looked up where a stranger may have it."""
    if index.is_gone:
        raise Failure(f"{app.name} needs the index {index}, which is not there", "mend the file")
    if f"/{urls.VEIL}" not in index.url:
        return index
    known = [i for i in index_settings.read().all if (i.role == LINKS) == (index.role == LINKS)]
    near = [i for i in known if urls.veiled(urls.public(i.url)) == index.url]
    near = [i for i in near if i.name == index.name] or near
    if len({urls.bare(i.url) for i in near}) != 1:
        variable = "UV_FIND_LINKS" if index.role == LINKS else "UV_INDEX"
        raise Failure(
            f"{app.name} needs the index {index}, and the file leaves out its path",
            f"name that index, and no other of its server, in {variable} or your uv.toml",
            "or write its whole URL into the file",
        )
    return replace(index, url=near[0].url)
