"""The plain words that end an install or an update."""

from collections.abc import Callable

from packaging.version import Version

from moorage_launcher.builds import version_of
from moorage_versions import lease, stubs
from moorage_versions.home import own_build
from moorage_versions.locks import Lock, identity
from moorage_versions.messages import notice, result
from moorage_versions.store import App, commands_of
from moorage_versions.update import Outcome


def tell(outcome: Outcome, say: Callable[[str], None] = result) -> None:
    app, before, after, offer, pruned = outcome
    say(_headline(outcome))
    for remark in offer.remarks:
        say(remark)
    if after and after != before and after == app.active:
        if not before:
            commands = commands_of(app.builds()[after])
            folder = stubs.bin_folder(app, app.state())
            say(f"Commands in {folder}: {', '.join(commands)}")
            for trouble in stubs.path_troubles(folder, commands):
                notice(f"warning: {trouble}")
        for line in _still_running(app, after):
            say(line)
    if pruned:
        say(f"Pruned {', '.join(pruned)}")


def _headline(outcome: Outcome) -> str:
    app, before, after, offer, _ = outcome
    new = offer.lock.version
    if not before:
        return f"Installed {app.name} {new}"
    old = version_of(before)
    if after == before:
        return f"{app.name} {old} is up to date"
    if after is None and Version(new) < Version(old):
        return (
            f"{app.name} {old} is ahead of its source, which has {new}, and stays. "
            f"To go down:  moorage update {app.name} --to {new}"
        )
    if after and after != app.active:
        return (
            f"Added {app.name} {new}; {old} stays active. "
            f"To switch:  moorage use {new} --app {app.name}"
        )
    change = f"{old} -> {new}" if old != new else f"{new} ({_differences(app, before, offer.lock)})"
    if after is None:
        return f"An update is available: {app.name} {change}"
    return f"{'Downgraded' if Version(new) < Version(old) else 'Updated'} {app.name} {change}"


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
