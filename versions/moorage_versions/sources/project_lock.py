"""`--locked`: an app gets the very files that its project's own lock names."""

from pathlib import Path
from typing import NamedTuple

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.sources import author_lock, projects, pylock, python_tags
from moorage_versions.sources.local_wheel import Fetched
from moorage_versions.sources.other_pythons import Unfit
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.wheel_search import Wanted

_UNLOCKED = "or give --no-locked, for the newest dependencies"


class Locked(NamedTuple):
    name: str  # of its file
    packages: dict[str, Package]

    def constraints(self, *, is_check: bool) -> tuple[str, ...]:
        """And not requirements, since a lock may also have the project's own tools.

        A check has the wheels that were made before, in place of folders and repositories.
        """
        listed = (p for p in self.packages.values() if not is_check or "url" in pylock.file_of(p))
        return tuple(f"{package['name']} @ {pylock.url_of(package)}" for package in listed)

    def applied_to(self, wheels: WheelList) -> WheelList:
        """With the lock's hashes. Only plugins may need what it lacks."""
        names = {package["name"] for package in wheels.packages}
        if not wheels.plugins and (lacking := names - self.packages.keys() - {wheels.app}):
            raise Failure(
                f"the {self.name} of {wheels.app} lacks {', '.join(sorted(lacking))}",
                "bring the lock up to date",
                _UNLOCKED,
            )
        files = {name: p for name, p in self.packages.items() if pylock.file_of(p)}
        return wheels._replace(
            packages=[_checked(files.get(p["name"]), p) for p in wheels.packages],
            direct=wheels.direct - {n for n, p in files.items() if "url" in pylock.file_of(p)},
        )


def read(home: Home, fetched: Fetched, wanted: Wanted) -> Locked:
    if not (path := fetched.folder and _lock_of(fetched.folder)):
        what = f"{wanted.source} has no uv.lock or pylock.toml"
        raise Failure(what, "write one with uv lock", _UNLOCKED)
    lock, python = author_lock.read(home, path, wanted), wanted.python
    lock.require_version(str(fetched.version))
    if not lock.pythons.contains(python.release, prereleases=True):
        unfit = Unfit(f"the {path.name} of {wanted.name} is for Python {lock.pythons}")
        unfit.needed = str(lock.pythons)
        raise unfit
    facts, tags = python_tags.environment(python), list(python_tags.accepted(python))
    where = f"Python {python.version} on this machine"
    packages = lock.packages_for(facts, tags, where, f"choose another with --python, {_UNLOCKED}")
    return Locked(path.name, {package["name"]: package for package in packages})


def _lock_of(project: Path) -> Path | None:
    workspaces = (folder for folder in project.parents if projects.is_a_workspace(folder))
    paths = [project / "uv.lock", project / "pylock.toml", *(f / "uv.lock" for f in workspaces)]
    return next((path for path in paths if path.exists()), None)


def _checked(locked: Package | None, found: Package) -> Package:
    """uv checks a file as it fetches it. One on this disk may have been copied already."""
    if not locked or not pylock.sha256_of(file := pylock.file_of(locked)):
        return found
    if "url" in file:
        return locked
    if pylock.filename(file).endswith(".whl") and (
        pylock.sha256_of(file) != pylock.sha256_of(pylock.file_of(found))
    ):
        raise Failure(f"{file['path']} does not have the hash that the lock gives, and was refused")
    return found
