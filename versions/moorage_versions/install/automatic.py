"""The check that a launch starts in the background when one is due."""

import contextlib
import fcntl
import os
import time

from moorage_launcher.builds import version_of
from moorage_versions.base import settings
from moorage_versions.base.files import locked
from moorage_versions.base.messages import Failure, notice
from moorage_versions.build.trial import TrialFailure
from moorage_versions.install import summary, update
from moorage_versions.store import news as schedule
from moorage_versions.store.apps import App


def check(app: App) -> None:
    """One at a time in a home. Whoever finds another at work leaves it to a later launch."""
    one_at_a_time = app.home.root / "locks" / ".automatic"
    with contextlib.suppress(BlockingIOError), locked(one_at_a_time, fcntl.LOCK_EX | fcntl.LOCK_NB):
        chosen, stamp = settings.load(app.home), app.path / "last-check"
        interval = chosen.updates.interval_hours * 3600
        # Launches of the same instant all find the check due.
        if stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < interval:
            return
        stamp.touch()
        with contextlib.suppress(FileNotFoundError):
            os.truncate(app.path / "update.log", 0)
        schedule.plan_next_check(app, chosen)
        mode = schedule.mode(app, chosen, app.state().get("source", {}).get("kind", ""))
        notice(f"{time.strftime('%Y-%m-%d %H:%M:%S')} updates of {app.name} are set to {mode}")
        if mode != "off":
            _update(app, mode)


def _update(app: App, mode: str) -> None:
    try:
        outcome = update.update(app, update.Order(automatic=True, check=mode == "notify"))
    except Failure as failure:
        if isinstance(failure, TrialFailure):
            stays = f"{version_of(app.active or '')} stays active"
            schedule.leave_news(app, f"{failure.what}; {stays}")
        elif getattr(failure, "kind", "") != "network":  # being offline is no news
            schedule.leave_news(app, f"{app.name} could not update itself: {failure.what}")
        raise
    summary.tell(outcome)
    if outcome.what == update.SWITCHED:
        notes = outcome.offer.notes.strip().partition("\n")[0][:100]
        schedule.leave_news(app, summary.headline(outcome) + f": {notes}" * bool(notes))
    elif outcome.what == update.AVAILABLE:
        schedule.leave_news(app, f"{summary.headline(outcome)}. Get it:  moorage update {app.name}")
