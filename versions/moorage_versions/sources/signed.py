"""From a release repository or a bundle to an exact list of wheels."""

import contextlib
import functools
import os
import sys
import threading
from pathlib import Path

from packaging.specifiers import SpecifierSet
from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from moorage_versions.base.files import replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Release
from moorage_versions.releases.reader import Reader
from moorage_versions.releases.repository import Repository
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Lock, Offer, Package
from moorage_versions.sources.spec import BUNDLE, Source
from moorage_versions.store import cache


def offer(home: Home, source: Source, python: Interpreter, wanted: Version | None) -> Offer:
    notice(f"Checking {source}")
    is_bundle = source.kind == BUNDLE
    repository = Repository(home, source.location, source.fingerprint, is_bundle=is_bundle)
    remarks: list[str] = []
    if is_bundle and not source.installer:
        bundled = repository.read_unsigned(documents.BUNDLED).decode(errors="replace").strip('"\n')
        if wanted and str(wanted) != bundled:
            raise Failure(f"{source} holds version {bundled}, not {wanted}", "use another bundle")
        blob = _by_version(repository, bundled)
    else:
        blob, remarks = _choose(home, repository, source, wanted)
    release = repository.read(blob, Release)
    target = f"{documents.own_platform()}-{python.version}"
    if target not in release.wheels:
        raise Failure(
            f"{release.app} {release.version} was not published for {target}",
            f"it is there for {', '.join(release.wheels)}",
            "choose another Python with --python, or ask the publisher",
        )
    wheels = repository.read(release.wheels[target], list[Blob])
    return Offer(
        Lock(release.app, tuple(release.extras), [_package(home, wheel) for wheel in wheels]),
        source._replace(fingerprint=repository.fingerprint),
        tuple(remarks),
        release.notes,
        {} if source.installer else repository.channels.yanked,
        functools.partial(download, home, repository.reader, wheels),
    )


def _choose(
    home: Home, repository: Repository, source: Source, wanted: Version | None
) -> tuple[Blob, list[str]]:
    channels, channel = repository.channels, source.channel or documents.DEFAULT_CHANNEL
    if source.installer and channels.installer:
        return channels.installer, []
    if wanted:
        return _by_version(repository, str(wanted)), []
    steps = channels.offers.get(channel)
    if not steps:
        others = ", ".join(name for name, offered in channels.offers.items() if offered)
        raise Failure(
            f"{source} offers nothing on the channel {channel}",
            f"choose one with --channel: {others}" if others else "ask the publisher",
        )
    # Where no release has reached everyone, the oldest serves those whom none has reached.
    step = documents.step_for(steps, _rollout_id(home)) or steps[-1]
    remarks = []
    if step is not steps[0]:
        remarks.append(
            f"{channels.app} {steps[0].version} is being rolled out and has not reached this "
            f"machine; take it now with:  moorage update {channels.app} --to {steps[0].version}"
        )
    allowed = SpecifierSet(source.range, prereleases=True)
    if step.version in allowed:
        return step.release, remarks
    catalog = repository.read(channels.catalog, Catalog)
    within = {v: share for v, share in catalog.rollouts[channel].items() if v in allowed}
    steps = documents.offers(Catalog(catalog.releases, {"": within}), channels.yanked)[""]
    if not steps:
        raise Failure(f"{source} has no version in the range {source.range}", "widen the range")
    remark = f"{channels.app} {step.version} is held back by the range {source.range}"
    return (documents.step_for(steps, _rollout_id(home)) or steps[-1]).release, [remark]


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


def download(home: Home, reader: Reader, wheels: list[Blob]) -> None:
    """Bring what the cache lacks into it."""

    def place(wheel: Blob) -> Path:
        return cache.wheel_path(home, wheel.sha256, wheel.name)

    # The bootstrap script has fetched some already, and names their folder here.
    for folder in filter(None, os.environ.get("UV_FIND_LINKS", "").split(",")):
        for wheel in wheels:
            if not place(wheel).exists() and os.path.isfile(Path(folder, wheel.name)):
                cache.add_wheel(home, Path(folder, wheel.name))
    progress = _Progress([wheel for wheel in wheels if not place(wheel).exists()])
    try:
        reader.in_parallel(
            [
                functools.partial(
                    reader.download,
                    *(wheel.path, place(wheel), wheel.sha256, wheel.size),
                    functools.partial(progress.advance, wheel.sha256),
                )
                for wheel in sorted(wheels, key=lambda wheel: -wheel.size)
            ]
        )
    finally:
        progress.end()


class _Progress:
    """One line, which counts up in place on a terminal."""

    def __init__(self, wheels: list[Blob]) -> None:
        self.total = sum(wheel.size for wheel in wheels)
        self.done: dict[str, int] = {}
        self.shown = -1
        self.lock = threading.Lock()
        if wheels:
            notice(f"Downloading {counted(len(wheels), 'wheel')}, {self.total / 1000:,.0f} kB")

    def advance(self, key: str, done: int) -> None:
        with self.lock:
            self.done[key] = done
            percent = min(100, 100 * sum(self.done.values()) // (self.total or 1))
            if percent != self.shown and self.total and sys.stderr.isatty():
                self.shown = percent
                bar = f"\r  [{'#' * (percent // 4):25}] {percent}%"
                print(bar, end="", file=sys.stderr, flush=True)

    def end(self) -> None:
        if self.shown >= 0:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
