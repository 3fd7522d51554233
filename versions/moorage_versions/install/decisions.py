"""What an update is asked to do, what it decides, and what came of it. No I/O."""

from collections.abc import Callable
from typing import NamedTuple

from packaging.version import Version

from moorage_launcher import history
from moorage_launcher.builds import version_of
from moorage_versions.base.messages import WrongCall
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import NO_CHOICES, Choices
from moorage_versions.sources.spec import Source
from moorage_versions.store.apps import App, Manifest, State

# What came of an update.
SWITCHED, ADDED, CURRENT = "switched", "added", "current"
AVAILABLE, BEHIND, HELD, REJECTED = "available", "behind", "held", "rejected"


class UpdateOptions(NamedTuple):
    """With no source, the app's own is used."""

    source: Source | None = None
    version: str | None = None
    channel: str | None = None
    fingerprint: str | None = None
    python: str | None = None
    switch: bool = True
    hold: bool = False
    force: bool = False
    check: bool = False
    automatic: bool = False
    choices: Choices = NO_CHOICES
    marks: Manifest | None = None  # further keys for a new build's manifest
    on_built: Callable[[str], None] | None = None  # is given the build before a prune can take it


class Outcome(NamedTuple):
    what: str
    app: App
    before: str | None
    offer: Offer
    pruned: tuple[str, ...] = ()
    build: str = ""  # that was made, or found to be there


def source_to_use(options: UpdateOptions, state: State) -> Source:
    """An app's trusted root and its channel outlast a move to another address."""
    known = Source.remembered_in(state) or Source("", "")
    source = options.source or known
    if source.is_signed:
        return source._replace(
            channel=options.channel or known.channel,
            fingerprint=options.fingerprint or known.fingerprint,
        )
    if options.channel or options.fingerprint:
        raise WrongCall(f"only a release repository has channels and a fingerprint, not {source}")
    return source


def reason_to_stay(
    options: UpdateOptions, offer: Offer, active: str, is_same: bool, state: State
) -> str:
    """Why nothing is to be built or switched, if so."""
    version = version_of(active)
    is_behind = Version(offer.wheels.version) < Version(version)
    may_go_down = options.source or options.version or options.choices.exclude_newer
    if is_behind and version not in offer.yanked and not may_go_down:
        return BEHIND
    if options.automatic and history.is_held(state["history"]):
        return HELD
    if options.automatic and not is_same and offer.wheels.digest in state.get("rejected", {}):
        return REJECTED
    if options.check:
        return CURRENT if is_same else AVAILABLE
    return ""
