"""Hold an app's packages where its active build has them, while a few others change."""

from collections.abc import Collection
from typing import NamedTuple

from moorage_versions.base import advice, urls
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import pylock, unbuilt
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import cache
from moorage_versions.store.apps import App


class Kept(NamedTuple):
    version: str | None  # of the app, unless that is to move
    own: tuple[str, str] | None  # its name and its wheel, if that stays and came from no index
    limits: dict[str, str]  # a specifier, by package
    urls: dict[str, str]  # of the app and its plugins, where they came from no index
    siblings: dict[str, str]  # the URLs that only the app's project knew

    def without(self, names: Collection[str]) -> "Kept":
        return self._replace(limits={n: s for n, s in self.limits.items() if n not in names})


NOTHING = Kept(None, None, {}, {}, {})


def limits(upgrades: Collection[str]) -> dict[str, str]:
    """`upgrades` are names, each perhaps with a specifier."""
    from packaging.requirements import InvalidRequirement, Requirement

    found = {}
    for text in upgrades:
        try:
            requirement = Requirement(text[:4096])
        except InvalidRequirement:
            what = f"{urls.masked(text[:200])!r} is not the name of a package"
            raise Failure(what, "give one like requests or 'requests<3'") from None
        found[normalize(requirement.name)] = str(requirement.specifier)
    return found


def but(app: App, upgrades: Collection[str], new_plugins: Collection[str]) -> Kept:
    if not (wheels := WheelList.of_build(app.active_path)):
        raise app.damaged(app.active)
    moving, listed = limits(upgrades), sorted(package["name"] for package in wheels.packages)
    for name in sorted(moving.keys() - set(listed)):
        raise Failure(f"{app.name} has no package {name[:200]}", f"it has {', '.join(listed)}")
    cache.restore_wheels(app.home, app.active_path)
    siblings = {} if wheels.app in moving else unbuilt.placed(app.active_path, wheels)
    for name in sorted(moving.keys() & siblings.keys()):
        both = f"{advice.command('update', app.name)} --upgrade-package {wheels.app}"
        raise Failure(f"{name} comes with the project of {app.name}", f"move both:  {both}")
    staying = [p for p in wheels.packages if p["name"] not in {*moving, *new_plugins}]
    exact = {p["name"]: f"=={p['version']}" for p in staying if p["name"] not in wheels.direct}
    direct = {p["name"]: pylock.url_of(p) for p in staying if p["name"] in wheels.direct}
    return Kept(
        None if wheels.app in moving else wheels.version,
        (wheels.app, direct[wheels.app]) if wheels.app in direct else None,
        exact | {name: limit for name, limit in moving.items() if limit},
        direct,
        siblings,
    )
