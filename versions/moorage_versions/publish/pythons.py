"""Have uv fetch the Python that a release brings to each platform."""

import json
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.publish.folder import Folder, blob_of
from moorage_versions.releases import documents
from moorage_versions.releases.documents import Python
from moorage_versions.sources import pylock, python_downloads, uv
from moorage_versions.store import cache

_OR_WITHOUT = "or have users bring their own:  add --no-ship-python"


class Shipped(NamedTuple):
    python: Python
    archive: Path | None = None  # until the repository has it

    def file(self, folder: Folder) -> Path:
        return self.archive or folder.stored(self.python.archive)

    def store(self, folder: Folder) -> None:
        if self.archive:
            folder.add_file(self.archive, self.python.archive.name)


def fetch(home: Home, platform: str, request: str, known: Python | None) -> Shipped:
    """uv's newest of a version like 3.12 or 3.12.8. It is not downloaded if it is `known`."""
    if known and known.release == request:
        return Shipped(known)
    if setting := python_downloads.forbidden_by():
        raise Failure(f"{setting} forbids fetching the Python to ship", "lift that", _OR_WITHOUT)
    key, release, name = _newest(home, platform, request)
    if known and (known.release, known.archive.name) == (release, name):
        return Shipped(known)
    notice(f"Fetching Python {release} for {platform}")
    # uv checks the archive's hash. It keeps the archive only in this cache, and only if it unpacks.
    archives = cache.until_trimmed(home)
    variables = {"UV_PYTHON_DOWNLOADS": "manual", "UV_PYTHON_CACHE_DIR": str(archives)}
    try:
        with cache.scratch(home) as unpacked:
            words = "python", "install", "--no-bin", "--no-registry", "--install-dir", unpacked, key
            uv.run(home, "", *words, variables=variables)
    except uv.UvFailure as failure:
        raise Failure(
            f"Python {release} for {platform} could not be fetched. uv says",
            *quoted(failure.output),
            "name a mirror in UV_PYTHON_INSTALL_MIRROR",
            _OR_WITHOUT,
        ) from None
    archive = next(path for path in archives.iterdir() if path.name.endswith(".tar.gz"))
    return Shipped(Python(release, blob_of(archive, name)), archive)


def _newest(home: Home, platform: str, request: str) -> tuple[str, str, str]:
    """Its key, its version and the name of its archive."""
    words = ["python", "list", "--only-downloads", "--all-platforms", "--all-arches"]
    words += ["--output-format=json", documents.uv_key(request, platform)]
    said = uv.run(home, "list the Pythons", *words, variables={"UV_PYTHON_DOWNLOADS": "manual"})
    fitting = [
        (each["key"], each["version"], pylock.filename({"url": each["url"]}))
        for each in json.loads(said)
        if each["key"] == documents.uv_key(each["version"], platform)
        and each["url"].endswith(".tar.gz")
        if not Version(each["version"]).is_prerelease
    ]
    if not fitting:
        raise Failure(
            f"uv has no Python {request} for {platform}", "name another with --python", _OR_WITHOUT
        )
    return max(fitting, key=lambda each: Version(each[1]))
