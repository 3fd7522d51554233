"""The dependencies that an author has tested, from a pylock.toml or a uv.lock."""

import os
import shutil
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.markers import Environment
from packaging.pylock import (
    PackageDirectory,
    PackageVcs,
    PackageWheel,
    Pylock,
    PylockSelectError,
    PylockValidationError,
)
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import pylock, uv
from moorage_versions.sources.pylock import Package
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store import cache, lock_file


class AuthorLock(NamedTuple):
    path: Path
    app: str
    version: str | None  # of the app, if the lock says it
    others: Pylock  # with no limit on Python
    pythons: SpecifierSet
    extras: set[str]

    def packages_for(
        self, facts: Environment, tags: list[Tag], target: str, advice: str
    ) -> list[Package]:
        """All but the app itself. One that has a wheel for no platform is left as its source."""
        try:
            chosen = list(self.others.select(environment=facts, tags=tags, extras=self.extras))
        except PylockSelectError as error:
            raise Failure(f"{self.path} does not suit {target}: {error}", advice) from None
        packages = []
        for package, file in chosen:
            if package.wheels and not isinstance(file, PackageWheel):
                raise Failure(f"{self.path} has no wheel of {package.name} for {target}", advice)
            named = {"name": package.name, "version": str(package.version)}
            packages.append(pylock.narrow(named | self._table_of(file)))
        return packages

    def _table_of(self, file: Any) -> Package:
        path = file.path and os.path.abspath(self.path.parent / file.path)
        place = {"path": path} if path else {"url": file.url}
        if subdirectory := getattr(file, "subdirectory", None):
            place["subdirectory"] = subdirectory
        if isinstance(file, PackageVcs):
            return {
                "vcs": place | {"url": file.url or Path(path).as_uri(), "commit-id": file.commit_id}
            }
        if isinstance(file, PackageDirectory):
            return {"directory": place}
        place["hashes"] = dict(file.hashes)
        return {"wheels": [place]} if isinstance(file, PackageWheel) else {"archive": place}

    def require_version(self, version: str) -> None:
        if self.version and Version(self.version) != Version(version):
            raise Failure(
                f"{self.path} is the lock of {self.app} {self.version}, not of {version}",
                "bring the lock up to date, and test with it",
            )


def read(home: Home, path: Path, wanted: Wanted) -> AuthorLock:
    if (document := lock_file.read(str(path))) is None:
        raise Failure(f"{path} does not exist", "name a pylock.toml or a uv.lock")
    if (
        "lock-version" not in document
        and "version" in document
        and isinstance(document.get("package"), list)
    ):
        own = _own(document["package"], wanted.name)
        document = tomllib.loads(_export(home, path, wanted))
    else:
        own = _own(document.get("packages", []), wanted.name)
    try:
        others = [p for p in document.get("packages", []) if p["name"] != wanted.name]
        for file in (f for p in others for f in [*p.get("wheels", []), p.get("sdist")] if f):
            file["hashes"] = file.get("hashes") or {"none": ""}  # uv gives none for a folder's
        # The limit of a package with a marker may be meant for other Pythons than the target's.
        limits = [
            (each.pop("requires-python", ""), "marker" in each) for each in [document, *others]
        ]
        pythons = SpecifierSet(",".join(limit for limit, has_marker in limits if not has_marker))
        lock = Pylock.from_dict(document | {"packages": others})
        extras = set(map(normalize, wanted.source.extras)) & set(lock.extras or ())
        return AuthorLock(path, wanted.name, own.get("version"), lock, pythons, extras)
    except (
        PylockValidationError,
        InvalidSpecifier,
        LookupError,
        TypeError,
        AttributeError,
    ) as error:
        raise Failure(f"{path} is neither a pylock.toml nor a uv.lock: {error}") from None


def _own(packages: Any, name: str) -> Package:
    listed = packages if isinstance(packages, list) else []
    return next((p for p in listed if isinstance(p, dict) and p.get("name") == name), {})


def _export(home: Home, path: Path, wanted: Wanted) -> str:
    """Only uv knows its own format. It leaves out the groups, such as `dev`."""
    options = [
        "--frozen",
        "--format=pylock.toml",
        "--no-default-groups",
        f"--package={wanted.name}",
    ]
    options += [f"--extra={extra}" for extra in wanted.source.extras]
    with cache.scratch(home) as folder:
        project = path.absolute().parent
        if path.name != "uv.lock" or not (project / "pyproject.toml").exists():
            shutil.copy(path, (project := folder) / "uv.lock")
            (folder / "pyproject.toml").write_text(
                f'[project]\nname = "{wanted.name}"\nversion = "0"\n'
            )
        options.append(f"--directory={project}")  # from which it gives the paths
        return uv.run(home, f"read {path}", "export", *options, index=False, project=project)
