"""Keep each package with the index that it came from, when another has one of the same name."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from msgspec.structs import replace

from moorage_versions.base import advice
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Index
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.sources import provenance, pylock, unbuilt, uv, wheel_search
from moorage_versions.sources.app_indexes import AppIndexes
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.wheel_search import Wanted


class Found(NamedTuple):
    wheels: WheelList
    remarks: list[str]  # on what was passed over
    pinned: Collection[str]  # the packages that had to be tied to their index


def find(home: Home, wanted: Wanted, chosen: AppIndexes) -> Found:
    """uv chooses freely, until a package turns out to be a stranger's or is about to be built."""
    update = advice.command("update", wanted.name)
    accept = f"only if that is the same project:  {update} --forget-indexes"
    private = [] if chosen.given else provenance.private(chosen.origins)
    pins: dict[str, Index] = {}
    remarks: list[str] = []
    refusal = None
    while True:
        watched = [name for name in private if name not in pins]
        indexes = unbuilt.stopping_at(chosen.indexes, watched)
        try:
            wheels = wheel_search.find(home, wanted, indexes, pins=pins)
            if not (others := _others(home, wanted, chosen, wheels)):
                wheels = wheels._replace(indexes=chosen.indexes)
                return Found(wheels, [*remarks, f"  {accept}"] if remarks else [], pins)
        except uv.UvFailure as failure:
            if (name := unbuilt.stopped_at(failure)) in watched:
                private.remove(name)
                # Nobody can slip in a URL. What comes by its name may yet be its own.
                others = {} if f"`{name} @ " in failure.output else {name: ""}
            elif refusal and (
                failure.kind == Kind.MISSING or (remarks and failure.kind == Kind.OTHER)
            ):
                raise refusal from None
            else:
                raise
        for name, other in others.items():
            before = provenance.describe(chosen.origins[name])
            refusal = Failure(
                f"{name} came from {before}, so {name} {other or 'from elsewhere'} was refused",
                f"name the index that has it:        {update} --index URL",
                accept,
            )
            if name in pins or not (index := _own_index(chosen, name)):
                raise refusal
            pins[name] = index
            remarks += [f"{name} comes from {before}, so {other} was passed over"] if other else []


def _others(home: Home, wanted: Wanted, chosen: AppIndexes, wheels: WheelList) -> dict[str, str]:
    """The version and the place of each stranger."""
    strangers, origins = _strangers(home, wanted, chosen, wheels), provenance.origins(wheels)
    return {
        name: f"{_named(wheels, name)['version']} from "
        + provenance.describe(origins[name], chosen.indexes)
        # The others may be there only because the stranger of the app's own name wants them.
        for name in ([wanted.name] if wanted.name in strangers else strangers)
    }


def _strangers(home: Home, wanted: Wanted, chosen: AppIndexes, wheels: WheelList) -> list[str]:
    origins = provenance.origins(wheels)
    moved = provenance.moved(chosen.origins, origins)
    moved = [name for name in moved if not _was_asked_for(chosen, name, origins[name])]

    def is_a_stranger(name: str) -> bool:
        """A place that has the very file that is installed mirrors the one that it came from."""
        known = chosen.active.get(name, {})
        if not (known and (sha256 := pylock.sha256_of(pylock.file_of(known)))):
            return True
        return sha256 != pylock.sha256_of(pylock.file_of(_named(wheels, name))) and (
            sha256 not in _listing(home, wanted, chosen, known, origins[name])
        )

    with ThreadPoolExecutor(4) as pool:
        verdicts = dict(zip(moved, pool.map(is_a_stranger, moved), strict=True))
    return [name for name in moved if verdicts[name]]


def _was_asked_for(chosen: AppIndexes, name: str, origin: str) -> bool:
    """By an option just now, or because one remembered index keeps its files in two places."""
    before = provenance.index_of(chosen.origins[name], chosen.indexes)
    after = provenance.index_of(origin, chosen.indexes)
    if after in chosen.given:
        return True
    if provenance.is_public(origin):
        return False
    if not after:
        return bool(chosen.given)
    return before == after and chosen.remembered is not None and after in chosen.remembered.all


def _listing(home: Home, wanted: Wanted, chosen: AppIndexes, package: Package, origin: str) -> str:
    """The wheels, with their hashes, that the index behind `origin` has of this release."""
    index = provenance.index_of(origin, chosen.indexes)
    if not index and not provenance.is_public(origin):
        return ""
    alone = replace(chosen.indexes, all=(index,) if index else (), no_index=bool(index))
    release = f"{package['name']}=={package.get('version')}"
    options = "--format=pylock.toml", "--no-deps", "--only-binary=:all:"
    try:
        return uv.compile(home, "", release, wanted.python.path, alone, *options)
    except uv.UvFailure:
        return ""


def _own_index(chosen: AppIndexes, name: str) -> Index | None:
    """Where the address does not tell, the first that the app remembers is the likeliest."""
    if chosen.origins[name] == provenance.BESIDE_THE_APP:
        return None
    remembered = chosen.remembered.all if chosen.remembered else ()
    likeliest = next((index for index in remembered if index in chosen.indexes.all), None)
    return provenance.index_of(chosen.origins[name], chosen.indexes) or likeliest


def _named(wheels: WheelList, name: str) -> Package:
    return next(package for package in wheels.packages if package["name"] == name)
