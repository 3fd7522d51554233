"""Make a build active that is installed. No command of the user's blocks a way back."""

from moorage_versions.base import advice
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import StoreSettings, of_app, sound_settings
from moorage_versions.build import faults
from moorage_versions.install import hooks, stubs
from moorage_versions.store import builds, choice, failures, handing_on, history
from moorage_versions.store.apps import MAX_REJECTED, App, base_of


def use(app: App, version: str) -> tuple[str | None, str]:
    """Returns the builds that were active before and after."""
    with app.lock():
        return _switch(app, choice.require(app, version), "use")


def rollback(app: App) -> tuple[str | None, str]:
    with app.lock():
        for earlier in history.rollback_order(app.state()["history"]):
            if (build := app.find(earlier)) and build != app.active:
                return _switch(app, build, "rollback")
    raise Failure(
        f"no version of {app.name} that was active before {app.active} is still installed",
        app.see_versions,
        f"or fetch one:  {advice.command('update', app.name)} --to VERSION",
    )


def ready_for(app: App, build: str, settings: StoreSettings, *, is_named: bool) -> str | None:
    """Run `before_switch`. Gives the way back, if `build` is to be watched."""
    if (before := app.active) == build:
        return app.way_back
    if not before or (is_named and builds.is_going_back(app.builds(), before, build)):
        return None
    own, change = of_app(settings, app.name), hooks.Change(app, before, build)
    hooks.before_switch(change, own.before_switch, own.before_switch_timeout)
    failures.forget(app, *failures.STEPS)
    way_back = app.way_back or before
    return way_back if own.health and way_back != build else None


def back_from_unhealthy(app: App, build: str, cause: str) -> None:
    """Undo an update, with its hold and its choice of a Python. The caller holds the app's lock."""
    broken, state, manifests = app.active or "", app.state(), app.builds()
    if wheels := manifests.get(broken, {}).get("wheels"):
        state["unhealthy"] = [*state.get("unhealthy", []), wheels][-MAX_REJECTED:]
    if base := base_of(manifests[build]):
        state["python"] = base
    failures.note(app, failures.HEALTH, Failure(cause, kind=Kind.UNHEALTHY), version_of(broken))
    with handing_on.between(app, broken, build, is_broken=True):
        app.switch(state, build, history.UNHEALTHY, broken=broken, cause=cause)
    stubs.renew(app)


def _switch(app: App, build: str, reason: str) -> tuple[str | None, str]:
    before, way_back = app.active, None
    if fault := faults.of_a_candidate(app, build):
        what = f"{app.name} {build} failed its trial start and was not activated"
        raise Failure(what, "repair it:  moorage doctor --fix", kind=Kind.BROKEN, cause=fault)
    if reason == "use":
        way_back = ready_for(app, build, sound_settings(app.home), is_named=True)
    with handing_on.between(app, before, build):
        app.switch(app.state(), build, reason, way_back)
    stubs.renew(app)
    return before, build
