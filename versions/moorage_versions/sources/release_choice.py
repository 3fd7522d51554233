"""Which of a repository's releases this machine gets, and what to say of those that it does not."""

import contextlib
import os
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from moorage_versions.base import advice, system, urls
from moorage_versions.base.files import replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.names import MOORAGE, version_of
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Channels, Release, Step
from moorage_versions.releases.repository import Repository
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.other_pythons import Unfit
from moorage_versions.sources.spec import BUNDLE, Source
from moorage_versions.store import carried
from moorage_versions.store.apps import App

MAX_OLDER = 50  # releases to look through for one that suits, since each costs a request


class Chosen(NamedTuple):
    release: Release
    remarks: tuple[str, ...] = ()
    held_back: str = ""  # says why a newer one was passed over
    python_needed: str = ""  # by that one
    serial: int = 0  # of a Moorage that was carried


def of_the_app(
    app: App, repository: Repository, source: Source, python: Interpreter, wanted: Version | None
) -> Chosen:
    """The newest that the channel offers this machine, and that was published for it."""
    blob, remarks = _first_choice(app, repository, source, wanted)
    newest, platform = repository.read(blob, Release), documents.own_platform()
    if newest.target_for(platform, python.release):
        return Chosen(newest, remarks)
    unfit = _unfit(newest, python)
    if not (wanted or source.kind == BUNDLE):
        for release in (
            repository.read(b, Release) for b in _older(app, repository, source, newest)
        ):
            if release.target_for(platform, python.release):
                return Chosen(release, remarks, unfit.what, unfit.needed)
            unfit.needed = unfit.needed or release.pythons_for(platform)
    raise unfit


def of_moorage(app: App, repository: Repository, source: Source, python: Interpreter) -> Chosen:
    """The one that `app` carries. A home keeps the kind that it has: the core, or the whole."""
    has, blob, serial = carried.package(app.home), repository.channels.installer, 0
    if has != MOORAGE:
        first, platform = _first_choice(app, repository, source, None)[0], documents.own_platform()
        release = repository.read(first, Release)
        if source.kind != BUNDLE and not release.pythons_for(platform):
            older = (repository.read(b, Release) for b in _older(app, repository, source, release))
            release = next((each for each in older if each.pythons_for(platform)), release)
        if release.carried and has in (None, release.carried.package):
            blob, serial = release.carried.release, release.carried.serial
        elif has:
            blob = None
    if not blob:
        raise Failure(
            f"{source} does not carry {has or MOORAGE}, which this home has",
            "name another source:  moorage setup --no-start --from SOURCE",
            kind=Kind.MISSING,
        )
    if not (moorage := repository.read(blob, Release)).target_for(
        documents.own_platform(), python.release
    ):
        raise _unfit(moorage, python)
    return Chosen(moorage, serial=serial)


def _first_choice(
    app: App, repository: Repository, source: Source, wanted: Version | None
) -> tuple[Blob, tuple[str, ...]]:
    if source.kind == BUNDLE:
        bundled = repository.read_unsigned(documents.BUNDLED).decode(errors="replace").strip('"\n')
        if wanted and str(wanted) != bundled:
            raise Failure(f"{source} holds version {bundled}, not {wanted}", "use another bundle")
        return by_version(repository, bundled), ()
    if wanted:
        return by_version(repository, str(wanted)), ()
    channels, channel = repository.channels, source.channel or documents.DEFAULT_CHANNEL
    if not (steps := documents.steps_on(channels.offers, channel)):
        raise _nothing_offered(app, channels, source, channel)
    step, remarks = _reached(app.home, steps), []
    allowed = SpecifierSet(source.range, prereleases=True)
    if step.version not in allowed:
        lift = _command(app, source, lift_range=True)
        remarks.append(
            f"{app.name} {step.version} is held back by the range {source.range}; "
            f"lift it with:  {lift}"
        )
        catalog = repository.read(channels.catalog, Catalog)
        steps = documents.all_steps(catalog, channel, channels.yanked)
        if not (steps := documents.newest(step for step in steps if step.version in allowed)):
            raise Failure(f"{source} has no version in the range {source.range}", *remarks)
        step = _reached(app.home, steps)
    newest = next(other.version for other in steps if other.version in allowed)
    if newest not in (step.version, version_of(app.active or "")):
        remarks.append(
            f"{app.name} {newest} is being rolled out and has not reached this machine; "
            f"take it now, and hold it, with:  {advice.command('update', app.name)} --to {newest}"
        )
    return step.release, tuple(remarks)


def _older(app: App, repository: Repository, source: Source, than: Release) -> list[Blob]:
    """Those on the channel that have reached this machine, the newest first."""
    channels, allowed = repository.channels, SpecifierSet(source.range, prereleases=True)
    catalog, client = repository.read(channels.catalog, Catalog), _rollout_id(app.home)
    steps = documents.all_steps(
        catalog, source.channel or documents.DEFAULT_CHANNEL, channels.yanked
    )
    reached = {
        Version(step.version): step.release
        for step in steps
        if step.version in allowed and documents.step_for([step], client)
    }
    older = sorted(
        (version for version in reached if version < Version(than.version)), reverse=True
    )
    return [reached[version] for version in older[:MAX_OLDER]]


def _unfit(release: Release, python: Interpreter) -> Unfit:
    platform = documents.own_platform()
    needed, target = release.pythons_for(platform), f"{platform}-{python.version}"
    what = f"{release.app} {release.version} was not published for {target}"
    if target in release.wheels:
        what = f"{release.app} {release.version} needs Python {needed}, not {python.release}"
    unfit = Unfit(what, f"it is there for {', '.join(release.wheels)}", "ask the publisher")
    unfit.needed = needed
    return unfit


def _reached(home: Home, steps: list[Step]) -> Step:
    """Where no release has reached everyone, the oldest serves those whom none has reached."""
    return documents.step_for(steps, _rollout_id(home)) or steps[-1]


def _nothing_offered(app: App, channels: Channels, source: Source, channel: str) -> Failure:
    others = [name for name in channels.offers if documents.steps_on(channels.offers, name)]
    ways = ["ask the publisher"]
    if others:
        other = documents.DEFAULT_CHANNEL if documents.DEFAULT_CHANNEL in others else others[0]
        ways = [
            f"choose one with --channel: {', '.join(others)}",
            f"for {other}:  {_command(app, source._replace(channel=other))}",
        ]
    what = f"{source} offers nothing on the channel {channel}"
    if channel in channels.offers:
        return Failure(what, *ways, kind=Kind.WITHDRAWN, cause="all of its releases are yanked")
    return Failure(what, *ways)


def known_source(app: App) -> Source:
    return Source.remembered_in(app.state()) or Source("", "")


def _command(app: App, source: Source, lift_range: bool = False) -> str:
    """The command that gets the app from `source`. It says only what is not remembered."""
    known = known_source(app)
    place = source.location if urls.masked(source.location) == source.location else "URL"
    words = [] if known.location else [place]
    if known.location and (known.location != source.location or lift_range):
        words += ["--from", place]
    if source.channel and source.channel != known.channel:
        words += ["--channel", source.channel]
    if source.fingerprint and source.fingerprint != known.fingerprint:
        words += ["--fingerprint", source.fingerprint]
    start = advice.command("update", app.name) if known.location else "moorage install"
    return " ".join([start, *map(system.quote, words)])


def by_version(repository: Repository, version: str) -> Blob:
    releases = repository.read(repository.channels.catalog, Catalog).releases
    for known, blob in releases.items():
        with contextlib.suppress(ValueError):
            if Version(known) == Version(version):
                return blob
    newest = ", ".join(sorted(releases, key=Version)[-8:])
    raise Failure(f"{repository.shown} has no version {version}", f"its newest are {newest}")


def _rollout_id(home: Home) -> str:
    """Random, and never sent anywhere."""
    file = home.root / "rollout-id"
    if not file.exists():
        replace_file(file, os.urandom(16).hex().encode() + b"\n")
    return file.read_text(errors="replace").strip()
