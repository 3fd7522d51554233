"""Install and update an app: resolve, build, commit. `update` shows the whole of it.

Killed at any point, either leaves the old version or the new one active. Every step looks at
what is there before it acts, so running it again finishes the job.
"""

import contextlib

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import MOORAGE, app_of, version_of
from moorage_versions.base.settings import load_settings
from moorage_versions.build import builder
from moorage_versions.install import changes, decisions, resolving, takeover
from moorage_versions.install.building import build_on_a_fitting_python
from moorage_versions.install.committing import commit
from moorage_versions.install.decisions import Goal, Outcome, Resolved, Switch
from moorage_versions.sources import as_installed
from moorage_versions.sources.local_wheel import NeedsBuilding
from moorage_versions.sources.pylock import Offer
from moorage_versions.sources.resolve import NO_CHOICES, parse_version
from moorage_versions.sources.spec import INDEX, Request, Source
from moorage_versions.store import cache, failures, history, news
from moorage_versions.store.apps import App, require_known_format


def update(
    app: App,
    goal: Goal,
    switch: Switch,
    *,
    check: bool = False,
    force: bool = False,
    keep_hold: bool = False,
    known: Resolved | None = None,
) -> Outcome:
    """`check` only says what there is. `known` spares resolving a source twice."""
    require_known_format(app.home)
    settings = load_settings(app.home)
    with cache.in_use_then_trimmed(app.home), app.lock():
        is_held = bool(app.active) and history.is_held(app.state()["history"])
        if keep_hold and is_held:
            return _without_wheels(app, decisions.HELD)
        if is_held and switch == Switch.YES and not _may_move(app, goal):
            switch = Switch.HOLD
        stays = switch == Switch.AUTOMATIC and is_held
        try:
            with failures.noted(app, failures.CHECK):
                is_check = bool(app.active) and (check or stays)
                resolved = resolving.resolve(app, goal, known, check=is_check)
        except NeedsBuilding as unknown:
            failures.forget(app, failures.CHECK)
            return _without_wheels(app, decisions.HELD) if stays else _unbuilt(app, goal, unknown)
        if app.active and (why := _reason_to_stay(app, goal, switch, resolved, check=check)):
            changed = changes.since(app.active_path, resolved.offer.wheels, app.active_path)
            return Outcome(why, app, app.active, resolved.offer, changes=changed)
        with failures.noted(app, failures.BUILD, resolved.offer.wheels.version):
            new, resolved = build_on_a_fitting_python(app, resolved, settings, goal)
        with takeover.making_room(app, new, force=force):
            outcome = commit(app, new, resolved, settings, switch)
        if new == app.active and (goal.source or not goal.version) and goal.choices.only is None:
            news.note_newest(app, None if goal.version else version_of(new), is_active=True)
        return outcome


def install(home: Home, request: Request, goal: Goal, switch: Switch, *, force: bool) -> Outcome:
    """Find out which app `request` means, and update that."""
    goal = goal._replace(source=request.source, version=request.version)
    if request.source.kind == INDEX:
        app = App.named(home, request.source.location)
        return update(app, *_for_a_name(app, request, goal, switch), force=force)
    # A wheel, a folder or a repository only says whose it is once it has been read.
    require_known_format(home)
    with cache.in_use_then_trimmed(home):
        known = resolving.resolve_unnamed(home, goal)
        app = App.named(home, request.name or known.offer.wheels.app)
        return update(app, goal, switch, force=force, known=known)


def _may_move(app: App, goal: Goal) -> bool:
    only = goal.choices.only
    return only is None or app.name in map(app_of, as_installed.limits(only))


def _for_a_name(app: App, request: Request, goal: Goal, switch: Switch) -> tuple[Goal, Switch]:
    """The name of an app that is installed refers to its own source, and not to the index."""
    if not (remembered := Source.remembered_in(state := app.state())):
        if app.name == MOORAGE:
            raise Failure(
                "Moorage is not looked up on an index, where the name may be a stranger's",
                "install it:  moorage setup --from PATH-OR-URL",
            )
        return goal, switch
    given = request.source
    changed = remembered._replace(
        extras=given.extras or remembered.extras, range=given.range or remembered.range
    )
    goal = goal._replace(source=changed if changed != remembered else None)
    if not (request.version and app.active):
        return goal, switch
    # For the version that is active, anything more that is asked can only be meant to apply.
    is_active = parse_version(request.version) == parse_version(version_of(app.active))
    asks_more = goal.source or goal.python or goal.choices != NO_CHOICES
    if is_active and asks_more and switch != Switch.NO:
        return goal, Switch.HOLD if history.is_held(state["history"]) else switch
    return goal, Switch.NO


def _without_wheels(app: App, what: str, version: str = "", notes: str = "") -> Outcome:
    offer = Offer.bare(app.name, version or version_of(app.active or ""))
    return Outcome(what, app, app.active, offer._replace(notes=notes))


def _unbuilt(app: App, goal: Goal, unknown: NeedsBuilding) -> Outcome:
    """What a check can say of a source that it may not build."""
    active, version = version_of(app.active or ""), ""
    with contextlib.suppress(Failure):
        if unknown.name == app.name and parse_version(unknown.version) > parse_version(active):
            version = str(parse_version(unknown.version))
    if goal == Goal():
        news.note_newest(app, version or active)
    if version:
        return _without_wheels(app, decisions.AVAILABLE, version)
    return _without_wheels(app, decisions.CHANGED, notes=unknown.what)


def _reason_to_stay(
    app: App, goal: Goal, switch: Switch, resolved: Resolved, *, check: bool
) -> str:
    """Also keeps what holds whether or not anything is built: yanks, and a new channel or index."""
    offer, state = resolved.offer, app.state()
    if offer.source.is_signed:
        news.record_yanked(app, offer.yanked)
    is_same = app.active in builder.builds_of(app, offer.wheels, resolved.python)
    if decisions.is_behind(goal, offer, app.active):
        why = decisions.BEHIND
    else:
        why = decisions.reason_to_stay(goal, offer, state, switch, check=check, is_same=is_same)
    if is_same and goal == Goal():  # whatever failed is no longer on offer
        failures.forget(app, *set(failures.STEPS) - {failures.AFTER_SWITCH})
    is_changed = goal.channel or goal.locked is not None or goal.choices != NO_CHOICES
    if why and not (is_changed or goal.source or goal.version or goal.python):
        news.note_newest(app, offer.wheels.version, is_active=is_same or why == decisions.BEHIND)
    if why == decisions.BEHIND and is_changed and not check:
        app.save(state | {"source": offer.source.to_state(), **offer.to_remember})
    return why
