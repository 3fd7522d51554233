"""Install and update: resolve, build, try, commit, switch, tidy.

Killed at any point, either leaves the old version or the new one active. Every step looks at
what is there before it acts, so running it again finishes the job.
"""

import contextlib
import json
from collections.abc import Iterator
from typing import NamedTuple

from packaging.version import Version

from moorage_launcher import history
from moorage_launcher.builds import version_of
from moorage_versions import (
    build,
    cache,
    contents,
    interpreter,
    launcher_copy,
    prune,
    settings,
    stubs,
    takeover,
    trial,
)
from moorage_versions.home import MOORAGE, Home
from moorage_versions.interpreter import Interpreter
from moorage_versions.messages import Failure, notice
from moorage_versions.resolve import Offer, resolve
from moorage_versions.settings import StoreSettings
from moorage_versions.sources import INDEX, Request, Source
from moorage_versions.store import App, State, commands_of, require_known_format


class Order(NamedTuple):
    """What the user asked for. With no source, the app's own is used."""

    source: Source | None = None
    version: str | None = None
    python: str | None = None
    switch: bool = True
    hold: bool = False
    force: bool = False
    check: bool = False


class Outcome(NamedTuple):
    app: App
    before: str | None
    after: str | None  # None where nothing was built: a check, or a source that is behind
    offer: Offer
    pruned: list[str]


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
        source = order.source or _remembered(app, state)
        python = interpreter.choose(app.home, order.python, state.get("python"))
        offer = resolve(app.home, source, python, order.version)
        return _apply(app, order, source, offer, python, chosen)


def _install_unnamed(home: Home, request: Request, order: Order) -> Outcome:
    """A wheel, a folder or a repository only says whose it is once it has been read."""
    with _changing(home) as chosen:
        python = interpreter.choose(home, order.python)
        offer = resolve(home, request.source, python)
        app = App.named(home, request.name or offer.lock.app)
        with app.lock():
            its_own = interpreter.choose(home, order.python, app.state().get("python"))
            if its_own != python:
                offer = resolve(home, request.source, its_own)
            return _apply(app, order, request.source, offer, its_own, chosen)


def _apply(
    app: App, order: Order, source: Source, offer: Offer, python: Interpreter, chosen: StoreSettings
) -> Outcome:
    state, before = app.state(), app.active
    if offer.lock.app != app.name:
        raise Failure(
            f"{source} holds {offer.lock.app}, not {app.name}",
            "to manage it as an app of its own, use moorage install",
        )
    is_behind = before and Version(offer.lock.version) < Version(version_of(before))
    if is_behind and not (order.source or order.version):
        return Outcome(app, before, None, offer, [])
    same = [b for b, manifest in app.builds().items() if build.fits(manifest, offer.lock, python)]
    if order.check:
        return Outcome(app, before, before if before in same else None, offer, [])

    prune.sweep(app)
    after = before if before in same else _reusable(app, same, chosen)
    after = after or build.build(app, offer.lock, python, chosen)
    commands = commands_of(app.builds()[after])
    # An app whose commands were never written has to win their places first.
    asks = order.force or "commands" not in state
    in_the_way = stubs.in_the_way(app, stubs.bin_folder(app, state), commands) if asks else []
    try:
        takeover.consent(app, in_the_way, order.force)
    except BaseException:
        if not app.is_managed:
            prune.uncommit(app.versions / after)
            prune.sweep(app)
        raise

    launcher_copy.offer(app.home, launcher_copy.OWN_PACKAGE)
    removed = []
    if order.switch or not before:
        _activate(app, state, after, order, source, python)
        removed = prune.prune(app, chosen.updates.keep).removed
    takeover.clear(app, in_the_way)
    stubs.sync(app, state)
    if app.name == MOORAGE:
        stubs.renew_all(app.home)
    return Outcome(app, before, after, offer, removed)


def _activate(
    app: App, state: State, after: str, order: Order, source: Source, python: Interpreter
) -> None:
    known = json.dumps(state)
    if state.get("python") != python.path:
        launcher_copy.compile_for(app.home, python.path)
    state |= {"source": source.to_state(), "python": python.path}
    if after != app.active or history.is_held(state["history"]) != order.hold:
        reason = "use" if order.hold else "update" if app.active else "install"
        app.switch(state, after, reason)
    elif json.dumps(state) != known:
        app.save(state)
    if app.name == MOORAGE:
        package = contents.site_packages(app.versions / after) / "moorage_launcher"
        launcher_copy.offer(app.home, package)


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


def _remembered(app: App, state: State) -> Source:
    if "source" not in state:
        app.require_managed()
        raise Failure(
            f"where {app.name} came from is not known",
            f"say it:  moorage update {app.name} --from SOURCE",
        )
    return Source.from_state(state["source"])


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
