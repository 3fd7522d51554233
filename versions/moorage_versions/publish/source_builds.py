"""Make a wheel of a dependency that has none, if that wheel then suits every platform."""

from pathlib import Path
from typing import Any

from packaging.utils import parse_wheel_filename

from moorage_versions.base.messages import PASSING, Failure
from moorage_versions.publish.folder import Folder, blob_of
from moorage_versions.publish.targets import Target
from moorage_versions.releases.documents import Blob
from moorage_versions.sources import pylock, spec
from moorage_versions.sources.local_wheel import Maker
from moorage_versions.sources.pylock import Package
from moorage_versions.store import cache


class SourceBuilds:
    """One that an earlier release got is used again, since other tools would give other bytes."""

    def __init__(self, folder: Folder, maker: Maker, known: dict[str, Blob]) -> None:
        self._folder, self._maker, self._known = folder, maker._replace(made={}), known
        self._wheels: dict[str, Path] = {}

    @property
    def used(self) -> dict[str, Blob]:
        return {key: blob_of(wheel) for key, wheel in self._wheels.items()}

    def as_a_wheel(self, package: Package, target: Target) -> Package:
        if pylock.is_a_wheel(package):
            return package
        lacks = (
            f"{package['name']} {package.get('version', '')}".strip()
            + f" has no wheel for {target}"
        )
        try:
            wheel = self._wheel_of(package)
        except Failure as failure:
            if failure.kind in PASSING:
                raise
            said = [line for line in failure.advice if line.startswith("| ")] or [failure.what]
            raise Failure(f"{lacks}, and none could be built", *said, *_WAYS) from None
        _, version, _, tags = parse_wheel_filename(wheel.name)
        if not any(tag.platform == "any" for tag in tags & set(target.wheel_tags())):
            raise Failure(f"{lacks}, and the one that is built here is not pure Python", *_WAYS)
        file = {"path": str(wheel), "hashes": {"sha256": cache.digest(wheel)}}
        return {"name": package["name"], "version": str(version), "wheels": [file]}

    def _wheel_of(self, package: Package) -> Path:
        file = pylock.file_of(package)
        sha256, url = pylock.sha256_of(file), pylock.url_of(package)
        if "path" in file:
            sha256 = checked_hash(file)
        content = sha256 or package.get("vcs", {}).get("commit-id")
        if (key := f"{package['name']} {content}") not in self._wheels:
            if content and key in self._known:
                self._wheels[key] = self._folder.stored(self._known[key])
            else:
                url += f"#sha256={sha256}" if sha256 and "#" not in url else ""
                made = self._maker.fetch(spec.parse(url).source)
                self._wheels[key] = Path(spec.parse(made.url).source.location)
        return self._wheels[key]


def checked_hash(file: dict[str, Any]) -> str:
    """Of a file on this disk."""
    if pylock.sha256_of(file) not in ("", found := cache.digest(Path(file["path"]))):
        raise Failure(f"{file['path']} does not have the hash that was given for it")
    return found


_WAYS = (
    "put a wheel of it in a folder, and name that folder in UV_FIND_LINKS",
    "or leave that target out with --platform and --python",
)
