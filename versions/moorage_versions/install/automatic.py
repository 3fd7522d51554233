"""The check that a launch starts in the background when one is due."""

import contextlib
import functools
import os
import time

from moorage_versions.base import ownership
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind, notice
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import load_settings
from moorage_versions.install import (
    carried_core,
    decisions,
    health,
    schedule,
    summary,
    update,
)
from moorage_versions.install.decisions import Goal, Switch
from moorage_versions.store import kept, news
from moorage_versions.store.apps import App


def check(app: App) -> None:
    """One at a time in a home. Whoever finds another at work leaves it to a later launch."""
    ownership.require_own(app.home)
    one_at_a_time = app.home.root / "locks" / ".automatic"
    with contextlib.suppress(BlockingIOError), locked(one_at_a_time, wait=False):
        settings, stamp = load_settings(app.home), app.path / "last-check"
        interval = settings.updates.interval_hours * 3600
        # Launches of the same instant all find the check due.
        if stamp.exists() and 0 <= time.time() - stamp.stat().st_mtime < interval:
            return
        stamp.touch()
        with contextlib.suppress(FileNotFoundError):
            os.truncate(app.path / "update.log", 0)
        schedule.plan_next_check(app, settings)
        mode = schedule.mode(app, settings, app.state().get("source", {}).get("kind", ""))
        notice(f"{time.strftime('%Y-%m-%d %H:%M:%S')} updates of {app.name} are set to {mode}")
        if mode != "off":
            with kept.told_at_the_next_start(app):
                _update(app, mode)
    after_a_switch(app)


def after_a_switch(app: App) -> None:
    try:
        with kept.told_at_the_next_start(app):
            health.settle(app, wait=False)
    except Failure as failure:
        (news.leave if failure.kind == Kind.UNHEALTHY else news.add)(app, failure.what)
        raise


def _update(app: App, mode: str) -> None:
    try:
        run = functools.partial(update.update, app, Goal(), Switch.AUTOMATIC)
        outcome = run(check=True) if mode == "notify" else carried_core.with_its_update(app, run)
    except Failure as failure:
        if failure.kind == Kind.BROKEN:
            stays = f"{version_of(app.active or '')} stays active"
            news.leave(app, f"{failure.what}; {stays}")
        # Being offline is no news, and a yank has a warning of its own.
        elif failure.kind not in (Kind.NETWORK, Kind.WITHDRAWN):
            news.leave(app, f"{app.name} could not update itself: {failure.what}")
        raise
    summary.show(outcome)
    if outcome.what == decisions.SWITCHED:
        notes = outcome.offer.notes.strip().partition("\n")[0][:100]
        warnings = [remark for remark in outcome.offer.remarks if remark.startswith("warning:")]
        news.leave(
            app, "\n".join([summary.headline(outcome) + f": {notes}" * bool(notes), *warnings])
        )
    elif outcome.what in (decisions.AVAILABLE, decisions.CHANGED):
        news.leave(app, f"{summary.headline(outcome)}. Get it:  moorage update {app.name}")
    elif outcome.offer.python_needed or (outcome.offer.signed and outcome.offer.held_back):
        news.leave(app, outcome.offer.held_back.replace("\n  ", "; "))
