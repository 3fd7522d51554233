"""The indexes of one app: those just given, then those that it remembers, then the user's.

They are kept in state.json under `indexes`, beside `origins`, which says where each package came
from.
"""

import os
from collections.abc import Iterable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import replace

from moorage_versions.base import advice, index_settings, urls
from moorage_versions.base.index_settings import DEFAULT, EXTRA, LINKS, Index, Indexes
from moorage_versions.base.messages import Failure
from moorage_versions.sources import provenance
from moorage_versions.sources.provenance import BESIDE_THE_APP, Origins
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.store.apps import App

OPTIONS = {EXTRA: "--index", DEFAULT: "--default-index"}


class IndexOptions(NamedTuple):
    """What the command line says."""

    extra: tuple[str, ...] = ()
    default: str | None = None
    forget: bool = False
    noted: Indexes | None = None  # in another installer's receipt


NO_OPTIONS = IndexOptions()


class AppIndexes(NamedTuple):
    indexes: Indexes  # all that apply
    given: tuple[Index, ...] = ()
    remembered: Indexes | None = None
    origins: Mapping[str, str] = MappingProxyType({})
    active: Mapping[str, Package] = MappingProxyType({})  # what the active build is made of


def of(app: App | None, options: IndexOptions = NO_OPTIONS) -> AppIndexes:
    settings = index_settings.read()
    state = app.state() if app and not options.forget else {}
    given = [_given(text, EXTRA, settings) for text in options.extra]
    given += [_given(options.default, DEFAULT, settings)] if options.default else []
    if noted := options.noted:
        given += noted.all
        settings = replace(
            noted,
            all=tuple(i for i in settings.all if i.role == LINKS or not noted.no_index),
            no_index=noted.no_index or settings.no_index,
            strategy=noted.strategy or settings.strategy,
            keyring=noted.keyring or settings.keyring,
        )
    try:
        remembered = msgspec.convert(state.get("indexes"), Indexes | None)
        origins = msgspec.convert(state.get("origins", {}), Origins)
    except msgspec.ValidationError as error:
        assert app
        raise Failure(
            f"cannot read the indexes in {app.path / 'state.json'}: {error}",
            forget_advice(app.name),
        ) from None
    active = WheelList.of_build(app.active_path) if app and state else None
    packages = {package["name"]: package for package in active.packages} if active else {}
    if remembered and settings.default:
        remembered = _without_an_unused_default(remembered, origins)
    return combine(given, remembered, settings)._replace(origins=origins, active=packages)


def combine(given: list[Index], remembered: Indexes | None, settings: Indexes) -> AppIndexes:
    memory = remembered or Indexes()
    roles = {index.role for index in given}
    given = [_filled(index, [*settings.all, *memory.all]) for index in given]
    kept = [_refreshed(index, settings) for index in memory.all if index.role not in roles]
    usable = [
        index
        for index in kept
        if not index.is_gone
        and (not settings.no_index or index.role == LINKS or index.setting in OPTIONS.values())
    ]
    ambient = [
        index
        for index in settings.all
        if not (EXTRA in roles and index.setting == "UV_INDEX")  # as in uv
        and not (memory.no_index and index.role == DEFAULT)
    ]
    # A default that is out of reach still keeps the public index from taking its place.
    no_index = settings.no_index or memory.no_index or any(i.role == DEFAULT for i in kept)
    indexes = Indexes(
        (*given, *usable, *ambient),
        no_index,
        settings.strategy or memory.strategy,
        settings.keyring or memory.keyring,
        memory.settings | settings.settings,
    )
    return AppIndexes(indexes, tuple(given), remembered and replace(memory, all=tuple(kept)))


def to_remember(
    chosen: AppIndexes, wheels: WheelList, siblings: Iterable[str] = ()
) -> dict[str, Any]:
    """The keys for state.json.

    An index is kept if it gave a package, or if the app was installed with an option or a variable
    that names it. One in a file that gave nothing can be read from there again. `siblings` came
    from folders beside the app, and its wheel alone would have them looked up by name.
    """
    indexes, origins = chosen.indexes, provenance.origins(wheels)
    sources = {origin: provenance.index_of(origin, indexes) for origin in origins.values()}
    in_doubt = any(not (i or provenance.is_public(origin)) for origin, i in sources.items())
    kept = [*chosen.given, *(chosen.remembered.all if chosen.remembered else ())]
    for index in indexes.in_force:
        may_vanish = not chosen.remembered and (in_doubt or not os.path.isabs(index.setting))
        may_vanish |= index.role == DEFAULT and index.setting in index_settings.VARIABLES
        if index in sources.values() or (may_vanish and index.is_asked):
            kept.append(index)
    kept = Indexes(tuple(kept)).in_force
    no_index = indexes.no_index and not any(index.role == DEFAULT for index in kept)
    if chosen.remembered:
        no_index = no_index and chosen.remembered.no_index
    memory = replace(indexes, all=tuple(kept), no_index=no_index and bool(origins))
    return {
        "indexes": msgspec.json.decode(msgspec.json.encode(memory)),
        "origins": {**chosen.origins, **origins, **dict.fromkeys(siblings, BESIDE_THE_APP)},
    }


def overruled(chosen: AppIndexes, app: str) -> str:
    """Words for a default index of the user's that is not asked, if there is one."""
    default = chosen.indexes.default
    others = [index for index in chosen.indexes.all if index.role == DEFAULT][1:]
    if not default or default.setting in OPTIONS.values():
        return ""
    asked = {urls.bare(index.url) for index in chosen.indexes.in_force}
    if chosen.remembered and default in chosen.remembered.all:
        others, why = others[:1], f"{app} remembers {default}\n  {forget_advice(app)}"
    else:
        others, why = [i for i in others if i.for_pip], f"{default.setting} names {default}"
    lost = next((index for index in others if urls.bare(index.url) not in asked), None)
    return f"note: {lost}, from {lost.setting}, is not asked, since {why}" if lost else ""


def forget_advice(app: str) -> str:
    return (
        f"to go by your present settings alone:  {advice.command('update', app)} --forget-indexes"
    )


def _given(text: str, role: str, settings: Indexes) -> Index:
    """A URL, a path, or the name of an index in the user's settings."""
    if named := next((index for index in settings.all if index.name == text != ""), None):
        options = {key: value for key, value in named.options.items() if key != "explicit"}
        return replace(named, role=role, setting=OPTIONS[role], options=options)
    index = index_settings.parse(text, role, OPTIONS[role])
    if index.is_gone or not text.strip():
        raise Failure(
            f"{OPTIONS[role]} {text.rpartition('@')[2]!r} is no URL, folder or index's name",
            "give a URL like https://HOST/simple",
        )
    return index


def _without_an_unused_default(remembered: Indexes, origins: Origins) -> Indexes:
    """One that a variable named, and that no package came from, gives way to today's."""
    default = remembered.default
    if not default or default.setting in OPTIONS.values():
        return remembered
    if any(provenance.index_of(at, remembered) in (default, None) for at in set(origins.values())):
        return remembered
    return replace(remembered, all=tuple(index for index in remembered.all if index != default))


def _filled(index: Index, others: list[Index]) -> Index:
    """With the login, name and options that it lacks and that others of its address have."""
    for other in others:
        if urls.bare(other.url) == urls.bare(index.url) and LINKS not in {index.role} ^ {
            other.role
        }:
            options = {key: value for key, value in other.options.items() if key != "explicit"}
            index = replace(
                index,
                url=index.url if urls.login_of(index.url) else other.url,
                name=index.name or other.name,
                options=options | index.options,
            )
    return index


def _refreshed(index: Index, settings: Indexes) -> Index:
    """Passwords are rotated, so today's settings for the same address come first."""
    blank = replace(index, url=urls.bare(index.url), name="", options={})
    return _filled(blank, [*settings.all, index])
