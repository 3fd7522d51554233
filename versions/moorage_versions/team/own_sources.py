"""Look for a lock's files among the user's own sources. What they lack is foreign.

A file is known by its hash. So a colleague's mirror may stand in for the address in the lock,
and an address in a lock is never contacted before the user has agreed.
"""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

from packaging.version import Version

from moorage_versions.base import urls
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.sources import provenance, pylock, uv, wheel_search
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer, Package, WheelList
from moorage_versions.sources.spec import INDEX, Source
from moorage_versions.store import cache
from moorage_versions.store.apps import App

Files = dict[str, dict[str, Any]]  # by hash, or by name where an index gives no hash


class Found(NamedTuple):
    packages: list[Package]
    foreign: list[Package]
    release: Offer | None  # from the app's own release repository, which has yet to be downloaded


def find(app: App, wheels: WheelList, python: Interpreter, indexes: Indexes) -> Found:
    release = _own_release(app, wheels, python)
    known = _files_of(release.wheels.packages if release else [])
    sought = [p for p in wheels.packages if pylock.file_of(p) and not _among(known, p)]
    known |= _on_indexes(app, [p for p in sought if "version" in p], python, indexes)
    placed = [_among(known, package) for package in wheels.packages]
    packages = [ours or theirs for ours, theirs in zip(placed, wheels.packages, strict=True)]
    foreign = [theirs for ours, theirs in zip(placed, wheels.packages, strict=True) if not ours]
    return Found(packages, foreign, release)


def describe(foreign: list[Package]) -> list[str]:
    """A line for each place."""
    by_place: dict[str, list[str]] = {}
    for package in foreign:
        file = pylock.file_of(package)
        place = file.get("path") or file.get("url") or package["vcs"]["url"]
        if file:
            place = provenance.origins(WheelList("", (), [package]))[package["name"]]
        shown = urls.public(place) if "://" in place else place
        shown = urls.veiled(shown) if file else shown
        by_place.setdefault(shown, []).append(
            f"{package['name']} {package.get('version', '')}".strip()
        )
    return [f"{place}: {', '.join(names)}" for place, names in by_place.items()]


def require_addresses(lock: Path, foreign: list[Package]) -> None:
    if veiled := [p for p in foreign if f"/{urls.VEIL}/" in pylock.file_of(p).get("url", "")]:
        raise Failure(
            f"your indexes lack files of {lock}, which leaves out the path of a private index",
            *describe(veiled),
            "name that index in UV_INDEX or in your uv.toml, and try again",
            "or have the lock written with --full-urls, if its paths hold no key",
        )


def take_in(app: App, package: Package) -> Package:
    """A foreign wheel on this disk is copied, so that what was checked is what is installed."""
    file = pylock.file_of(package)
    if "path" not in file:
        return package
    if not os.path.isfile(file["path"]):
        raise Failure(
            f"the lock needs {file['path']}, which is not there",
            "ask whoever wrote the lock for it, or name an index that has it in UV_INDEX",
        )
    kept, sha256 = cache.add_wheel(app.home, Path(file["path"]), pylock.filename(file))
    if sha256 != pylock.sha256_of(file):
        raise Failure(f"{file['path']} does not have the hash that the lock gives, and was refused")
    return _with_file(package, file | {"path": str(kept)})


def _own_release(app: App, wheels: WheelList, python: Interpreter) -> Offer | None:
    source = Source.remembered_in(app.state())
    if source and source.is_signed:
        from moorage_versions.sources import signed

        with contextlib.suppress(Failure):
            return signed.offer(app.home, source, python, Version(wheels.version))
    return None


def _on_indexes(app: App, packages: list[Package], python: Interpreter, indexes: Indexes) -> Files:
    def ask(some: list[Package]) -> Files | None:
        first, *others = (f"{package['name']}=={package['version']}" for package in some)
        wanted = wheel_search.Wanted(
            app.name, first, Source(INDEX, app.name), python, tuple(others)
        )
        try:
            return _files_of(wheel_search.list_files(app.home, wanted, indexes, "--no-deps"))
        except uv.UvFailure as failure:
            is_remote = any("url" in pylock.file_of(package) for package in some)
            is_unreached = failure.kind in (Kind.NETWORK, Kind.LOGIN)
            if failure.kind == Kind.DISK or (is_unreached and is_remote):
                raise
            return None

    def by_halves(some: list[Package]) -> Files:
        """uv lists nothing if one is missing."""
        if (found := ask(some)) is not None or len(some) == 1:
            return found or {}
        with ThreadPoolExecutor(2 if len(some) * 4 > len(packages) else 1) as pool:
            first, second = pool.map(by_halves, [some[: len(some) // 2], some[len(some) // 2 :]])
        return first | second

    return by_halves(packages) if packages else {}


def _files_of(packages: list[Package]) -> Files:
    files = [file for p in packages for file in [*p.get("wheels", []), p.get("sdist")] if file]
    return {pylock.sha256_of(file) or pylock.filename(file): file for file in files}


def _among(known: Files, package: Package) -> Package | None:
    """The lock's hash stays, so uv checks a file whose index gave none."""
    locked = pylock.file_of(package)
    if file := locked and (
        known.get(pylock.sha256_of(locked)) or known.get(pylock.filename(locked))
    ):
        return _with_file(package, file | {"hashes": locked["hashes"]})
    return None


def _with_file(package: Package, file: dict[str, Any]) -> Package:
    key = next(key for key in ("wheels", "sdist", "archive") if key in package)
    return pylock.narrow(package | {key: [file] if key == "wheels" else file})
