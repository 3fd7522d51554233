"""What has been installed into a build since it was made, where its guard could not prevent it."""

import os
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base import advice, system
from moorage_versions.base.files import names_in
from moorage_versions.base.names import normalize
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import records

_OF_EVERY_ENVIRONMENT = {"_virtualenv.pth", "_virtualenv.py"}
_PACKAGES = (".dist-info", ".egg-info", ".egg-link", ".egg")


def in_build(build: Path) -> list[str]:
    """Packages by name and version, then modules and .pth files that no package lists.

    Other files are left unjudged, since programs keep caches and downloads beside their code.
    """
    site, files = system.site_packages(build), records.of_build(str(build))
    listed = {file.path for file in files}
    loose = [
        name
        for name in names_in(site)
        if name.endswith((".pth", ".py")) and name not in _OF_EVERY_ENVIRONMENT
        if str(site / name) not in listed
    ]
    # A package whose RECORD is damaged no longer lists its own files.
    is_sure = all(file.hash != "unreadable" for file in files)
    return [f"{name} {version}".strip() for name, version in packages(build).items()] + (
        loose if is_sure else []
    )


def packages(build: Path) -> dict[str, str]:
    """The version of each, by name."""
    if not (wheels := WheelList.of_build(build)):
        return {}  # that is damage, and is reported as such
    built_with = {package["name"] for package in wheels.packages}
    site, found = system.site_packages(build), {}
    for entry in (name for name in names_in(site) if name.endswith(_PACKAGES)):
        name, _, rest = os.path.splitext(entry)[0].partition("-")
        if normalize(name) not in built_with and not _came_with_a_wheel(build, site / entry):
            found[normalize(name)] = rest.partition("-")[0]
    return found


def command_to_keep(app: str, names: Iterable[str]) -> str:
    return " ".join([advice.command("update", app), *(f"--with {system.quote(n)}" for n in names)])


def warning(added: dict[str, str], wheels: WheelList) -> list[str]:
    """For a switch from a build with these additions to one of `wheels`."""
    lost = sorted(added.keys() - {package["name"] for package in wheels.packages})
    what = f"warning: the new build lacks what was installed into the old one: {', '.join(lost)}"
    return [f"{what}\n  add it for good:  {command_to_keep(wheels.app, lost)}"] * bool(lost)


def _came_with_a_wheel(build: Path, entry: Path) -> bool:
    paths = str(entry), f"{entry}/PKG-INFO"
    return any(file.path in paths for file in records.of_packages(str(build)))
