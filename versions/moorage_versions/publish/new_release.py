"""Publish a release: list its wheels, fetch them, try them, and only then store and sign.

A target's wheels never change once they are published. So publishing the same app again changes
nothing, unless it adds a target or a channel.
"""

from pathlib import Path
from typing import NamedTuple

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.publish import catalog as catalogs
from moorage_versions.publish import gathering, rehearsal, targets
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.gathering import Gatherer
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Catalog, Channels, Release
from moorage_versions.sources import interpreter, pylock
from moorage_versions.sources.origin import own_source
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.spec import Request, Source
from moorage_versions.store import cache

MAX_NOTES = 4000


class Publication(NamedTuple):
    channel: str
    rollout: int
    notes: str
    platforms: list[str]  # by default those of the newest release, or else this machine's
    pythons: list[str]
    installer: Request | None
    lock: Path | None
    trial: bool


class Published(NamedTuple):
    release: Release
    rollout: int
    added: list[str]  # targets
    tried: list[str]
    has_changed: bool


def publish(home: Home, folder: Folder, request: Request, publication: Publication) -> Published:
    folder.signer("targets"), folder.signer("online")  # fail before the work, not after
    catalogs.check_channel(publication.channel)
    if len(publication.notes) > MAX_NOTES:
        raise Failure(f"the notes are longer than {MAX_NOTES} characters", "link to the rest")
    channels = folder.channels()
    catalog = folder.read(channels.catalog, Catalog) if channels else Catalog()
    chosen = _targets(home, folder, catalog, publication)
    with cache.in_use_then_trimmed(home):
        gatherer = Gatherer.of(home, folder, request, publication.lock)
        if channels and channels.app != gatherer.wanted.name:
            raise Failure(
                f"{folder.path} is the repository of {channels.app}, not of {gatherer.wanted.name}",
                "give each app its own:  moorage release init FOLDER",
            )
        lists = {target: gatherer.listed(target) for target in chosen}
        release = _begin(gatherer, lists, publication.notes)
        if known := catalogs.known(catalog, release.version):
            published = folder.read(catalog.releases[known], Release)
            if not _is_the_same(gatherer, published, release, lists):
                raise Failure(
                    f"{release.app} {known} is published already, and a release never changes",
                    "give this one a new version number",
                )
            release = published
        added = _fetch_what_is_new(gatherer, release, lists)
        tried = rehearsal.run(home, added) if publication.trial else []
        blob = _store(folder, release, added)
        before = channels and channels.installer
        channels = channels or Channels(documents.FORMAT, release.app, blob)
        if release.app != MOORAGE:
            channels.installer = _installer(home, folder, channels, publication.installer, chosen)

    rollouts = catalog.rollouts.setdefault(publication.channel, {})
    # A job that runs again must not take back a rollout that was widened since.
    rollout = max(publication.rollout, rollouts.get(release.version, 0))
    has_changed = (
        bool(added) or rollouts.get(release.version) != rollout or channels.installer != before
    )
    if has_changed:
        catalog.releases[release.version], rollouts[release.version] = blob, rollout
        catalogs.commit(folder, channels, catalog)
    if release.version in channels.yanked:
        notice(f"warning: {catalogs.yanked(folder, release.version)}")
    return Published(release, rollout, list(added), tried, has_changed)


def _begin(gatherer: Gatherer, lists: dict[str, WheelList], notes: str) -> Release:
    wanted = gatherer.wanted
    return Release(wanted.name, gathering.version_of(lists), list(wanted.source.extras), notes, {})


def _is_the_same(
    gatherer: Gatherer, published: Release, new: Release, lists: dict[str, WheelList]
) -> bool:
    """The app's own wheel must be. Its dependencies may have moved, unless a lock names them."""
    if (new.version, new.extras) != (published.version, published.extras) or new.notes not in (
        "",
        published.notes,
    ):
        return False
    stored = {
        target: gatherer.folder.read(blob, list[Blob]) for target, blob in published.wheels.items()
    }
    by_name = {wheel.name: wheel.sha256 for wheels in stored.values() for wheel in wheels}
    for target, wheels in lists.items():
        hashes = {wheel.sha256 for wheel in stored.get(target, [])}
        name, own = pylock.filename(pylock.file_of(wheels.own)), _sha256(wheels.own)
        if by_name.get(name, own) != own or (hashes and own not in hashes):
            return False
        if hashes and gatherer.lock and hashes != set(map(_sha256, wheels.packages)):
            return False
    return True


def _sha256(package: Package) -> str:
    file = pylock.file_of(package)
    return pylock.sha256_of(file) or (cache.digest(Path(file["path"])) if "path" in file else "")


def _fetch_what_is_new(
    gatherer: Gatherer, release: Release, lists: dict[str, WheelList]
) -> dict[str, WheelList]:
    """A target that is added later gets the versions of the others, where it can."""
    stored = (w for blob in release.wheels.values() for w in gatherer.folder.read(blob, list[Blob]))
    versions = {
        str(name): str(version)
        for name, version, *_ in (parse_wheel_filename(w.name) for w in stored)
    }
    return {
        target: gatherer.fetched(target, gatherer.listed(target, versions) if versions else wheels)
        for target, wheels in lists.items()
        if target not in release.wheels
    }


def _store(folder: Folder, release: Release, added: dict[str, WheelList]) -> Blob:
    for target, wheels in added.items():
        notice(f"Storing {counted(len(wheels.packages), 'wheel')} for {target}")
        paths = (Path(pylock.file_of(package)["path"]) for package in wheels.packages)
        release.wheels[target] = folder.add("wheels.json", list(map(folder.add_wheel, paths)))
    return folder.add("release.json", release)


def _installer(
    home: Home, folder: Folder, channels: Channels, given: Request | None, chosen: list[str]
) -> Blob:
    """The release of Moorage that the bootstrap script starts with."""
    chosen = [target for target in chosen if Version(targets.split(target)[1]) >= Version("3.11")]
    known = channels.installer and folder.read(channels.installer, Release)
    if channels.installer and known and not given and set(chosen) <= known.wheels.keys():
        return channels.installer
    if not (chosen := sorted({*chosen, *(known.wheels if known else ())})):
        raise Failure("Moorage itself needs Python 3.11 or later", "add one, as with --python 3.12")
    gatherer = Gatherer.of(home, folder, given or Request(_own_source()), None)
    if gatherer.wanted.name != MOORAGE:
        raise Failure(f"--installer names {gatherer.wanted.name}", "it must be a source of Moorage")
    lists = {target: gatherer.listed(target) for target in chosen}
    release = _begin(gatherer, lists, "")
    release = known if known and _is_the_same(gatherer, known, release, lists) else release
    return _store(folder, release, _fetch_what_is_new(gatherer, release, lists))


def _own_source() -> Source:
    try:
        return own_source()
    except Failure as failure:
        raise Failure(failure.what, "name a source of Moorage with --installer") from None


def _targets(home: Home, folder: Folder, catalog: Catalog, publication: Publication) -> list[str]:
    if catalog.releases:
        newest = folder.read(catalog.releases[max(catalog.releases, key=Version)], Release)
        before = [targets.split(target) for target in newest.wheels]
    else:
        before = [(documents.own_platform(), interpreter.choose(home, None).version)]
    platforms = publication.platforms or [platform for platform, _ in before]
    pythons = publication.pythons or [python for _, python in before]
    return targets.combine(platforms, pythons)
