"""A release on its way into the repository: its targets, their wheels, and their Pythons."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace
from packaging.utils import parse_wheel_filename
from packaging.version import Version

from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.publish import gathering, pythons, targets
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.gathering import Gatherer, Listed
from moorage_versions.publish.pythons import Shipped
from moorage_versions.publish.targets import Target
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Blob, Release
from moorage_versions.sources import interpreter, pylock
from moorage_versions.sources.pylock import Package
from moorage_versions.store import cache


class Plan(NamedTuple):
    targets: list[Target]
    shipped: dict[str, Shipped]  # by platform


def plan(folder: Folder, platforms: list[str], named: list[str], before: Release | None) -> Plan:
    """What is not named is as `before`, or else as on this machine.

    Of several Pythons, the newest is shipped.
    """
    earlier = list(map(Target.parse, before.wheels)) if before else []
    known = before.pythons if before else {}
    platforms = platforms or [target.platform for target in earlier] or [documents.own_platform()]
    versions = named or [
        *(target.python for target in earlier),
        *(python.release for python in known.values() if folder.choices.ships_python),
    ]
    versions = versions or [interpreter.choose(folder.home, None).version]
    chosen = targets.combine(platforms, versions)
    if not folder.choices.ships_python:
        return Plan(chosen, {})
    newest, shipped = max(versions, key=Version), {}
    for index, target in enumerate(chosen):
        if newest.split(".")[1] == target.python[2:]:
            own = known.get(target.platform)
            request = own.release if own and not named else newest
            shipped[target.platform] = pythons.fetch(folder.home, target.platform, request, own)
            if folder.choices.has_old_clients:
                chosen[index] = target._replace(patch=0)
            else:
                chosen[index] = exactly(target.platform, shipped[target.platform])
    return Plan(chosen, shipped)


def exactly(platform: str, shipped: Shipped) -> Target:
    python = shipped.python
    return Target(platform, python.version, Version(python.release).micro, is_exact=True)


class Draft(NamedTuple):
    gatherer: Gatherer
    lists: dict[str, Listed]  # by target
    shipped: dict[str, Shipped]
    base: Release  # what is published of it already, if anything

    @classmethod
    def of(cls, gatherer: Gatherer, plan: Plan, notes: str = "") -> "Draft":
        lists = {str(target): gatherer.listed(target) for target in plan.targets}
        wanted, version = gatherer.wanted, gathering.version_of(lists.values())
        is_old = wanted.name == MOORAGE and Version(version) < Version("0.3.0.dev0")
        if is_old and (plan.shipped or gatherer.folder.is_flat):
            raise Failure(
                f"Moorage {version} knows no shipped Python, and no repository without folders",
                "take a newer one, or publish to a folder with --no-ship-python",
            )
        base = Release(wanted.name, version, list(wanted.source.extras), notes, {})
        return cls(gatherer, lists, plan.shipped, base)

    def has_the_app_of(self, published: Release) -> bool:
        """Whether the app's own wheels are the same."""
        stored = self._stored(published)
        by_name = {wheel.name: wheel.sha256 for wheels in stored.values() for wheel in wheels}
        for target, (_, wheels) in self.lists.items():
            hashes = {wheel.sha256 for wheel in stored.get(target, [])}
            name, own = pylock.filename(pylock.file_of(wheels.own)), _sha256(wheels.own)
            if by_name.get(name, own) != own or (hashes and own not in hashes):
                return False
        return (self.base.version, self.base.extras) == (published.version, published.extras)

    def has_the_dependencies_of(self, published: Release) -> bool:
        """On the targets that both have."""
        return all(
            {wheel.sha256 for wheel in stored}
            == set(map(_sha256, self.lists[target].wheels.packages))
            for target, stored in self._stored(published).items()
            if target in self.lists
        )

    def added_to(self, published: Release) -> "Draft":
        """Only the targets that it lacks. They get the versions of the others, where they can."""
        names = (wheel.name for wheels in self._stored(published).values() for wheel in wheels)
        versions = {str(n): str(version) for n, version, *_ in map(parse_wheel_filename, names)}
        lists = {
            name: self.gatherer.listed(listed.target, versions)
            for name, listed in self.lists.items()
            if name not in published.wheels
        }
        shipped = {p: each for p, each in self.shipped.items() if not published.pythons_for(p)}
        return Draft(self.gatherer, lists, shipped, published)

    def fetched(self) -> "Draft":
        return self._replace(
            lists={t: self.gatherer.fetched(each) for t, each in self.lists.items()}
        )

    def outline(self) -> Release:
        """With its targets and Pythons, though not with their wheels."""
        wheels = self.base.wheels | dict.fromkeys(self.lists, Blob("", "", 0))
        own = {platform: shipped.python for platform, shipped in self.shipped.items()}
        return replace(self.base, wheels=wheels, pythons=self.base.pythons | own)

    def store(self) -> Release:
        """Once it is fetched. The release's own document is left to the caller."""
        folder, release = self.gatherer.folder, self.outline()
        oldest, stored = dict(release.oldest_patch), list[Blob]()
        for name, (target, wheels) in self.lists.items():
            notice(f"Storing {counted(len(wheels.packages), 'wheel')} for {name}")
            stored += (blobs := list(map(folder.add_file, _paths(wheels.packages))))
            release.wheels[name] = folder.add("wheels.json", blobs)
            oldest |= {name: target.patch} if target.patch and not target.is_exact else {}
        for shipped in self.shipped.values():
            shipped.store(folder)
        built = {key: blob for key, blob in self.gatherer.builds.used.items() if blob in stored}
        return replace(release, oldest_patch=oldest, built=release.built | built)

    def _stored(self, release: Release) -> dict[str, list[Blob]]:
        read = self.gatherer.folder.read
        return {target: read(blob, list[Blob]) for target, blob in release.wheels.items()}


def _paths(packages: Iterable[Package]) -> list[Path]:
    return [Path(pylock.file_of(package)["path"]) for package in packages]


def _sha256(package: Package) -> str:
    file = pylock.file_of(package)
    return pylock.sha256_of(file) or (cache.digest(Path(file["path"])) if "path" in file else "")
