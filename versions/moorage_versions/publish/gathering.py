"""From a source to the wheels of each target, on this disk. Nothing is stored or signed here."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from moorage_versions.base import index_settings
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure
from moorage_versions.publish import author_lock, targets
from moorage_versions.publish.author_lock import AuthorLock
from moorage_versions.publish.folder import Folder
from moorage_versions.releases.documents import Blob
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import interpreter, pylock, resolve, uv, wheel_search
from moorage_versions.sources.local_wheel import Maker
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import Request
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store import cache

MAX_WHEEL_BYTES = 8 << 30


class Gatherer(NamedTuple):
    home: Home
    folder: Folder
    wanted: Wanted
    indexes: Indexes
    lock: AuthorLock | None

    @classmethod
    def of(cls, home: Home, folder: Folder, request: Request, lock: Path | None) -> "Gatherer":
        """A folder or a repository is made into a wheel once, for all targets."""
        if (source := request.source).is_signed:
            raise Failure(f"{source} is published already", "to mirror it, copy its folder")
        exact = resolve.parse_version(request.version) if request.version else None
        maker = Maker(home, interpreter.choose(home, None), indexes := index_settings.read(), {})
        wanted = resolve.wanted_of(maker, source, exact)._replace(maker=maker)
        if wanted.is_a_folder:
            wheel_search.find(home, wanted, indexes)  # which makes those of its siblings
        return cls(
            home, folder, wanted, indexes, author_lock.read(home, lock, wanted) if lock else None
        )

    def listed(self, target: str, preferred: Mapping[str, str] | None = None) -> WheelList:
        """`preferred` are versions to keep where they will do."""
        wanted = self._for(target)._replace(preferred=preferred or {})
        folders = wanted.maker.names if wanted.maker and wanted.is_a_folder else ()
        options = [*targets.uv_options(target), *(f"--no-binary={name}" for name in folders)]
        if not self.lock:
            return wheel_search.find(self.home, wanted, self.indexes, *options)
        own = wheel_search.find(self.home, wanted, self.indexes, *options, "--no-deps")
        self.lock.require_version(own.version)
        packages = [*own.packages, *self.lock.packages_for(target)]
        return own._replace(packages=sorted(packages, key=lambda package: package["name"]))

    def fetched(self, target: str, wheels: WheelList) -> WheelList:
        """The same, with each wheel on this disk."""
        reader = Reader(logins=self.indexes)
        files = [pylock.file_of(package) for package in wheels.packages]
        paths = list(map(self._place, files))

        def fetch(file: dict[str, Any]) -> None:
            place, sha256 = self._place(file), pylock.sha256_of(file)
            reader.download(file["url"], place, sha256, MAX_WHEEL_BYTES, lambda _: None)

        reader.in_parallel(
            fetch, [f for f, at in zip(files, paths, strict=True) if not at.exists()]
        )
        packages = [
            package | {"wheels": [{"path": str(path), "hashes": {"sha256": cache.digest(path)}}]}
            for package, path in zip(wheels.packages, paths, strict=True)
        ]
        if self.lock:
            self._require_complete(
                self.lock,
                target,
                dict(zip((p["name"] for p in wheels.packages), paths, strict=True)),
            )
        return wheels._replace(packages=packages, indexes=None)

    def _for(self, target: str) -> Wanted:
        return self.wanted._replace(
            python=self.wanted.python._replace(version=targets.split(target)[1])
        )

    def _place(self, file: dict[str, Any]) -> Path:
        """Where the wheel is, or is to be downloaded to."""
        name = pylock.filename(file) if file else "a dependency on a repository or a folder"
        sha256 = pylock.sha256_of(file)
        if "path" in file and name.endswith(".whl"):
            if sha256 not in ("", cache.digest(Path(file["path"]))):
                raise Failure(f"{file['path']} does not have the hash that was given for it")
            return Path(file["path"])
        if not (re.fullmatch("[0-9a-f]{64}", sha256) and name.endswith(".whl")):
            raise Failure(
                f"{name} is not a wheel with a known hash",
                "put its wheel in a folder, and name that folder in UV_FIND_LINKS",
            )
        stored = (self.folder.path / Blob(name, sha256, 0).path).absolute()
        if stored.exists() and cache.digest(stored) == sha256:
            return stored
        return cache.wheel_path(self.home, sha256, name)

    def _require_complete(self, lock: AuthorLock, target: str, paths: dict[str, Path]) -> None:
        """A lock may be older than the app's own list of dependencies."""
        app = self.wanted
        own = f"{app.name}{app.source.extras_text} @ {paths[app.name].as_uri()}"
        others = tuple(
            f"{name} @ {path.as_uri()}" for name, path in paths.items() if name != app.name
        )
        wanted = self._for(target)._replace(requirement=own, others=others)
        try:
            wheel_search.find(
                self.home, wanted, Indexes(no_index=True), *targets.uv_options(target)
            )
        except uv.UvFailure as failure:
            raise Failure(
                f"{lock.path} does not meet the needs of {app.name} on {target}. uv says",
                *(line for line in failure.advice if line.startswith("| ") and "hint:" not in line),
                "bring the lock up to date, and test with it",
            ) from None


def version_of(lists: Mapping[str, WheelList]) -> str:
    if len(versions := {str(Version(wheels.version)) for wheels in lists.values()}) > 1:
        raise Failure(f"the targets would get different versions: {versions}", "name one with ==")
    return versions.pop()
