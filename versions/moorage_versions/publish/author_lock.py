"""The dependencies that an author has tested, from a pylock.toml or a uv.lock."""

import os
import shutil
import tomllib
from pathlib import Path
from typing import Any, NamedTuple

from packaging.pylock import (
    PackageArchive,
    PackageWheel,
    Pylock,
    PylockSelectError,
    PylockValidationError,
)
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.publish import targets
from moorage_versions.sources import pylock, uv
from moorage_versions.sources.pylock import Package
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store import cache, lock_file


class AuthorLock(NamedTuple):
    path: Path
    app: str
    version: str | None  # of the app, if the lock says it
    others: Pylock

    def packages_for(self, target: str) -> list[Package]:
        """All but the app itself."""
        try:
            chosen = list(
                self.others.select(
                    environment=targets.environment(target), tags=targets.wheel_tags(target)
                )
            )
        except PylockSelectError as error:
            raise Failure(f"{self.path} does not suit {target}: {error}", _LEAVE_OUT) from None
        packages = []
        for package, file in chosen:
            if not isinstance(file, PackageWheel | PackageArchive) or not (
                file.url or file.path or ""
            ).endswith(".whl"):
                raise Failure(
                    f"{self.path} has no wheel of {package.name} for {target}", _LEAVE_OUT
                )
            place = (
                {"path": os.path.abspath(self.path.parent / file.path)}
                if file.path
                else {"url": file.url}
            )
            wheel = place | {"hashes": dict(file.hashes)}
            packages.append(
                pylock.narrow(
                    {"name": package.name, "version": str(package.version), "wheels": [wheel]}
                )
            )
        return packages

    def require_version(self, version: str) -> None:
        if self.version and Version(self.version) != Version(version):
            raise Failure(
                f"{self.path} is the lock of {self.app} {self.version}, not of {version}",
                "bring the lock up to date, and test with it",
            )


_LEAVE_OUT = "lock a wheel for it, or leave that target out with --platform and --python"


def read(home: Home, path: Path, wanted: Wanted) -> AuthorLock:
    if (document := lock_file.read(str(path))) is None:
        raise Failure(f"{path} does not exist", "name a pylock.toml or a uv.lock")
    if "lock-version" not in document and isinstance(document.get("package"), list):
        own = _own(document["package"], wanted.name)
        document = tomllib.loads(_export(home, path, wanted))
    else:
        own = _own(document.get("packages", []), wanted.name)
    try:
        others = [p for p in document.get("packages", []) if p["name"] != wanted.name]
        for file in (f for p in others for f in [*p.get("wheels", []), p.get("sdist")] if f):
            file["hashes"] = file.get("hashes") or {"none": ""}  # uv gives none for a folder's
        return AuthorLock(
            path, wanted.name, own.get("version"), Pylock.from_dict(document | {"packages": others})
        )
    except (PylockValidationError, LookupError, TypeError, AttributeError) as error:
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
        return uv.run(home, f"read {path}", "export", *options, index=False, project=project)
