"""What an update is asked to do, what it decides, and what came of it. No I/O."""

import enum
from typing import NamedTuple

from packaging.version import Version

from moorage_versions.base.messages import WrongCall
from moorage_versions.base.names import version_of
from moorage_versions.install.changes import PackageChange
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import NO_CHOICES, Choices
from moorage_versions.sources.spec import FOLDER, GIT, Source
from moorage_versions.store import history
from moorage_versions.store.apps import App, State

# What came of an update.
SWITCHED, ADDED, CURRENT = "switched", "added", "current"
AVAILABLE, BEHIND, HELD, REJECTED = "available", "behind", "held", "rejected"
UNHEALTHY = "unhealthy"
CHANGED = "changed"  # to a check, which cannot tell to what without building it


class Goal(NamedTuple):
    """What is asked for. Whatever is left out, the app remembers."""

    source: Source | None = None
    version: str | None = None
    channel: str | None = None
    fingerprint: str | None = None
    python: str | None = None
    choices: Choices = NO_CHOICES
    locked: bool | None = None
    retry: bool = False  # a build that failed its health check


class Switch(enum.Enum):
    """Whether and how a new build becomes active. The value is its reason in the history."""

    NO = ""  # unless the app has no other
    YES = "update"
    HOLD = "use"
    AUTOMATIC = "automatic"
    REPAIR = "repair"


class Resolved(NamedTuple):
    source: Source
    python: Interpreter
    offer: Offer


class Outcome(NamedTuple):
    what: str
    app: App
    before: str | None
    offer: Offer
    pruned: tuple[str, ...] = ()
    build: str = ""  # that was made, or found to be there
    changes: tuple[PackageChange, ...] = ()

    @property
    def offered(self) -> str | None:
        """The version that the source has, unless it was not asked or could not tell."""
        is_known = self.offer.source.kind or self.what == AVAILABLE
        return self.offer.wheels.version if is_known else None

    @property
    def switched_to(self) -> str | None:
        return self.build if self.what == SWITCHED else None


def source_to_use(goal: Goal, state: State) -> Source:
    """An app's trusted root and its channel outlast a move to another address."""
    known = Source.remembered_in(state) or Source("", "")
    source = goal.source or known
    is_the_same = (source.kind, source.location) == (known.kind, known.location)
    if goal.locked and source.kind not in (FOLDER, GIT):
        raise WrongCall(f"only a folder or a git URL has a lock, not {source}")
    locked = known.locked and is_the_same if goal.locked is None else goal.locked
    source = source._replace(locked=locked)
    if source.is_signed:
        return source._replace(
            channel=goal.channel or known.channel,
            fingerprint=goal.fingerprint or known.fingerprint,
        )
    if goal.channel or goal.fingerprint:
        raise WrongCall(f"only a release repository has channels and a fingerprint, not {source}")
    return source


def is_behind(goal: Goal, offer: Offer, active: str | None) -> bool:
    """Whether taking the offer would go down, though nobody asked for that."""
    if not active or goal.source or goal.version or goal.choices.exclude_newer:
        return False
    version = version_of(active)
    return Version(offer.wheels.version) < Version(version) and version not in offer.yanked


def rank_of_a_core(version: str, serial: int, source: Source, state: State) -> tuple[Version, int]:
    """A core only moves up in this. Serials count within the repository that it came from."""
    is_its_own = source.fingerprint == state["source"].get("fingerprint")
    return Version(version), serial if is_its_own else -1


def rank_of_the_active_core(build: str | None, state: State) -> tuple[Version, int]:
    return Version(version_of(build or "")), state.get("serial", 0)


def reason_to_stay(
    goal: Goal, offer: Offer, state: State, switch: Switch, *, check: bool, is_same: bool
) -> str:
    """Why nothing is to be built or switched, if so."""
    if switch == Switch.AUTOMATIC and history.is_held(state["history"]):
        return HELD
    if (
        switch == Switch.AUTOMATIC
        and not is_same
        and offer.wheels.digest in state.get("rejected", {})
    ):
        return REJECTED
    # A timer that runs `update` must not take the service down each time.
    if goal == Goal() and not is_same and offer.wheels.digest in state.get("unhealthy", []):
        return UNHEALTHY
    if check:
        return CURRENT if is_same else AVAILABLE
    return ""
