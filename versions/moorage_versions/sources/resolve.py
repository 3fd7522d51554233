"""From a source to an exact list of wheels."""

import contextlib
import os
import re
from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from moorage_versions.base import advice, urls
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import EXTRA
from moorage_versions.base.messages import PASSING, Failure, Kind, WrongCall, notice
from moorage_versions.base.names import normalize
from moorage_versions.sources import (
    app_indexes,
    as_installed,
    looking_ahead,
    plugin_wheels,
    plugins,
    provenance,
    pylock,
    unbuilt,
    uv,
)
from moorage_versions.sources.app_indexes import AppIndexes, IndexOptions
from moorage_versions.sources.as_installed import Kept
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.local_wheel import Fetched, Maker, NeedsBuilding
from moorage_versions.sources.plugins import NO_CHANGES, PluginChanges, Plugins
from moorage_versions.sources.provenance import BESIDE_THE_APP
from moorage_versions.sources.pylock import Offer, WheelList
from moorage_versions.sources.spec import FOLDER, GIT, INDEX, KINDS, WHEEL, Source
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store import cache, unpacked
from moorage_versions.store.apps import App


class Choices(NamedTuple):
    """What the user says about dependencies. Where they say nothing, the app's memory applies."""

    indexes: IndexOptions = app_indexes.NO_OPTIONS
    plugins: PluginChanges = NO_CHANGES
    exclude_newer: str | None = None
    # These are not remembered:
    only: tuple[str, ...] | None = None  # the packages that may move, if not all
    as_of: str = ""  # a date, in place of `exclude_newer`
    preferred: Mapping[str, str] = MappingProxyType({})
    known_plugins: Plugins | None = None  # in place of the active build's
    placed: Mapping[str, str] = MappingProxyType({})  # the URLs of some dependencies


NO_CHOICES = Choices()


def resolve(
    home: Home,
    source: Source,
    python: Interpreter,
    version: str | None = None,
    choices: Choices = NO_CHOICES,
    app: App | None = None,
    *,
    check: bool = False,
) -> Offer:
    """The newest that the source has, or `version`. `app` is whose it is, if that is known.

    The indexes that the app remembers apply in any case, and with `app` also to making its wheel.
    A `check` runs no code of any package, and raises NeedsBuilding where it cannot do without.
    """
    if source.kind not in KINDS:
        raise Failure(
            f"a source of the kind {source.kind} needs a newer Moorage", "get it:  moorage update"
        )
    exact = parse_version(version) if version else None
    app = app or app_of(home, source)
    made = dict(app.state().get("made", {})) if app and check else {}
    maker = Maker(home, python, app_indexes.of(app, choices.indexes).indexes, made, check)
    if app and made:
        cache.restore_wheels(home, app.active_path)
    kept = as_installed.NOTHING
    if app and choices.only is not None:
        kept = as_installed.but(app, choices.only, [plugin.name for plugin in choices.plugins.add])
        exact = Version(kept.version) if kept.version else exact
    if source.is_signed:
        if not (choices.plugins.add or (app and _known_plugins(app, choices))) and (
            choices.indexes.extra or choices.indexes.default or choices.exclude_newer
        ):
            raise WrongCall(f"{source} holds all its wheels, so no index is asked")
        return _from_releases(maker, source, exact, choices, kept)
    if source.kind != INDEX and kept.own:
        name, url = kept.own
        wanted = Wanted(name, f"{name}{source.extras_text} @ {url}", source, python)
        return _from_indexes(maker, wanted, choices._replace(placed=kept.siblings), kept)
    if source.locked:
        return _from_its_lock(maker, source, exact, choices, kept)
    wanted = wanted_of(maker, source, exact)
    look_ahead = source.kind == INDEX and not exact and choices.only is None
    return _from_indexes(maker, wanted, choices, kept, look_ahead=look_ahead)


def download(home: Home, offer: Offer) -> None:
    """Bring a release's wheels into the cache. uv fetches all others as it installs them."""
    if offer.signed:
        from moorage_versions.sources import signed

        signed.download(home, offer.signed)


def own_python(home: Home, offer: Offer) -> Interpreter | None:
    """The one that a release brings, ready to run."""
    if offer.python and offer.signed:
        from moorage_versions.sources import signed

        return signed.python_of(home, offer.signed)
    return None


def _from_its_lock(
    maker: Maker, source: Source, exact: Version | None, choices: Choices, kept: Kept
) -> Offer:
    """uv still resolves, to prove that the lock fits the app, and to add the plugins."""
    from moorage_versions.sources import project_lock

    fetched = _fetch(maker, source, exact)
    wanted = Wanted(fetched.name, fetched.line(source.extras_text), source, maker.python)
    lock = project_lock.read(maker.home, fetched, wanted)
    wanted = wanted._replace(constraints=lock.constraints(is_check=maker.is_check))
    return _from_indexes(maker, wanted, choices, kept._replace(limits={}), lock.applied_to)


def _from_releases(
    maker: Maker, source: Source, exact: Version | None, choices: Choices, kept: Kept
) -> Offer:
    """Plugins come from the indexes, and must make do with the wheels that the publisher chose."""
    from moorage_versions.sources import signed

    home, python = maker.home, maker.python
    release = signed.offer(home, source, python, exact)
    if not (choices.plugins.add or _known_plugins(App.named(home, release.wheels.app), choices)):
        plugins.without(release.wheels.app, (), choices.plugins.drop)
        return release
    download(home, release)
    maker = maker._replace(python=(python := own_python(home, release) or python))
    extras = Source("", "", release.wheels.extras).extras_text
    lines = {
        package["name"]: f"{package['name']} @ {pylock.url_of(package)}"
        for package in release.wheels.packages
        if package["name"] != release.wheels.app
    }
    own = f"{release.wheels.app}{extras} @ {pylock.url_of(release.wheels.own)}"
    wanted = Wanted(release.wheels.app, own, release.source, python, tuple(lines.values()))
    both = _from_indexes(maker, wanted, choices, kept.without(lines))
    return release._replace(
        wheels=both.wheels._replace(
            extras=release.wheels.extras,
            direct=both.wheels.direct - set(lines),
            python=release.wheels.python,
        ),
        remarks=(*release.remarks, *both.remarks),
        to_remember={**release.to_remember, **both.to_remember},
        places=both.places,
    )


def _from_indexes(
    maker: Maker,
    wanted: Wanted,
    choices: Choices,
    kept: Kept,
    finish: Callable[[WheelList], WheelList] = lambda wheels: wheels,
    *,
    look_ahead: bool = False,
) -> Offer:
    app = App.named(maker.home, wanted.name)
    chosen = app_indexes.of(app, choices.indexes)
    maker = maker._replace(indexes=chosen.indexes)
    if wanted.source.kind in (FOLDER, GIT):  # which says itself where its siblings are now
        origins = {name: at for name, at in chosen.origins.items() if at != BESIDE_THE_APP}
        chosen = chosen._replace(origins=origins)
    if note := app_indexes.overruled(chosen, app.name):
        notice(note)
    known = _known_plugins(app, choices)
    listed, lines = plugin_wheels.requirements(app, known, choices.plugins, maker, kept.urls)
    placed = _placed_for_a_check(app, maker) if maker.is_check else choices.placed
    lines += (f"{name} @ {url}" for name, url in placed.items())
    date = choices.exclude_newer or app.state().get("exclude-newer", "")
    wanted = wanted._replace(
        others=(*wanted.others, *lines),
        exclude_newer=choices.as_of or date,
        preferred=choices.preferred,
        maker=maker,
        constraints=(*wanted.constraints, *(n + limit for n, limit in kept.limits.items())),
    )
    try:
        offer = looking_ahead.offer_of(app, wanted, chosen, look_ahead=look_ahead)
    except uv.UvFailure as failure:
        if maker.is_check and unbuilt.needs_building(failure):
            raise NeedsBuilding("a package that has no wheel may have changed") from None
        failure.advice += _advice_on_indexes(app.name, chosen, failure)
        failure.advice += _advice_on_plugins(app.name, known, failure)
        if kept.limits and failure.kind not in PASSING:
            failure.advice += ("or let a package move that is in the way, with --upgrade-package",)
        raise
    offer = offer._replace(wheels=finish(offer.wheels._replace(plugins=listed)))
    plugin_wheels.require_hashes(offer.wheels)
    on_this_disk = {p["name"] for p in offer.wheels.packages if "path" in pylock.file_of(p)}
    unpacked.drop_after_resolving(app.home, on_this_disk & offer.wheels.direct)
    is_news = provenance.origins(offer.wheels).items() - chosen.origins.items()
    had_a_choice = any(index.role == EXTRA for index in chosen.indexes.all)
    places = provenance.report(offer.wheels, chosen.indexes) if is_news or had_a_choice else []
    siblings = maker.names - {app.name, *(plugin.name for plugin in listed)}
    to_remember = app_indexes.to_remember(chosen, offer.wheels, siblings) | maker.to_remember()
    to_remember |= {"exclude-newer": date} if date else {}
    return offer._replace(to_remember=to_remember, places=tuple(places))


def _placed_for_a_check(app: App, maker: Maker) -> dict[str, str]:
    """uv is given no project's folder in a check, since it would build those that are editable."""
    build = app.active_path
    placed = unbuilt.placed(build, WheelList.of_build(build), at_their_commits=False)
    for folder in maker.made:
        if maker.name_of(folder) in placed and os.path.isabs(folder):
            maker.of_folder(folder)  # raises if it has changed
    return placed


def _known_plugins(app: App, choices: Choices) -> Plugins:
    if choices.known_plugins is None:
        return plugin_wheels.remembered(app, app.state())
    return choices.known_plugins


def app_of(home: Home, source: Source) -> App | None:
    """The installed app that a wheel, folder or URL seems to hold, before it has been read."""
    for app in App.all(home) if source.kind != INDEX else ():
        with contextlib.suppress(Failure):
            known = Source.remembered_in(app.state())
            if known and (known.location, known.installer) == (source.location, source.installer):
                return app
    if source.kind == WHEEL:
        name = normalize(os.path.basename(source.location.partition("?")[0]).partition("-")[0])
        return next((app for app in App.all(home) if app.name == name), None)
    return None


def parse_version(text: str) -> Version:
    try:
        if len(text) <= 100:
            return Version(text.strip().removeprefix("=="))
    except InvalidVersion:
        pass
    raise Failure(f"{text[:100]!r} is not a version", "give one like 1.4.0")


def _advice_on_indexes(name: str, chosen: AppIndexes, failure: uv.UvFailure) -> tuple[str, ...]:
    if failure.kind not in (Kind.NETWORK, Kind.LOGIN, Kind.MISSING):
        return ()
    if chosen.remembered and (own := [i for i in chosen.remembered.all if not i.folder]):
        index = next((i for i in own if urls.veiled(urls.bare(i.url)) in failure.output), own[0])
        option = app_indexes.OPTIONS.get(index.role, "--index")
        return (
            f"{name} remembers {', '.join(map(str, own))}",
            f"for a new address or password:  {advice.command('update', name)} {option} URL",
            app_indexes.forget_advice(name),
        )
    if failure.kind == Kind.MISSING and chosen.origins and not chosen.remembered:
        return (f"if it is on a private index:  {advice.command('update', name)} --index URL",)
    return ()


def _advice_on_plugins(name: str, known: Plugins, failure: uv.UvFailure) -> tuple[str, ...]:
    named = set(re.findall(r"[\w-]+", failure.output))
    blamed = [plugin.name for plugin in known if plugin.name in named]
    if failure.kind in PASSING or not blamed:
        return ()
    return (f"or drop {blamed[0]}:  {advice.command('update', name)} --without {blamed[0]}",)


def wanted_of(maker: Maker, source: Source, exact: Version | None) -> Wanted:
    if source.kind == INDEX:
        name, limit = normalize(source.location), f"=={exact}" if exact else source.range
        notice(f"Resolving {name}{limit}")
        return Wanted(name, name + source.extras_text + limit, source, maker.python)
    fetched = _fetch(maker, source, exact)
    return Wanted(fetched.name, fetched.line(source.extras_text), source, maker.python)


def _fetch(maker: Maker, source: Source, exact: Version | None) -> Fetched:
    fetched = maker.fetch(source, str(exact) if exact else None)
    name, found = fetched.name, fetched.version
    if exact and exact != found:
        raise Failure(
            f"{source} holds {name} {found}, not {exact}",
            f"add it from where it is:  moorage install --no-switch PATH-OR-URL-OF-{exact}",
        )
    notice(f"Resolving {name} {found}")
    return fetched
