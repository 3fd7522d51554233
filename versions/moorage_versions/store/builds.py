"""Which of an app's builds a version, a specifier or a build id names. No I/O."""

from typing import TYPE_CHECKING

from moorage_versions.base.names import is_build_id, version_of

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

Manifest = dict[str, str]

MAX_WANTED = 200


def select(manifests: dict[str, Manifest], recently_active: list[str], wanted: str) -> str | None:
    """The active build if it fits, which is the first of `recently_active`. Else the highest.

    The id of a build that was repaired means the repair. Raises ValueError for other text.
    """
    if build := by_id(manifests, wanted):
        return build
    if is_build_id(wanted) and not wanted.isdecimal():  # eight digits can be a version too
        return None
    from packaging.version import Version

    allowed = specifier(wanted)
    fitting = [build for build in manifests if version_of(build) in allowed]
    if recently_active and recently_active[0] in fitting:
        return recently_active[0]
    last_active = {version_of(b): b for b in reversed(recently_active) if b in manifests}

    def rank(build: str) -> tuple[Version, bool, bool]:
        was_left = build in recently_active and build != last_active[version_of(build)]
        # What one folder's lock brought must not change what runs elsewhere.
        return Version(version_of(build)), "lock" not in manifests[build], not was_left

    return max(reversed(fitting), key=rank, default=None)


def is_going_back(manifests: dict[str, Manifest], old: str, new: str) -> bool:
    """Whether choosing `new` counts as a rollback. The builds come oldest first."""
    from packaging.version import Version

    order = {build: (Version(version_of(build)), n) for n, build in enumerate(manifests)}
    return old not in order or order[new] < order[old]


def by_id(manifests: dict[str, Manifest], wanted: str) -> str | None:
    for build in reversed(manifests):
        for name in [build, *manifests[build].get("replaces", "").split()]:
            if wanted in (name, name[-8:]):
                return build
    return None


def specifier(wanted: str) -> "SpecifierSet":
    """Raises ValueError. Pre-releases count, since the user has installed or named them."""
    from packaging.specifiers import SpecifierSet

    if not wanted.strip(", ") or len(wanted) > MAX_WANTED:
        raise ValueError(wanted)
    return SpecifierSet(with_operators(wanted), prereleases=True)


def with_operators(wanted: str) -> str:
    clauses = (clause.strip() for clause in wanted.split(","))
    return ",".join(f"=={c}" if c[:1].isalnum() else c.replace(" ", "") for c in clauses)


def is_range(wanted: str) -> bool:
    return any(sign in wanted for sign in ("<", ">", "*", "~", ",", "!="))
