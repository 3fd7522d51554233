"""A core that came with an app is updated with the apps, and leaves with the last of them."""

import contextlib
import time
from collections.abc import Callable

from moorage_versions.base import system
from moorage_versions.base.files import remove
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import Failure, Kind, notice
from moorage_versions.base.names import CORE, MOORAGE
from moorage_versions.base.settings import of_app, sound_settings
from moorage_versions.install import decisions, health, summary, uninstall, update
from moorage_versions.install.decisions import Goal, Outcome, Switch
from moorage_versions.sources.pylock import Offer
from moorage_versions.store import cache, carried, prune, signed_pythons
from moorage_versions.store.apps import App

# All that the installer itself puts into a home. `kept/` and the settings are the user's.
_OURS = (
    f"apps cache trust pythons {signed_pythons.FOLDER} launcher.py launcher_r[0-9]* __pycache__ "
    "repair.* installer rollout-id shared-names.json format"
)
LEAVING_SECONDS = 10


def with_its_update(app: App, run: Callable[[], Outcome]) -> Outcome:
    """Also if the app's update fails, since a newer core may be the cure."""
    try:
        outcome = run()
    except Failure as failure:
        if failure.kind not in (Kind.NETWORK, Kind.DISK, Kind.WITHDRAWN):
            follow(app)
        raise
    follow(app, outcome.offer)
    return outcome


def follow(app: App, offer: Offer | None = None) -> None:
    """`offer` tells without another request whether there is a newer core. It never fails."""
    core = App(app.home, MOORAGE)
    if app not in carried.carriers(app.home):
        return
    if of_app(sound_settings(app.home), MOORAGE).updates not in (None, "auto"):
        return
    try:
        if not offer or _has_a_newer_one(core, offer):
            outcome = update.update(core, Goal(), Switch.AUTOMATIC)
            if outcome.what == decisions.SWITCHED:
                notice(summary.headline(outcome))
                health.settle(core, outcome.build)
        let_go_of_pythons(app.home)
    except Failure as failure:
        if offer:
            notice(f"warning: Moorage, which updates {app.name}, stays as it is: {failure.what}")


def _has_a_newer_one(core: App, offer: Offer) -> bool:
    if not (offer.signed and (theirs := offer.signed.carried) and theirs.package == CORE):
        return False
    rank = decisions.rank_of_a_core(
        theirs.version, theirs.serial, offer.source, state := core.state()
    )
    return rank > decisions.rank_of_the_active_core(core.active, state)


def let_go_of_pythons(home: Home) -> None:
    """An earlier core is kept for a rollback only while its Python is there for another build."""
    if not carried.is_a_carried_core(home):
        return
    core = App(home, MOORAGE)
    pythons = {
        b.parent: signed_pythons.of_build(b.parent) for b in home.apps.glob("*/versions/*/manifest")
    }
    earlier = [b for b in pythons if b.parent == core.versions and b.name != core.active]
    needed = {None, *(python for build, python in pythons.items() if build not in earlier)}
    if alone := [build.name for build in earlier if pythons[build] not in needed]:
        with core.lock():
            prune.remove_unless_running(core, [build for build in alone if build != core.active])
            prune.sweep(core)
        cache.trim(home)


def leave(core: App) -> None:
    """This may delete the code and the Python that are running, so nothing is imported after it."""
    home, deadline = core.home, time.monotonic() + LEAVING_SECONDS
    while core.is_managed:
        try:
            uninstall.uninstall(core, unasked=True)
        except uninstall.Running:  # the app's own launch may have set off a check
            if time.monotonic() > deadline:
                raise
            time.sleep(0.2)
    with contextlib.suppress(OSError):
        with locked(home.root / "locks" / ".cache", wait=False):
            if any(app.is_managed or app.builds() for app in App.all(home)):
                return
            for path in [path for name in _OURS.split() for path in home.root.glob(name)]:
                system.remove_though_in_use(path, up_to=home.root)
        remove(home.root / "locks")
        home.root.rmdir()
