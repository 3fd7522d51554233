"""The plain words that end an install or an update."""

import textwrap
from collections.abc import Callable

from packaging.version import Version

from moorage_launcher.builds import version_of
from moorage_versions.base.home import own_build
from moorage_versions.base.messages import notice, result
from moorage_versions.install import update
from moorage_versions.install.update import Outcome
from moorage_versions.sources.pylock import Lock, identity
from moorage_versions.store import leases as lease
from moorage_versions.store import news as schedule
from moorage_versions.store import stubs
from moorage_versions.store.apps import App, commands_of


def tell(outcome: Outcome, say: Callable[[str], None] = result) -> None:
    what, app, before, offer, pruned = outcome
    say(headline(outcome))
    if what in (update.SWITCHED, update.AVAILABLE) and offer.notes:
        say(textwrap.indent(offer.notes.strip(), "  "))
    for remark in offer.remarks:
        say(remark)
    if what == update.SWITCHED and app.active:
        if not before:
            commands = commands_of(app.builds()[app.active])
            folder = stubs.bin_folder(app, app.state())
            say(f"Commands in {folder}: {', '.join(commands)}")
            for trouble in stubs.path_troubles(folder, commands):
                notice(f"warning: {trouble}")
        for line in _still_running(app, app.active):
            say(line)
    if pruned:
        say(f"Pruned {', '.join(pruned)}")
    for version in offer.yanked:
        if version in map(version_of, app.builds()):
            notice(schedule.yank_warning(app, version))


def headline(outcome: Outcome) -> str:
    what, app, before, offer, _ = outcome
    name, new = app.name, offer.lock.version
    if not before:
        return f"Installed {name} {new}"
    old = version_of(before)
    if what in (update.SWITCHED, update.AVAILABLE):
        change = (
            f"{old} -> {new}" if old != new else f"{new} ({_differences(app, before, offer.lock)})"
        )
        verb = "Downgraded" if Version(new) < Version(old) else "Updated"
        return f"{verb if what == update.SWITCHED else 'An update is available:'} {name} {change}"
    return {
        update.CURRENT: f"{name} {old} is up to date",
        update.ADDED: f"Added {name} {new}; {old} stays active. "
        f"To switch:  moorage use {new} --app {name}",
        update.BEHIND: f"{name} {old} is ahead of its source, which has {new}, and stays. "
        f"To go down:  moorage update {name} --to {new}",
        update.HELD: f"{name} {old} is held until the next manual update",
        update.REJECTED: f"{name} {new} could not start before, and is not tried again by itself",
    }[what]


def _differences(app: App, before: str, lock: Lock) -> str:
    try:
        known = set(map(identity, Lock.read(app.versions / before / "pylock.toml").packages))
    except (OSError, ValueError, KeyError):
        return "a new build"
    changed = [package["name"] for package in lock.packages if identity(package) not in known]
    return f"a new build with changes in {', '.join(changed)}" if changed else "a new build"


def _still_running(app: App, active: str) -> list[str]:
    # Asking the locks first spares a look at every process in the usual case.
    paths = [app.versions / build for build in app.builds() if build != active]
    held = [path.name for path in paths if lease.is_held(path)]
    return [
        f"Still running on {version_of(build)}: {lease.describe(holders)}"
        for build, holders in (lease.holders(app.versions, held) if held else {}).items()
        if holders or app.versions / build != own_build()
    ]
