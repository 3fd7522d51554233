"""Which packages differ between a build and a list of wheels, and where to read about them."""

import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.names import normalize
from moorage_versions.sources import known_metadata
from moorage_versions.sources.pylock import Package, WheelList, identity

# The labels of a Project-URL that PEP 753 gives for these two, the better first.
_LABELS = "changelog", "changes", "whatsnew", "history", "releasenotes"
_LINK = re.compile(r"(?i)(?P<label>[^,]*), *(?P<url>https?://\S{1,500})")


class PackageChange(NamedTuple):
    name: str
    old: str | None  # None if it is added
    new: str | None  # None if it is removed
    changelog: str | None


def since(build: Path, wheels: WheelList, described_in: Path) -> tuple[PackageChange, ...]:
    """The app comes first. The links are from the metadata in the build `described_in`."""
    if not (before := WheelList.of_build(build)):
        return ()
    old, new = ({p["name"]: p for p in each.packages} for each in (before, wheels))
    infos = system.site_packages(described_in).glob("*.dist-info")
    info_of = {normalize(info.name.partition("-")[0]): info for info in infos}
    changes = [
        PackageChange(
            name,
            _version(old.get(name)),
            _version(new.get(name)),
            _changelog(info_of[name]) if name in old and name in new and name in info_of else None,
        )
        for name in sorted(old | new, key=lambda name: (name != wheels.app, name))
        if name not in old or name not in new or identity(old[name]) != identity(new[name])
    ]
    if before.python != wheels.python:  # the one that a release brings
        changes.append(PackageChange("Python", before.python or None, wheels.python or None, None))
    return tuple(changes)


def _version(package: Package | None) -> str | None:
    if not package:
        return None
    return str(package.get("version") or package.get("vcs", {}).get("commit-id", "?")[:8])


def _changelog(info: Path) -> str | None:
    with contextlib.suppress(OSError):
        fields = known_metadata.fields_in((info / "METADATA").read_text("utf-8", "replace"))
        found = filter(None, map(_LINK.fullmatch, fields.get("project-url", ())))
        links = {re.sub(r"[\W_]", "", link["label"]).lower(): link["url"] for link in found}
        return next((str(links[label]) for label in _LABELS if label in links), None)
    return None
