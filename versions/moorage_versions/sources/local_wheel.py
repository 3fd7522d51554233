"""Get a wheel from a file, a URL, a folder or a git repository."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import parse_qsl, urlsplit

from packaging.utils import InvalidWheelFilename, parse_wheel_filename
from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import Failure, Kind, notice
from moorage_versions.base.names import normalize
from moorage_versions.releases.reader import Reader
from moorage_versions.sources import child_settings, git, projects, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.spec import FOLDER, GIT, WHEEL, Source
from moorage_versions.store import cache


class NeedsBuilding(Failure):
    """A check has come to something that only a package's build code could tell."""

    kind = Kind.BUILD
    name = version = ""  # what is known all the same


class Fetched(NamedTuple):
    name: str
    version: Version
    url: str  # of the wheel, which is mostly in the cache
    project: Path | None = None  # its folder, if that says where its dependencies come from
    folder: Path | None = None  # that it was made of

    def line(self, extras: str) -> str:
        """A wheel knows nothing of `[tool.uv.sources]`, so where that counts uv gets the folder."""
        return f"{self.name}{extras} @ {self.project.as_uri() if self.project else self.url}"


class Maker(NamedTuple):
    home: Home
    python: Interpreter
    indexes: Indexes
    made: dict[str, list[str]]  # gains the stamp of each source, and its wheel's place in the cache
    is_check: bool = False  # then `made` is what the last update made, and nothing is built

    def fetch(self, source: Source, version: str | None = None) -> Fetched:
        is_remote = source.kind == GIT or "://" in source.location
        if not is_remote and not os.path.exists(source.location):
            advice = "check the path, or name another source"
            raise Failure(f"{source.location} does not exist", advice)
        # uv would write a password into the list of wheels, so it never sees such a URL.
        if source.kind == WHEEL and is_remote and not pylock.holds_a_key(source.location):
            return Fetched(*name_and_version(source.location, source), source.location)
        found, commit = Path(source.location), ""
        if source.kind == GIT:
            found, commit = git.clone(self.home, source, cache.until_trimmed(self.home), version)
        elif is_remote:
            found = _download(source, cache.until_trimmed(self.home), self.indexes)
        if source.kind == WHEEL:
            url = cache.add_wheel(self.home, found)[0].as_uri()
            return Fetched(*name_and_version(url, source), url)
        url = self._wheel_of(source, found, commit).as_uri()
        has_sources = not self.is_check and projects.with_sources(found)
        project = found if has_sources and not source.locked else None
        return Fetched(*name_and_version(url, source), url, project, found)

    def of_folder(self, folder: str) -> Path:
        """Or of an archive. uv has listed it, and it may have been fetched just now."""
        if folder in self.made and not self.is_check:
            return self.home.cache / self.made[folder][1]
        return self._wheel_of(Source(FOLDER, folder), Path(folder), "")

    def _wheel_of(self, source: Source, project: Path, commit: str) -> Path:
        key = source.location + (f"#{source.subdirectory}" if source.subdirectory else "")
        if self.is_check:
            stamp, place = self.made.get(key, ["", ""])
            if stamp == (commit or projects.stamp(project)) and (self.home.cache / place).exists():
                return self.home.cache / place
            changed = NeedsBuilding(
                f"the source {'has' if stamp else 'may have'} changed: {source}"
            )
            changed.name, changed.version = projects.name_and_version(project)
            raise changed
        with cache.scratch(self.home) as folder:
            wheel = cache.add_wheel(self.home, self._build(source, project, folder))[0]
        # Taken afterwards, since a build may write into the project.
        facts = [commit or projects.stamp(project), str(wheel.relative_to(self.home.cache))]
        self.made.update({key: facts, str(project): facts})
        return wheel

    def _build(self, source: Source, project: Path, out: Path) -> Path:
        if project.suffix == ".whl":
            return project
        if project.is_dir() and not {"pyproject.toml", "setup.py"} & set(os.listdir(project)):
            raise Failure(
                f"{source} is not a Python project: it has no pyproject.toml or setup.py",
                "name the folder that has one",
            )
        notice(f"Making a wheel of {self._shown(source)}")
        run = functools.partial(
            uv.run, self.home, f"make a wheel of {self._shown(source)}", indexes=self.indexes
        )
        python = "--python", self.python.path
        settings = child_settings.in_force(self.indexes)
        if settings.get("no-build") or settings.get("no-build-package"):
            # `uv build` does not obey those, so a command that does is asked first.
            run("pip", "install", *python, "--no-deps", "--target", out / "allowed", project)
        run("build", "--wheel", *python, "--out-dir", out, project)
        return next(out.glob("*.whl"))

    def _shown(self, source: Source) -> str:
        is_cloned = Path(source.location).is_relative_to(self.home.cache)
        return (
            source.location.rpartition(f"{os.sep}clone{os.sep}")[2]
            if is_cloned
            else str(source).partition("#sha")[0]
        )

    @property
    def names(self) -> set[str]:
        """Of the packages that were made."""
        return set(map(self.name_of, self.made))

    def name_of(self, key: str) -> str:
        return normalize(Path(self.made[key][1]).name.partition("-")[0])

    def to_remember(self) -> dict[str, Any]:
        lasting = {
            k: v for k, v in self.made.items() if not Path(k).is_relative_to(self.home.cache)
        }
        return {"made": lasting} if lasting else {}


def name_and_version(url: str, source: Source) -> tuple[str, Version]:
    try:
        return parse_wheel_filename(pylock.filename({"url": url}))[:2]
    except InvalidWheelFilename:
        raise Failure(
            f"{source} does not have a wheel's name",
            "give it back the name that it was built with, like app-1.0-py3-none-any.whl",
        ) from None


def _download(source: Source, scratch: Path, indexes: Indexes) -> Path:
    notice(f"Downloading {str(source).partition('#')[0]}")
    target = scratch / pylock.filename({"url": source.location})
    Reader(logins=indexes).save(source.location, target)
    for algorithm, expected in parse_qsl(urlsplit(source.location).fragment):
        if algorithm in ("md5", "sha1", "sha256", "sha384", "sha512"):
            with open(target, "rb") as file:
                if hashlib.file_digest(file, algorithm).hexdigest() != expected.lower():
                    raise Failure(
                        f"{source} does not have the hash that its URL gives, and was refused",
                        "check the URL with whoever gave it to you",
                    )
    return target
