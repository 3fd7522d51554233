"""The last step of an update: repoint one link, and leave what later launches look at."""

import json

from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import additions
from moorage_versions.install import changes, decisions, launcher_copy, schedule, stubs
from moorage_versions.install.decisions import Outcome, Resolved, Switch
from moorage_versions.install.switch import ready_for
from moorage_versions.sources import plugins
from moorage_versions.store import handing_on, history, news, prune
from moorage_versions.store.apps import App


def commit(
    app: App,
    build: str,
    resolved: Resolved,
    settings: StoreSettings,
    switch: Switch,
    **details: str,
) -> Outcome:
    """The caller holds the app's lock. `details` go into the history."""
    before, offer, pruned = app.active, resolved.offer, []
    launcher_copy.upgrade(app.home)
    changed = changes.since(app.active_path, offer.wheels, app.versions / build)
    if switch != Switch.NO or not before:
        lost = additions.packages(app.versions / before) if before and before != build else {}
        offer = offer._replace(remarks=(*offer.remarks, *additions.warning(lost, offer.wheels)))
        is_repair, is_named = switch == Switch.REPAIR, switch == Switch.HOLD
        way_back = app.way_back if is_repair else ready_for(app, build, settings, is_named=is_named)
        _activate(app, build, resolved, switch, way_back, details)
        if not is_repair:
            pruned = prune.prune(app, settings.updates.keep).removed
    if switch != Switch.AUTOMATIC:
        schedule.plan_next_check(app, settings)
    if switch in (Switch.YES, Switch.HOLD):
        news.leave(app, None)
    if offer.source.is_signed and switch != Switch.REPAIR:
        news.record_yanked(app, offer.yanked)
    what = decisions.SWITCHED if build == app.active else decisions.ADDED
    what = decisions.CURRENT if build == before else what
    return Outcome(what, app, before, offer, tuple(pruned), build, changed)


def _activate(
    app: App,
    build: str,
    resolved: Resolved,
    switch: Switch,
    way_back: str | None,
    details: dict[str, str],
) -> None:
    state, offer = app.state(), resolved.offer
    known = json.dumps(state)
    state.get("rejected", {}).pop(offer.wheels.digest, None)
    if offer.wheels.digest in state.get("unhealthy", []):
        state["unhealthy"].remove(offer.wheels.digest)
    state["python"] = resolved.python.path
    if switch != Switch.REPAIR:
        state |= {"source": offer.source.to_state(), **offer.to_remember}
    if offer.wheels.plugins or "plugins" in state:
        state["plugins"] = plugins.to_data(offer.wheels.plugins)
    if build != app.active or history.is_held(state["history"]) != (switch == Switch.HOLD):
        is_first = not app.active and switch != Switch.HOLD
        with handing_on.between(app, app.active, build, is_broken=switch == Switch.REPAIR):
            app.switch(state, build, "install" if is_first else switch.value, way_back, **details)
    elif json.dumps(state) != known:
        app.save(state)
    stubs.renew(app)
