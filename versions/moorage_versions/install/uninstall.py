"""Remove an app's versions and commands. Its data and the settings are never touched."""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_versions.base import advice, locks, system
from moorage_versions.base.files import delete, flush
from moorage_versions.base.messages import Failure, confirm
from moorage_versions.install import launcher_copy, share_links, stubs
from moorage_versions.store import cache, kept, leases, processes, prune
from moorage_versions.store.apps import App


class Running(Failure):
    pass


def uninstall(app: App, *, unasked: bool = False, also_in: Collection[Path] = ()) -> None:
    """Files of the user's are kept, unless one of the environments `also_in` has them too."""
    with app.lock(), contextlib.ExitStack() as held:
        builds = list(app.builds())
        _require_idle(app, builds, held, unasked)
        # Commands first and the state last, so that a second run finds whatever is left.
        with launcher_copy.lock(app.home):
            state = app.state()
            stubs.withdraw(
                app, [system.command_file(Path(state["bin"]), n) for n in stubs.noted_names(state)]
            )
            delete(app.path / "current")  # so that no name is passed to it now
            if "bin" in state:
                share_links.sync(app, Path(state["bin"]))
        if app.path.exists():
            flush(app.path)
        for build in builds:
            delete(app.versions / build / "manifest")
            prune.uncommit(app.versions / build)
        held.close()
        cache.trim(app.home)  # first, since that needs uv, and this app may be Moorage
        for folder in (app.versions / name for name in prune.leftovers(app)):
            prune.discard(app, folder, also_in=also_in)
        kept.move(app, app.versions, prune.strays(app))
        system.remove_though_in_use(app.versions, up_to=app.path)
        system.remove_though_in_use(app.path)
    cache.trim(app.home)


def others(app: App) -> list[str]:
    return [other.name for other in App.all(app.home) if other != app and other.is_managed]


def _require_idle(app: App, builds: list[str], held: contextlib.ExitStack, unasked: bool) -> None:
    """Nothing can start until `held` ends."""
    for lease in launcher.open_leases(str(app.path)):  # so that the locks tell of the others alone
        os.close(lease)  # and not unlock, since another process may share the descriptor
    running = processes.running(app.versions, builds, also_unleased=True)
    no_locks = locks.are_refused(app.home.root / "format")
    for build in [] if no_locks else builds:
        if held.enter_context(leases.exclusive(app.versions / build)) != leases.FREE:
            running.setdefault(build, [])
    if advice.has_own_commands(app.name):  # the program that has asked for this only waits for us
        for build in [b for b in running if running[b]]:
            callers = system.callers_pids()
            running[build] = [holder for holder in running[build] if holder.pid not in callers]
            if not running[build]:
                del running[build]
    if busy := [f"{build}: {processes.describe(running[build])}" for build in running]:
        raise Running(f"{app.name} is running", *busy, "let that end, then try again")
    doubt = f"locks do not work in {app.home.root}, so {app.name} may be running on another machine"
    if no_locks and not (unasked or confirm(f"The {doubt}. Uninstall it all the same?")):
        raise Failure(doubt, f"if it is not:  {advice.command('uninstall', app.name)} --yes")
