"""`use` and `rollback`: make a build active that is installed, unless it is broken."""

from moorage_versions.base import advice
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.build import faults
from moorage_versions.install import stubs
from moorage_versions.store import choice, handing_on, history
from moorage_versions.store.apps import App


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


def _switch(app: App, build: str, reason: str) -> tuple[str | None, str]:
    before, state = app.active, app.state()
    if fault := faults.of_a_candidate(app, build):
        what = f"{app.name} {build} failed its trial start and was not activated"
        raise Failure(what, "repair it:  moorage doctor --fix", kind=Kind.BROKEN, cause=fault)
    with handing_on.between(app, before, build):
        app.switch(state, build, reason)
    stubs.renew(app)
    return before, build
