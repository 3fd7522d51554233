"""Install and update: resolve, build, try, commit, switch, tidy.

Killed at any point, either leaves the old version or the new one active. Every step looks at
what is there before it acts, so running it again finishes the job.
"""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn

from packaging.version import Version

from moorage_launcher import history
from moorage_launcher.builds import version_of
from moorage_versions.base import settings
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, WrongCall, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import builder as build
from moorage_versions.build import contents, trial
from moorage_versions.install import launcher_copy, takeover
from moorage_versions.sources import interpreter
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import resolve
from moorage_versions.sources.spec import INDEX, Request, Source
from moorage_versions.store import cache, prune, stubs
from moorage_versions.store import news as schedule
from moorage_versions.store.apps import App, State, commands_of, require_known_format

MAX_REJECTED = 50

# What came of an order.
SWITCHED, ADDED, CURRENT = "switched", "added", "current"
AVAILABLE, BEHIND, HELD, REJECTED = "available", "behind", "held", "rejected"


class Order(NamedTuple):
    """What was asked for. With no source, the app's own is used."""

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


class Outcome(NamedTuple):
    what: str
    app: App
    before: str | None
    offer: Offer
    pruned: tuple[str, ...] = ()


def install(home: Home, request: Request, order: Order) -> Outcome:
    """Manage a new app. For one that is managed, a bare name refers to its own source."""
    source = request.source
    order = order._replace(source=source, version=request.version)
    if source.kind != INDEX:
        return _install_unnamed(home, request, order)
    app = App.named(home, source.location)
    if known := app.state().get("source"):
        remembered = Source.from_state(known)
        changed = remembered._replace(
            extras=source.extras or remembered.extras, range=source.range or remembered.range
        )
        order = order._replace(source=changed if changed != remembered else None)
        if request.version and app.active:
            order = order._replace(switch=False)
    elif app.name == MOORAGE:
        raise Failure(
            "Moorage is not looked up on an index, where the name may be a stranger's",
            "install it:  moorage setup --from PATH-OR-URL",
        )
    return update(app, order)


def update(app: App, order: Order) -> Outcome:
    with _changing(app.home) as chosen, app.lock():
        state = app.state()
        source = _source(order, state) if order.source or "source" in state else _unknown(app)
        python = interpreter.choose(app.home, order.python, state.get("python"))
        return _apply(app, order, resolve(app.home, source, python, order.version), python, chosen)


def _install_unnamed(home: Home, request: Request, order: Order) -> Outcome:
    """A wheel, a folder or a repository only says whose it is once it has been read."""
    with _changing(home) as chosen:
        source, python = _source(order, {}), interpreter.choose(home, order.python)
        offer = resolve(home, source, python)
        app = App.named(home, request.name or offer.lock.app)
        with app.lock():
            state = app.state()
            its_own = interpreter.choose(home, order.python, state.get("python"))
            if its_own != python or _source(order, state) not in (source, offer.source):
                offer = resolve(home, _source(order, state), its_own)
            return _apply(app, order, offer, its_own, chosen)


def _apply(
    app: App, order: Order, offer: Offer, python: Interpreter, chosen: StoreSettings
) -> Outcome:
    state, before = app.state(), app.active
    if offer.lock.app != app.name:
        raise Failure(
            f"{offer.source} holds {offer.lock.app}, not {app.name}",
            "to manage it as an app of its own, use moorage install",
        )
    same = [b for b, manifest in app.builds().items() if build.fits(manifest, offer.lock, python)]
    if before and offer.source.is_signed:
        schedule.note_yanked(app, offer.yanked)
    if before and (why_not := reason_to_stay(order, offer, before, before in same, state)):
        if why_not == BEHIND and order.channel and not order.check:
            app.save(state | {"source": offer.source.to_state()})
        return Outcome(why_not, app, before, offer)

    prune.sweep(app)
    after = before if before in same else _reusable(app, same, chosen)
    after = after or _build(app, state, offer, python, chosen)
    in_the_way = _claim_commands(app, state, after, order.force)
    launcher_copy.offer(app.home, launcher_copy.OWN_PACKAGE)
    removed = []
    if order.switch or not before:
        _activate(app, state, after, order, offer, python)
        removed = prune.prune(app, chosen.updates.keep).removed
    if not order.automatic:
        schedule.plan_next_check(app, chosen)
        schedule.leave_news(app, None)
    if offer.source.is_signed:
        schedule.note_yanked(app, offer.yanked)
    takeover.clear(app, in_the_way)
    stubs.sync(app, state)
    if app.name == MOORAGE:
        stubs.renew_all(app.home)
    what = CURRENT if after == before else SWITCHED if after == app.active else ADDED
    return Outcome(what, app, before, offer, tuple(removed))


def reason_to_stay(order: Order, offer: Offer, active: str, is_same: bool, state: State) -> str:
    """Why nothing is to be built or switched, if so."""
    version = version_of(active)
    is_behind = Version(offer.lock.version) < Version(version)
    if is_behind and version not in offer.yanked and not (order.source or order.version):
        return BEHIND
    if order.automatic and history.is_held(state["history"]):
        return HELD
    if order.automatic and not is_same and offer.lock.digest in state.get("rejected", {}):
        return REJECTED
    if order.check:
        return CURRENT if is_same else AVAILABLE
    return ""


def _build(app: App, state: State, offer: Offer, python: Interpreter, chosen: StoreSettings) -> str:
    offer.download()
    try:
        return build.build(app, offer.lock, python, chosen)
    except (trial.TrialFailure, build.Damaged) as failure:
        if app.is_managed:
            rejected = state.get("rejected", {}) | {offer.lock.digest: failure.what}
            app.save(state | {"rejected": dict(list(rejected.items())[-MAX_REJECTED:])})
        raise


def _claim_commands(app: App, state: State, after: str, force: bool) -> list[Path]:
    """The files that must give way. Once an app has its commands, only --force asks again."""
    if "commands" in state and not force:
        return []
    commands = commands_of(app.builds()[after])
    in_the_way = stubs.in_the_way(app, stubs.bin_folder(app, state), commands)
    try:
        takeover.consent(app, in_the_way, force)
    except BaseException:
        if not app.is_managed:
            prune.uncommit(app.versions / after)
            prune.sweep(app)
        raise
    return in_the_way


def _activate(
    app: App, state: State, after: str, order: Order, offer: Offer, python: Interpreter
) -> None:
    known = json.dumps(state)
    state.get("rejected", {}).pop(offer.lock.digest, None)
    state |= {"source": offer.source.to_state(), "python": python.path}
    if after != app.active or history.is_held(state["history"]) != order.hold:
        reason = "use" if order.hold else "update" if app.active else "install"
        app.switch(state, after, "automatic" if order.automatic else reason)
    elif json.dumps(state) != known:
        app.save(state)
    if app.name == MOORAGE:
        package = contents.site_packages(app.versions / after) / "moorage_launcher"
        launcher_copy.offer(app.home, package)
    launcher_copy.ensure_compiled(app.home, python)


def _reusable(app: App, same: list[str], chosen: StoreSettings) -> str | None:
    """The newest build of the very same wheels, if it is whole and still starts."""
    for candidate in same[-1:]:
        path, manifest = app.versions / candidate, app.builds()[candidate]
        notice(f"Trying {app.name} {candidate}, which is built already")
        with contextlib.suppress(trial.TrialFailure):
            if not contents.damaged_in(path):
                trial.run(app, path, commands_of(manifest), manifest, chosen)
                return candidate
    return None


def _source(order: Order, state: State) -> Source:
    """An app's trusted root and its channel outlast a move to another address."""
    known = Source.from_state(state["source"]) if "source" in state else Source("", "")
    source = order.source or known
    if source.is_signed:
        return source._replace(
            channel=order.channel or known.channel,
            fingerprint=order.fingerprint or known.fingerprint,
        )
    if order.channel or order.fingerprint:
        raise WrongCall(f"only a release repository has channels and a fingerprint, not {source}")
    return source


def _unknown(app: App) -> NoReturn:
    app.require_managed()
    raise Failure(
        f"where {app.name} came from is not known",
        f"say it:  moorage update {app.name} --from SOURCE",
    )


@contextlib.contextmanager
def _changing(home: Home) -> Iterator[StoreSettings]:
    """Use the cache, and trim it afterwards. Downloads that were cut short stay for a retry."""
    require_known_format(home)
    chosen = settings.load(home)
    cut_short = False
    try:
        with cache.in_use(home):
            yield chosen
    except BaseException as error:
        cut_short = isinstance(error, KeyboardInterrupt) or getattr(error, "kind", "") == "network"
        raise
    finally:
        if not cut_short:
            cache.trim(home)
