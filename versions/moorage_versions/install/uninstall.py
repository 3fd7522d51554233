"""Remove an app's versions and commands. Sessions and settings are never touched."""

import contextlib
from pathlib import Path

from moorage_versions.base.files import flush, remove
from moorage_versions.base.home import own_build
from moorage_versions.base.messages import Failure
from moorage_versions.install import launcher_copy
from moorage_versions.store import cache, prune, stubs
from moorage_versions.store import leases as lease
from moorage_versions.store.apps import App


def uninstall(app: App) -> None:
    with app.lock(), contextlib.ExitStack() as leases:
        builds = list(app.builds())
        holders = lease.holders(app.versions, builds)
        if (own := own_build()) and own.parent == app.versions:
            lease.let_go(own)
        busy = [
            f"{build}: {lease.describe(holders[build])}"
            for build in builds
            if not leases.enter_context(lease.exclusive(app.versions / build)) or holders[build]
        ]
        if busy:
            raise Failure(f"{app.name} is running", *busy, "let that end, then try again")
        # Commands first and the state last, so that a second run finds whatever is left.
        with launcher_copy.lock(app.home):
            state = app.state()
            for command in state.get("commands", []):
                if stubs.owner(app.home, Path(state["bin"], command)) == app.name:
                    Path(state["bin"], command).unlink()
        (app.path / "current").unlink(missing_ok=True)
        if app.path.exists():
            flush(app.path)
        for build in builds:
            prune.uncommit(app.versions / build)
        remove(app.versions)
        remove(app.path)
    cache.trim(app.home)
