"""Keep each package with the index that it came from, when another has one of the same name."""

from concurrent.futures import ThreadPoolExecutor

from msgspec.structs import replace

from moorage_versions.base import advice
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Index
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.sources import provenance, pylock, uv, wheel_search
from moorage_versions.sources.app_indexes import AppIndexes
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.sources.wheel_search import Wanted


def keep(
    home: Home, wanted: Wanted, chosen: AppIndexes, wheels: WheelList
) -> tuple[WheelList, list[str]]:
    """`wheels`, or a list without the strangers in it, and words on what was passed over."""
    update = advice.command("update", wanted.name)
    accept = f"only if that is the same project:  {update} --forget-indexes"
    pins: dict[str, Index] = {}
    remarks = []
    while strangers := _strangers(home, wanted, chosen, wheels):
        # The others may be there only because the stranger of the app's own name wants them.
        for name in [wanted.name] if wanted.name in strangers else strangers:
            before = provenance.describe(chosen.origins[name])
            now = provenance.describe(provenance.origins(wheels)[name], chosen.indexes)
            other = f"{_named(wheels, name)['version']} from {now}"
            refusal = Failure(
                f"{name} came from {before}, so {name} {other} was refused",
                f"name the index that has it:        {update} --index URL",
                accept,
            )
            if name in pins or not (index := _own_index(chosen, name)):
                raise refusal
            pins[name] = index
            remarks.append(f"{name} comes from {before}, so {other} was passed over")
        try:
            wheels = wheel_search.find(home, wanted, chosen.indexes, pins=pins)
        except uv.UvFailure as failure:
            if failure.kind in (Kind.NETWORK, Kind.LOGIN, Kind.DISK):
                raise
            raise refusal from None
    return wheels, [*remarks, f"  {accept}"] if remarks else []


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
    remembered = chosen.remembered.all if chosen.remembered else ()
    likeliest = next((index for index in remembered if index in chosen.indexes.all), None)
    return provenance.index_of(chosen.origins[name], chosen.indexes) or likeliest


def _named(wheels: WheelList, name: str) -> Package:
    return next(package for package in wheels.packages if package["name"] == name)
