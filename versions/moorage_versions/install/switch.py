"""Make another installed build active, after a new trial. Needs no network."""

from moorage_launcher import history
from moorage_versions.base import settings
from moorage_versions.base.messages import Failure
from moorage_versions.build import trial
from moorage_versions.store.apps import App, State, commands_of


def use(app: App, version: str) -> tuple[str | None, str]:
    """Returns the builds that were active before and after."""
    with app.lock():
        return _switch(app, app.state(), app.require(version), "use")


def rollback(app: App) -> tuple[str | None, str]:
    with app.lock():
        state = app.state()
        for earlier in history.way_back(state["history"]):
            if (build := app.find(earlier)) and build != app.active:
                return _switch(app, state, build, "rollback")
    raise Failure(
        f"no version of {app.name} that was active before {app.active} is still installed",
        f"see what is:     moorage versions {app.name}",
        f"or fetch one:    moorage update {app.name} --to VERSION",
    )


def _switch(app: App, state: State, build: str, reason: str) -> tuple[str | None, str]:
    before, manifest = app.active, app.builds()[build]
    if "complete" not in manifest:
        raise Failure(f"{app.name} {build} is damaged", "repair it:  moorage doctor --fix")
    trial.run(app, app.versions / build, commands_of(manifest), manifest, settings.load(app.home))
    app.switch(state, build, reason)
    return before, build
