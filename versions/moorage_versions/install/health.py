"""What follows a switch: the user's `after_switch`, then their `health`, and perhaps the way back.

An update leaves the mark `unproven` before it moves the link. The mark stays until there is a
verdict, so if the update is killed, the next command or launch takes over.
"""

import contextlib
import time

from moorage_versions.base import advice, full_disk, ownership
from moorage_versions.base.files import delete
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind, notice, quoted
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import AppSettings, load_settings, of_app
from moorage_versions.install import hooks, switch
from moorage_versions.install.decisions import Switch
from moorage_versions.install.hooks import Change, Result
from moorage_versions.store import failures, prune
from moorage_versions.store.apps import UNPROVEN, App

PAUSE_SECONDS = 1.0  # between two runs of the command


def settle(app: App, build: str | None = None, *, wait: bool = True) -> None:
    """Raises if a command of the user's failed, or if `build`, just made active, did not stay.

    Without `wait`, it leaves the app to any other process that is watching it.
    """
    if not (app.path / UNPROVEN).exists():
        hooks.after_switch(app)
    else:
        watch, other = app.home.root / "locks" / f".{app.name}.health", f"the health of {app.name}"
        with contextlib.suppress(BlockingIOError), locked(watch, wait=wait, waiting_for=other):
            _judge(app)
    # Another process may have done the work.
    last = app.state()["history"][-1] if build else {}
    if build and last.get("broken") == build and last["reason"] != Switch.REPAIR.value:
        raise _gone_back(app, build, last["cause"])
    if build == app.active and (noted := failures.of_step(app, failures.AFTER_SWITCH)):
        raise Failure(noted.message)


def catch_up(home: Home) -> bool:
    """Judge the updates that were killed while they watched. False if any failed."""
    marks = sorted(home.apps.glob(f"*/{UNPROVEN}"))
    is_well = True
    for mark in marks if marks and ownership.is_own(home) else ():
        try:
            settle(App(home, mark.parent.name), wait=False)
        except (Failure, OSError) as error:
            notice(f"error: {full_disk.as_failure(error)}")
            is_well = False
    return is_well


def run_once(app: App) -> Result:
    with contextlib.suppress(Failure):  # bad settings are a finding of their own
        if (own := of_app(load_settings(app.home), app.name)).health:
            active = app.active or ""
            return _probe(Change(app, active, active), own, own.health_timeout)
    return Result("")


def _judge(app: App) -> None:
    new, old = app.active or "", app.way_back
    settings = load_settings(app.home)
    own, failure = of_app(settings, app.name), _after_switch(app)
    if not old:  # the mark is left over, unless its switch is yet to come
        with contextlib.suppress(BlockingIOError), app.lock(wait=False):
            if app.active == new:
                delete(app.path / UNPROVEN)
    elif (result := _watch(Change(app, old, new), own)).problem:
        with app.lock():
            # A rollback is never reversed, and the way back may have been repaired meanwhile.
            if old := app.way_back if app.active == new else None:
                switch.back_from_unhealthy(app, old, f"the health command {result.problem}")
        if old:
            if failure:
                notice(f"error: {failure.what}")
            raise _after_going_back(Change(app, new, old), own, result)
    else:
        with app.lock():
            if app.active == new:
                delete(app.path / UNPROVEN)
                notice(f"{app.name} {version_of(new)} stays active")
                if pruned := prune.prune(app, settings.updates.keep).removed:
                    notice(f"Pruned {', '.join(pruned)}")
    if failure:
        raise failure


def _watch(change: Change, own: AppSettings) -> Result:
    """It ends early if another command makes another build active."""
    if not own.health:  # any longer
        return Result("")
    name = f"{change.app.name} {version_of(change.new)}"
    notice(f"Waiting up to {own.health_timeout:g} s for {name} to be healthy")
    if (result := _until_it_passes(change, own)).problem:
        return result
    notice(f"It is healthy. Watching it for {own.health_watch:g} s")
    return _while_it_passes(change, own)


def _after_going_back(change: Change, own: AppSettings, result: Result) -> Failure:
    """It returns once the service is up again, or has had its time."""
    app, old = change.app, version_of(change.new)
    failure = _gone_back(app, change.old, f"the health command {result.problem}")
    notice(f"Going back to {app.name} {old}")
    remarks = quoted(result.output)
    if second := _after_switch(app):
        remarks.append(f"after going back, {second}")
    if (again := _until_it_passes(change, own)).problem:
        remarks.append(f"{old} fails too, so the cause may lie elsewhere: it {again.problem}")
    failure.advice = (*remarks, *failure.advice)
    return failure


def _gone_back(app: App, broken: str, cause: str) -> Failure:
    return Failure(
        f"{app.name} {version_of(broken)} did not stay, and "
        f"{version_of(app.active or '')} is active again",
        f"to try it again:  {advice.command('update', app.name)} --retry",
        kind=Kind.UNHEALTHY,
        cause=cause,
    )


def _after_switch(app: App) -> Failure | None:
    """Its failure proves nothing about the build, so the watch goes on."""
    try:
        hooks.after_switch(app)
    except Failure as failure:
        return failure
    return None


def _until_it_passes(change: Change, own: AppSettings) -> Result:
    deadline = time.monotonic() + own.health_timeout
    while (result := _probe(change, own, deadline - time.monotonic())).problem:
        if time.monotonic() >= deadline or change.app.active != change.new:
            late = f"did not succeed within {own.health_timeout:g} s, and last {result.problem}"
            return result._replace(problem=late)
        time.sleep(max(0, min(PAUSE_SECONDS / 4, deadline - time.monotonic())))
    return result


def _while_it_passes(change: Change, own: AppSettings) -> Result:
    began = time.monotonic()
    while (left := began + own.health_watch - time.monotonic()) > 0:
        time.sleep(min(PAUSE_SECONDS, left))
        if change.app.active != change.new:
            break
        if (result := _probe(change, own, own.health_timeout)).problem:
            lasted = f"succeeded for {time.monotonic() - began:.0f} s, and then {result.problem}"
            return result._replace(problem=lasted)
    return Result("")


def _probe(change: Change, own: AppSettings, seconds: float) -> Result:
    assert own.health
    return hooks.run(change, own.health, max(seconds, min(own.health_timeout, 5)))
