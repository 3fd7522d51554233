"""Judge a launch that failed. If its build is broken, the last build that works becomes active."""

import contextlib
import os
from typing import Any

from moorage_launcher import ACTIVE
from moorage_launcher import system as launcher
from moorage_launcher.asking import installers
from moorage_versions.base.messages import Failure, Kind, inert
from moorage_versions.base.names import version_of
from moorage_versions.build import faults
from moorage_versions.install import stubs
from moorage_versions.store import failures, handing_on, history, kept
from moorage_versions.store.apps import App, commands_of


def judge(app: App, report: dict[str, Any]) -> dict[str, Any]:
    """The `cause` if the build is broken, and a `build` to start. A pin gets no substitute."""
    broken, command = report["build"], report["command"]
    inside = f"{app.versions / broken}{os.sep}"
    files = [file.removeprefix(inside) for file in report["files"] if file.startswith(inside)]
    suspects = faults.Suspects(files, report["modules"])
    cause = faults.of_a_failed_launch(app, broken, command, suspects, load=report["is_unloadable"])
    if not cause:
        return {}
    for build in _candidates(app, broken, command) if report["reason"] == ACTIVE else ():
        with (
            contextlib.suppress(OSError),
            open(launcher.take_lease(str(app.versions / build)), "rb"),
        ):
            if not faults.of_a_candidate(app, build, command, suspects):
                with contextlib.suppress(OSError, Failure):  # it starts even if this fails
                    _go_back(app, broken, build, cause)
                return {"cause": inert(cause), "build": build, "is_active": build == app.active}
    return {"cause": inert(cause)}


def _candidates(app: App, broken: str, command: str) -> list[str]:
    """Another launch may have gone back already. After that, only what was once active."""
    manifests, entries = app.builds(), app.state_if_readable()["history"]
    order = [*history.rollback_order(entries), *history.recently_active(entries)]
    wanted = dict.fromkeys([app.active or "", *(order or list(manifests)[::-1])])
    return [b for b in wanted if b != broken and command in commands_of(manifests.get(b, {}))]


def _go_back(app: App, broken: str, build: str, cause: str) -> None:
    # A launch never waits for an update, which is about to repoint the link anyway.
    with app.lock(wait=False):
        if app.active != broken:
            return
        if wheels := app.active_manifest.get("wheels"):
            app.reject(wheels, cause)
        failures.note(app, failures.LAUNCH, Failure(cause, kind=Kind.BROKEN), version_of(broken))
        with (
            kept.told_at_the_next_start(app),
            handing_on.between(app, broken, build, is_broken=True),
        ):
            app.switch(app.state(), build, "fallback", broken=broken, cause=cause)
        stubs.renew(app)
    for installer in installers(str(app.path))[:1]:
        words = ["--ask", str(app.path), "run", "update", "--after-switch", app.name]
        launcher.detach([*installer, *words], str(app.path / "update.log"))
