"""From a release repository or a bundle to an exact list of wheels."""

import contextlib
import functools
import os
import shlex
import sys
from pathlib import Path

import typer
from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from moorage_versions.base import advice, urls
from moorage_versions.base.files import replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind, counted, notice
from moorage_versions.base.names import version_of
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Channels, Release, Step
from moorage_versions.releases.repository import Repository
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer, Package, Signed, WheelList
from moorage_versions.sources.spec import BUNDLE, Source
from moorage_versions.store import cache, news
from moorage_versions.store.apps import App


def offer(home: Home, source: Source, python: Interpreter, wanted: Version | None) -> Offer:
    notice(f"Checking {source}")
    is_bundle = source.kind == BUNDLE
    repository = Repository(home, source.location, source.fingerprint, is_bundle=is_bundle)
    app = App.named(home, repository.channels.app)
    try:
        return _offer(app, repository, source, python, wanted)
    except Failure:
        # No update follows to pass the yanks on, and whoever is stuck on one needs them most.
        if not source.installer and _known_source(app).fingerprint == repository.fingerprint:
            news.record_yanked(app, repository.channels.yanked)
            for version in repository.channels.yanked:
                if warning := news.yank_warning(app, version):
                    notice(warning)
        raise


def _offer(
    app: App, repository: Repository, source: Source, python: Interpreter, wanted: Version | None
) -> Offer:
    home = app.home
    remarks: list[str] = []
    if source.kind == BUNDLE and not source.installer:
        bundled = repository.read_unsigned(documents.BUNDLED).decode(errors="replace").strip('"\n')
        if wanted and str(wanted) != bundled:
            raise Failure(f"{source} holds version {bundled}, not {wanted}", "use another bundle")
        blob = _by_version(repository, bundled)
    else:
        blob, remarks = _choose(app, repository, source, wanted)
    release = repository.read(blob, Release)
    platform = documents.own_platform()
    if (target := f"{platform}-{python.version}") not in release.wheels:
        pythons = [t.rpartition("-")[2] for t in release.wheels if t.rpartition("-")[0] == platform]
        mend = "ask the publisher"
        if pythons:
            mend = "take another Python with --python"
            if not (wanted or source.installer):
                again = _command(app, source, python=max(pythons, key=Version))
                mend = f"take another Python:  {again}"
        raise Failure(
            f"{release.app} {release.version} was not published for {target}",
            f"it is there for {', '.join(release.wheels)}",
            mend,
        )
    wheels = repository.read(release.wheels[target], list[Blob])
    return Offer(
        WheelList(release.app, tuple(release.extras), [_package(home, wheel) for wheel in wheels]),
        source._replace(fingerprint=repository.fingerprint),
        tuple(remarks),
        release.notes,
        {} if source.installer else repository.channels.yanked,
        Signed(repository.reader, wheels),
    )


def for_all_targets(home: Home, source: Source, version: str) -> list[Package]:
    """A release as pylock packages, each marked with the targets that it was published for."""
    repository = Repository(home, source.location, source.fingerprint, is_bundle=False)
    release = repository.read(_by_version(repository, version), Release)
    files: dict[tuple[str, str], dict[str, dict[str, object]]] = {}
    markers: dict[tuple[str, str], dict[str, None]] = {}
    for target, listed in release.wheels.items():
        for wheel in repository.read(listed, list[Blob]):
            package = _package(home, wheel)
            key, place = (package["name"], package["version"]), f"{source.location}/{wheel.path}"
            file = {"url" if "://" in place else "path": place, "hashes": {"sha256": wheel.sha256}}
            files.setdefault(key, {})[wheel.name] = file | {"size": wheel.size}
            markers.setdefault(key, {})[f"({documents.marker_of(target)})"] = None
    return [
        {"name": key[0], "version": key[1], "marker": " or ".join(markers[key])}
        | {"wheels": list(files[key].values())}
        for key in files
    ]


def _choose(
    app: App, repository: Repository, source: Source, wanted: Version | None
) -> tuple[Blob, list[str]]:
    channels, channel = repository.channels, source.channel or documents.DEFAULT_CHANNEL
    if source.installer and channels.installer:
        return channels.installer, []
    if wanted:
        return _by_version(repository, str(wanted)), []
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
    return step.release, remarks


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


def _known_source(app: App) -> Source:
    return Source.remembered_in(app.state()) or Source("", "")


def _command(app: App, source: Source, python: str = "", lift_range: bool = False) -> str:
    """The command that gets the app from `source`. It says only what is not remembered."""
    known = _known_source(app)
    place = source.location if urls.masked(source.location) == source.location else "URL"
    words = [] if known.location else [place]
    if known.location and (known.location != source.location or lift_range):
        words += ["--from", place]
    if source.channel and source.channel != known.channel:
        words += ["--channel", source.channel]
    if source.fingerprint and source.fingerprint != known.fingerprint:
        words += ["--fingerprint", source.fingerprint]
    start = advice.command("update", app.name) if known.location else "moorage install"
    return " ".join([start, *map(shlex.quote, [*words, *["--python", python] * bool(python)])])


def _by_version(repository: Repository, version: str) -> Blob:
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


def _package(home: Home, wheel: Blob) -> Package:
    try:
        name, version, *_ = parse_wheel_filename(wheel.name)
    except InvalidWheelFilename:
        raise Failure(f"the release lists {wheel.name}, which is no wheel") from None
    path = str(cache.wheel_path(home, wheel.sha256, wheel.name))
    file = {"path": path, "size": wheel.size, "hashes": {"sha256": wheel.sha256}}
    return {"name": name, "version": str(version), "wheels": [file]}


def download(home: Home, release: Signed | None) -> None:
    """Bring what the cache lacks into it."""
    assert release
    reader, wheels = release

    def place(wheel: Blob) -> Path:
        return cache.wheel_path(home, wheel.sha256, wheel.name)

    # The bootstrap script has fetched some already, and names their folder here.
    for folder in filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")):
        for wheel in wheels:
            if not place(wheel).exists() and os.path.isfile(Path(folder, wheel.name)):
                cache.add_wheel(home, Path(folder, wheel.name))
    missing = [wheel for wheel in wheels if not place(wheel).exists()]
    if total := sum(wheel.size for wheel in missing):
        notice(f"Downloading {counted(len(missing), 'wheel')}, {total / 1000:,.0f} kB")
    is_shown, done = total and sys.stderr.isatty(), dict.fromkeys((w.sha256 for w in wheels), 0)
    with typer.progressbar(length=total, file=sys.stderr, hidden=not is_shown) as bar:

        def advance(wheel: Blob, reached: int) -> None:
            bar.update(reached - done[wheel.sha256])
            done[wheel.sha256] = reached

        def fetch(wheel: Blob) -> None:
            report = functools.partial(advance, wheel)
            reader.download(wheel.path, place(wheel), wheel.sha256, wheel.size, report)

        reader.in_parallel(fetch, sorted(wheels, key=lambda wheel: -wheel.size))
