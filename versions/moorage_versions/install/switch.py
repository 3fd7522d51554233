"""`use` and `rollback`: try a build that is installed, and repoint the link."""

import json

from moorage_launcher import history
from moorage_versions.base.home import MOORAGE
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.settings import AppSettings, StoreSettings, Updates, sound_settings
from moorage_versions.build import trial
from moorage_versions.install import stubs
from moorage_versions.store.apps import App, Manifest, State, commands_of


def use(app: App, version: str) -> tuple[str | None, str]:
    """Returns the builds that were active before and after."""
    with app.lock():
        return _try_and_switch(app, app.state(), app.require(version), "use")


def rollback(app: App) -> tuple[str | None, str]:
    with app.lock():
        state = app.state()
        for earlier in history.rollback_order(state["history"]):
            if (build := app.find(earlier)) and build != app.active:
                return _try_and_switch(app, state, build, "rollback")
    raise Failure(
        f"no version of {app.name} that was active before {app.active} is still installed",
        f"see what is:     moorage versions {app.name}",
        f"or fetch one:    moorage update {app.name} --to VERSION",
    )


def _try_and_switch(app: App, state: State, build: str, reason: str) -> tuple[str | None, str]:
    before, manifest = app.active, app.builds()[build]
    if "complete" not in manifest:
        raise Failure(f"{app.name} {build} is damaged", "repair it:  moorage doctor --fix")
    _try(app, build, manifest)
    app.switch(state, build, reason)
    if app.name == MOORAGE:
        stubs.renew_all(app.home)
    return before, build


def _try(app: App, build: str, manifest: Manifest) -> None:
    """A setting that does not suit this build must not keep the user from going back to it."""
    settings, path = sound_settings(app.home), app.versions / build
    try:
        trial.run(app, path, commands_of(manifest), manifest, settings)
    except trial.TrialFailure as failure:
        usual = Updates().trial_timeout
        timeout = settings.updates.trial_timeout
        if settings.apps.get(app.name, AppSettings()).trial is None and timeout >= usual:
            raise
        passed = [arguments for _, arguments in json.loads(manifest.get("trials", "[]"))]
        as_before = StoreSettings(
            updates=Updates(trial_timeout=max(timeout, usual)),
            apps={app.name: AppSettings(trial=next(iter(passed), None) or "import")},
        )
        trial.run(app, path, commands_of(manifest), manifest, as_before)
        notice(
            f"warning: {app.name} {build} passes the trial that it was installed with, but not "
            f"the one in {app.home.config_file}: {failure.what.rpartition(': ')[2]}"
        )
