"""Remove old releases from a repository, and then the files that nothing names."""

import contextlib
import json
import re
from collections.abc import Collection
from typing import NamedTuple

from packaging.version import Version

from moorage_versions.base.messages import Failure
from moorage_versions.publish import catalog as catalogs
from moorage_versions.publish import targets
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.targets import Target
from moorage_versions.releases import documents
from moorage_versions.releases.documents import PLATFORMS, Blob, Catalog, Channels, Release

EARLIER_STATES = 2  # whose metadata stays, for a client or a cache that is a little behind

# Whatever else the publisher keeps there is left alone.
_OURS_IN_FOLDERS = re.compile(
    r"files/[0-9a-f]{64}/[^/]+|targets/[0-9a-f]{64}\.channels\.json"
    r"|metadata/\d+\.(targets|snapshot)\.json"
)
_OURS_IF_FLAT = re.compile(
    r"[0-9a-f]{32}-[\w.-]+\.(whl|json|tar\.gz)|[0-9a-f]{64}\.channels\.json"
    r"|\d+\.(targets|snapshot)\.json"
)


class Pruned(NamedTuple):
    versions: list[str]
    files: int


def prune(folder: Folder, keep: int, *, dry_run: bool) -> Pruned:
    """Signs first and deletes afterwards, so running it again finishes the job."""
    channels, catalog = catalogs.contents(folder)
    spared = _offered(folder, channels, catalog)
    spared |= set(sorted(catalog.releases, key=Version, reverse=True)[:keep])
    old = sorted(catalog.releases.keys() - spared, key=Version)
    for version in old:
        del catalog.releases[version]
        for by_version in catalog.rollouts.values():
            by_version.pop(version, None)
    if old and not dry_run:
        catalog.pruned += old
        catalogs.commit(folder, channels, catalog)
    needed = set(map(folder.name_of, _needed(folder, channels, catalog)))
    ours = _OURS_IF_FLAT if folder.is_flat else _OURS_IN_FOLDERS
    unneeded = [n for n in folder.place.names() if ours.fullmatch(n) and n not in needed]
    if not dry_run:
        folder.place.delete(unneeded)
    return Pruned(old, len(unneeded))


def files_of(folder: Folder, blob: Blob, platforms: Collection[str] = PLATFORMS) -> set[str]:
    """Of one release, without the Moorage that it carries."""
    release = folder.read(blob, Release)
    lists = [each for t, each in release.wheels.items() if Target.parse(t).platform in platforms]
    files = [blob, *lists, *(wheel for each in lists for wheel in folder.read(each, list[Blob]))]
    files += (python.archive for where, python in release.pythons.items() if where in platforms)
    return {file.path for file in files}


def _offered(folder: Folder, channels: Channels, catalog: Catalog) -> set[str]:
    """Also the last release of each target that later ones have dropped."""
    found = {step.version for steps in channels.offers.values() for step in steps}
    for channel in catalog.rollouts:
        steps, newer = documents.all_steps(catalog, channel, channels.yanked), list[Release]()
        for step in sorted(steps, key=lambda step: Version(step.version), reverse=True):
            release = folder.read(step.release, Release)
            alone = set(release.wheels)
            for other in newer:
                alone.intersection_update(
                    targets.dropped(release, other, has_old_clients=folder.choices.has_old_clients)
                )
            if alone:
                found.add(step.version)
                newer += [release] if step.rollout == 100 else []
    return found


def _needed(folder: Folder, channels: Channels, catalog: Catalog) -> set[str]:
    blobs = list(catalog.releases.values())
    carried = [channels.carried, *(folder.read(blob, Release).carried for blob in blobs)]
    blobs += [*(each.release for each in carried if each), *filter(None, [channels.installer])]
    paths = {folder.channels_path, channels.catalog.path}
    for blob in {blob.path: blob for blob in blobs}.values():  # most releases carry the same core
        paths |= files_of(folder, blob)
    for back in range(EARLIER_STATES + 1):
        paths.add(f"metadata/{folder.snapshot.version - back}.snapshot.json")
        paths.add(earlier := f"metadata/{folder.targets.version - back}.targets.json")
        with contextlib.suppress(OSError, Failure, LookupError, ValueError):  # it may be gone
            signed = json.loads(folder.file(earlier).read_bytes())["signed"]["targets"]
            sha256 = signed[documents.CHANNELS]["hashes"]["sha256"]
            paths.add(listed := f"targets/{sha256}.{documents.CHANNELS}")
            paths.add(Blob(**json.loads(folder.file(listed).read_bytes())["catalog"]).path)
    return paths
