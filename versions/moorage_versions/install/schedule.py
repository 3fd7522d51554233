"""Whether an app is updated automatically, and when the next check is due."""

import os
import time

from moorage_launcher import notices
from moorage_versions.base.messages import notice
from moorage_versions.base.settings import MODES, StoreSettings, of_app
from moorage_versions.sources.spec import BUNDLE, RELEASES
from moorage_versions.store.apps import App

JITTER = 0.25  # so that a fleet that was installed together does not check together


def mode(app: App, settings: StoreSettings, kind: str) -> str:
    if from_environment := notices.mode_from_environment():
        if from_environment in MODES:
            return from_environment
        notice(f"warning: MOORAGE_UPDATES is not one of {', '.join(MODES)}, so it counts as off")
        return "off"
    own = of_app(settings, app.name).updates
    return own or settings.updates.mode or {RELEASES: "auto", BUNDLE: "off"}.get(kind, "notify")


def plan_next_check(app: App, settings: StoreSettings) -> None:
    """The time is the file's own, which costs a launch one stat."""
    share = int.from_bytes(os.urandom(2)) / 65535
    due = time.time() + settings.updates.interval_hours * 3600 * (1 + JITTER * share)
    (app.path / "next-check").touch()
    os.utime(app.path / "next-check", (due, due))
