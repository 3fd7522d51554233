"""Resolve, and find out beside it whether the index has a newer version that is held back."""

import re
from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace
from packaging.version import Version

from moorage_versions.base import advice, system
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.messages import PASSING, Failure
from moorage_versions.base.names import normalize
from moorage_versions.sources import (
    child_settings,
    held_back,
    known_metadata,
    same_places,
    unbuilt,
    uv,
)
from moorage_versions.sources.app_indexes import AppIndexes
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.local_wheel import NeedsBuilding
from moorage_versions.sources.pylock import Offer, file_of, identity, is_a_wheel, sha256_of
from moorage_versions.sources.wheel_search import Wanted
from moorage_versions.store.apps import App


def offer_of(app: App, wanted: Wanted, chosen: AppIndexes, *, look_ahead: bool) -> Offer:
    home, name, source, indexes = app.home, wanted.name, wanted.source, chosen.indexes
    if wanted.is_check:
        chosen = chosen._replace(indexes=unbuilt.for_a_check(indexes, app.active_path))
    date = tuple(wanted.date_options) if wanted.exclude_newer != "false" else ()
    limited, unlimited = (name + source.range, *date), (name,)
    with ThreadPoolExecutor() as pool:
        ahead = {
            asked: pool.submit(_newest, home, wanted.python, indexes, *asked)
            for asked in ({limited, unlimited} if look_ahead else ())
        }
        wheels, passed_over, pinned = _find(app, wanted, chosen)
    offer, found = Offer(wheels, source, tuple(passed_over)), Version(wheels.version)
    if not look_ahead or name in pinned:  # then what lies ahead may be a stranger's
        return offer
    within_limits = ahead[limited].result() or found
    if within_limits > found:
        offer = _with_reason(home, wanted, chosen, offer, within_limits)
    if (newest := ahead[unlimited].result() or found) > max(found, within_limits):
        limits, lift = [], []
        if source.range:
            limits.append(f"the range {source.range}")
            lift += ["--from", name + source.extras_text]
        if date:
            limits.append(f"--exclude-newer {wanted.exclude_newer}")
            lift += ["--exclude-newer", "false"]
        remark = (
            f"{name} {newest} is held back by {' and '.join(limits)}; "
            f"lift it with:  {advice.command('update', name)} {system.join(lift)}"
        )
        offer = offer._replace(remarks=(*offer.remarks, remark))
    return offer


def _find(app: App, wanted: Wanted, chosen: AppIndexes) -> same_places.Found:
    """uv is told what the installed wheels need, which halves its requests to the index.

    That holds only for those very files, so if it chooses another of such a version, it asks again.
    """
    key = "dependency-metadata"
    given = child_settings.in_force(chosen.indexes).get(key, [])
    if known := _known(app, chosen, {normalize(str(table.get("name"))) for table in given}):
        told = replace(chosen.indexes, settings=chosen.indexes.settings | {key: given + known})
        try:
            found = same_places.find(app.home, wanted, chosen._replace(indexes=told))
        except uv.UvFailure as failure:
            if failure.kind in PASSING:
                raise
        else:
            versions = {table["name"]: chosen.active[table["name"]]["version"] for table in known}
            again = (
                p for p in found.wheels.packages if versions.get(p["name"]) == p.get("version", "")
            )
            if all(
                identity(package) == identity(chosen.active[package["name"]]) for package in again
            ):
                return found._replace(wheels=found.wheels._replace(indexes=chosen.indexes))
    return same_places.find(app.home, wanted, chosen)


def _known(app: App, chosen: AppIndexes, overruled: set[str]) -> list[known_metadata.Table]:
    """Of the wheels from an index that have a hash, and whose metadata is as it was installed."""
    build = app.active_path
    wheels = {
        name
        for name, package in chosen.active.items()
        if is_a_wheel(package) and sha256_of(file_of(package)) and name in chosen.origins
    }
    tables = known_metadata.of_build(build, only_whole=True) if wheels else {}
    return [table for name, table in tables.items() if name in wheels - overruled]


def _with_reason(
    home: Home, wanted: Wanted, chosen: AppIndexes, offer: Offer, newer: Version
) -> Offer:
    """Only uv's attempt at that very version tells why it was passed over."""
    requirement = f"{wanted.name}{wanted.source.extras_text}=={newer}"
    try:
        same_places.find(home, wanted._replace(requirement=requirement), chosen)
    except uv.UvFailure as failure:
        if wanted.is_check and unbuilt.needs_building(failure):
            unknown = NeedsBuilding(f"{wanted.name} {newer} has to be built")
            unknown.name, unknown.version = wanted.name, str(newer)
            raise unknown from None
        held = f"{wanted.name} {newer} is held back"
        if needed := held_back.python_needed(failure):
            mend = held_back.python_advice(home, needed, advice.command("update", wanted.name))
            why = f"it needs Python {needed}, and runs on {wanted.python.version} here"
            return offer._replace(held_back=f"{held}: {why}\n  {mend}", python_needed=needed)
        return offer._replace(held_back=f"{held}. uv says: {held_back.reason(failure)}")
    except Failure as refusal:
        return offer._replace(held_back=f"{wanted.name} {newer} is held back: {refusal}")
    return offer


def _newest(
    home: Home, python: Interpreter, indexes: Indexes, requirement: str, *options: str
) -> Version | None:
    """On this Python or any later one, whatever it depends on. Without those, uv builds nothing."""
    arguments = ["--universal", "--no-deps", "--no-annotate", *options]
    try:
        printed = uv.compile(home, "", requirement, python.path, indexes, *arguments)
    except uv.UvFailure:
        return None
    return max(map(Version, re.findall(r"^[\w.-]+==(\S+)", printed, re.M)), default=None)
