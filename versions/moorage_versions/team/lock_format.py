"""A lock is a standard pylock file. Its [tool.moorage] table says what was asked for.

It may have come with a clone. So only plain names and requirements are taken from that table,
and each file must have a hash.
"""

import os
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec
from packaging.pylock import Pylock, PylockSelectError, PylockValidationError
from packaging.requirements import Requirement

from moorage_versions.base import urls
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import pylock, python_tags
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Package

Name = Annotated[str, msgspec.Meta(pattern=r"\A[A-Za-z0-9][A-Za-z0-9._-]{0,200}\Z")]


class LockedPlugin(msgspec.Struct, omit_defaults=True):
    name: Name
    requirement: str = ""  # empty for one that no index has
    commands: bool = False


class Repository(msgspec.Struct, omit_defaults=True):
    location: str
    fingerprint: Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
    channel: str = ""


class Asked(msgspec.Struct, omit_defaults=True):
    app: Name
    python: Annotated[str, msgspec.Meta(pattern=r"\A3\.\d{1,2}\Z")]  # of whoever locked it
    extras: tuple[Name, ...] = ()
    plugins: tuple[LockedPlugin, ...] = ()
    repository: Repository | None = None


class Lock(NamedTuple):
    path: Path
    document: dict[str, Any]
    asked: Asked
    standard: Pylock

    @classmethod
    def of(cls, path: Path, document: dict[str, Any], app: str) -> "Lock":
        try:
            standard = Pylock.from_dict(document)
            asked = msgspec.convert(document.get("tool", {}).get("moorage"), Asked)
            for plugin in (plugin for plugin in asked.plugins if plugin.requirement):
                requirement = Requirement(plugin.requirement)
                if requirement.url or normalize(requirement.name) != plugin.name:
                    raise ValueError(f"the plugin {plugin.name} is not a plain requirement")
            if asked.app != app:
                raise ValueError(f"it locks {asked.app}")
        except (PylockValidationError, msgspec.ValidationError, ValueError) as error:
            raise _unusable(path, app, str(error).splitlines()[0][:300]) from None
        return cls(path, document, asked, standard)

    def packages_for(self, python: Interpreter) -> list[Package]:
        """Each with the one file that suits `python` here, and with absolute paths."""
        try:
            facts, tags = python_tags.environment(python), list(python_tags.accepted(python))
            chosen = self.standard.select(environment=facts, tags=tags)
            tables = dict(
                zip(map(id, self.standard.packages), self.document["packages"], strict=True)
            )
            packages = [self._narrowed(tables[id(package)], file) for package, file in chosen]
        except (PylockSelectError, ValueError, KeyError) as error:
            raise Failure(
                f"{self.path} does not suit Python {python.version} on this machine: {error}",
                f"lock it anew:  moorage pin --lock --app {self.asked.app}",
            ) from None
        if not any(p["name"] == self.asked.app and "version" in p for p in packages):
            raise _unusable(self.path, self.asked.app, "it has no version of the app itself")
        return packages

    def _narrowed(self, table: Package, chosen: Any) -> Package:
        if "wheels" in table and getattr(chosen, "filename", "").endswith(".whl"):
            file = next(f for f in table["wheels"] if _is_the_same(f, chosen))
            table = table | {"wheels": [self._placed(file)]}
        else:
            table = {key: value for key, value in table.items() if key != "wheels"}
            table |= {key: self._placed(table[key]) for key in ("sdist", "archive") if key in table}
        package = pylock.narrow(table)
        if not (pylock.sha256_of(pylock.file_of(package)) or "url" in package.get("vcs", {})):
            raise _unusable(self.path, self.asked.app, f"{package['name']} has no SHA-256 hash")
        return package

    def _placed(self, file: dict[str, Any]) -> dict[str, Any]:
        if "path" not in file:
            urls.require_readable(file["url"], f"an address in {self.path}")
            return file
        rest = {key: value for key, value in file.items() if key != "url"}
        return rest | {"path": os.path.normpath(self.path.parent / file["path"])}


def _is_the_same(file: dict[str, Any], chosen: Any) -> bool:
    return bool((file.get("url"), file.get("path")) == (chosen.url, chosen.path))


def _unusable(path: Path, app: str, cause: str) -> Failure:
    return Failure(
        f"{path} is no usable lock of {app}: {urls.veiled(cause)}",
        f"restore it, or lock anew:  moorage pin --lock --app {app}",
    )
