"""From a source to the wheels of each target, on this disk. Nothing is stored or signed here."""

import bisect
import contextlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from packaging.version import Version
from tuf.api.exceptions import RepositoryError

from moorage_versions.base import index_settings
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import PASSING, Failure, Kind
from moorage_versions.publish.folder import Folder
from moorage_versions.publish.source_builds import SourceBuilds, checked_hash
from moorage_versions.publish.targets import NEWEST_PATCH, Target
from moorage_versions.releases.documents import Blob
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import (
    author_lock,
    held_back,
    interpreter,
    pylock,
    resolve,
    uv,
    wheel_search,
)
from moorage_versions.sources.author_lock import AuthorLock
from moorage_versions.sources.local_wheel import Maker
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import INDEX, Request, Source
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store import cache

Result = TypeVar("Result")

MAX_WHEEL_BYTES = 8 << 30
_WHEELS = "--only-binary=:all:"

_LEAVE_OUT = "lock a wheel for it, or leave that target out with --platform and --python"


class Listed(NamedTuple):
    target: Target  # with the oldest patch level that they will do for
    wheels: WheelList


class Gatherer(NamedTuple):
    home: Home
    folder: Folder
    wanted: Wanted
    indexes: Indexes
    lock: AuthorLock | None
    builds: SourceBuilds

    @classmethod
    def of(
        cls, folder: Folder, request: Request, lock: Path | None, built: dict[str, Blob]
    ) -> "Gatherer":
        """A folder or a repository is made into a wheel once, for all targets."""
        if (source := request.source).is_signed:
            raise Failure(f"{source} is published already", "to mirror it, copy its folder")
        home = folder.home
        exact = resolve.parse_version(request.version) if request.version else None
        maker = Maker(home, interpreter.choose(home, None), indexes := index_settings.read(), {})
        wanted = resolve.wanted_of(maker, source, exact)._replace(maker=maker)
        if wanted.is_a_folder:
            wheel_search.find(home, wanted, indexes)  # which makes those of its siblings
        locked = author_lock.read(home, lock, wanted) if lock else None
        return cls(home, folder, wanted, indexes, locked, SourceBuilds(folder, maker, built))

    def listed(self, target: Target, preferred: Mapping[str, str] | None = None) -> Listed:
        """For every patch level from the oldest that will do. `preferred` are versions to keep."""
        target = _oldest_for(self.lock, target) if self.lock else target
        target, oldest = _oldest(target, lambda each: self._at(each, preferred or {}))
        if target.is_exact:
            return Listed(target, oldest)
        versions = {package["name"]: package["version"] for package in oldest.packages}
        pins = tuple(f"{name}=={version}" for name, version in versions.items())
        try:
            newest = self._at(target._replace(patch=NEWEST_PATCH), {}, () if self.lock else pins)
        except uv.UvFailure as failure:
            if failure.kind in PASSING:
                raise
            raise _split(target, held_back.reason(failure)) from None
        for name, version in ((p["name"], p["version"]) for p in newest.packages):
            if versions.get(name, version) != version:
                raise _split(target, f"they need {name} {version}, not {versions[name]}")
        more = [package for package in newest.packages if package["name"] not in versions]
        packages = sorted([*oldest.packages, *more], key=lambda package: package["name"])
        return Listed(target, oldest._replace(packages=packages))

    def _at(
        self, target: Target, preferred: Mapping[str, str], pins: tuple[str, ...] = ()
    ) -> WheelList:
        wanted = self._for(target)._replace(preferred=preferred, others=pins)
        if self.lock:
            wheels = self._find(wanted, target, "--no-deps")
            self.lock.require_version(wheels.version)
            facts, tags = target.environment(), target.wheel_tags()
            locked = self.lock.packages_for(facts, tags, str(target), _LEAVE_OUT)
            packages = [*wheels.packages, *locked]
        else:
            packages = (wheels := self._with_most_wheels(wanted, target)).packages
        packages = [self.builds.as_a_wheel(package, target) for package in packages]
        return wheels._replace(packages=sorted(packages, key=lambda package: package["name"]))

    def _with_most_wheels(self, wanted: Wanted, target: Target) -> WheelList:
        """Where a native package's newest version has no wheel for the target, an older one may.

        Asking for wheels alone would go back to whichever old version did without an sdist.
        """
        try:
            wheels = self._find(wanted, target)
        except uv.UvFailure as failure:
            if failure.kind in PASSING:
                raise
            folders = wanted.maker.names if wanted.maker and wanted.is_a_folder else ()
            with _if_it_resolves():  # an sdist may not even say what it needs
                return self._find(wanted, target, _WHEELS, *(f"--no-binary={n}" for n in folders))
            raise failure
        options, asked = list[str](), set[str]()
        while name := next(
            (p["name"] for p in wheels.packages if "sdist" in p and p["name"] not in asked), ""
        ):
            asked.add(name)
            with _if_it_resolves():
                alone = Wanted(name, name, Source(INDEX, name), wanted.python)
                older = self._find(alone, target, _WHEELS, "--no-deps").own
                if pylock.filename(pylock.file_of(older)).endswith("-any.whl"):
                    continue  # it is pure Python, so the newest can be built
                wheels = self._find(wanted, target, *options, f"--only-binary={name}")
                options.append(f"--only-binary={name}")
        return wheels

    def _find(self, wanted: Wanted, target: Target, *options: str) -> WheelList:
        return wheel_search.find(self.home, wanted, self.indexes, *target.uv_options, *options)

    def fetched(self, listed: Listed) -> Listed:
        """The same, with each wheel on this disk."""
        target, wheels = listed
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
        by_name = dict(zip((package["name"] for package in wheels.packages), paths, strict=True))
        if lock := self.lock:  # one that has no markers may lack what older patch levels need
            target = _oldest(target, lambda each: self._require_complete(lock, each, by_name))[0]
            if not target.is_exact:
                self._require_complete(lock, target._replace(patch=NEWEST_PATCH), by_name)
        return Listed(target, wheels._replace(packages=packages, indexes=None))

    def _for(self, target: Target) -> Wanted:
        return self.wanted._replace(python=self.wanted.python._replace(version=target.python))

    def _place(self, file: dict[str, Any]) -> Path:
        """Where the wheel is, or is to be downloaded to."""
        name, sha256 = pylock.filename(file), pylock.sha256_of(file)
        if "path" in file:
            checked_hash(file)
            return Path(file["path"])
        if not re.fullmatch("[0-9a-f]{64}", sha256):
            raise Failure(
                f"{name} is not a wheel with a known hash",
                "put its wheel in a folder, and name that folder in UV_FIND_LINKS",
            )
        blob = Blob(name, sha256, 0)
        if self.folder.has(blob.path):
            with contextlib.suppress(RepositoryError):  # then it is stored anew
                return self.folder.stored(blob)
        return cache.wheel_path(self.home, sha256, name)

    def _require_complete(self, lock: AuthorLock, target: Target, paths: dict[str, Path]) -> None:
        """A lock may be older than the app's own list of dependencies."""
        app = self.wanted
        own = f"{app.name}{app.source.extras_text} @ {paths[app.name].as_uri()}"
        others = tuple(
            f"{name} @ {path.as_uri()}" for name, path in paths.items() if name != app.name
        )
        wanted = self._for(target)._replace(requirement=own, others=others)
        try:
            wheel_search.find(
                self.home, wanted, Indexes(no_index=True), *target.uv_options, _WHEELS
            )
        except uv.UvFailure as failure:
            raise Failure(
                f"{lock.path} does not meet the needs of {app.name} on {target}. uv says",
                *(line for line in failure.advice if line.startswith("| ") and "hint:" not in line),
                "bring the lock up to date, and test with it",
                kind=Kind.MISSING,
            ) from None


@contextlib.contextmanager
def _if_it_resolves() -> Iterator[None]:
    """A network that fails for a moment must not choose other versions."""
    try:
        yield
    except uv.UvFailure as failure:
        if failure.kind in PASSING:
            raise


def _oldest(target: Target, attempt: Callable[[Target], Result]) -> tuple[Target, Result]:
    """With the oldest patch level at which `attempt` succeeds."""

    def will_do(patch: int) -> bool:
        try:
            attempt(target._replace(patch=patch))
        except Failure as failure:
            if failure.kind in PASSING:
                raise
            return False
        return True

    try:
        return target, attempt(target)
    except Failure as failure:
        is_of_a_list = isinstance(failure, uv.UvFailure) or failure.kind == Kind.MISSING
        if (
            failure.kind in PASSING
            or target.is_exact
            or not (is_of_a_list and will_do(NEWEST_PATCH))
        ):
            raise
    patch = bisect.bisect_left(range(NEWEST_PATCH), True, target.patch + 1, key=will_do)
    return (target := target._replace(patch=patch)), attempt(target)


def _split(target: Target, why: str) -> Failure:
    return Failure(
        f"the wheels for Python {target.release} do not suit its later patch levels: {why}",
        f"name the oldest patch level to serve, as in --python {target.python}.9",
    )


def version_of(lists: Iterable[Listed]) -> str:
    if len(versions := {str(Version(each.wheels.version)) for each in lists}) > 1:
        raise Failure(f"the targets would get different versions: {versions}", "name one with ==")
    return versions.pop()


def _oldest_for(lock: AuthorLock, target: Target) -> Target:
    """With the oldest patch level that the lock accepts."""
    for patch in [target.patch] if target.is_exact else range(target.patch, NEWEST_PATCH):
        if target._replace(patch=patch).release in lock.pythons:
            return target._replace(patch=patch)
    python = target.release if target.is_exact else target.python
    raise Failure(f"{lock.path} is for Python {lock.pythons}, not for {python}", _LEAVE_OUT)
