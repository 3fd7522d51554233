"""The plain words that end an install or an update."""

import json
import textwrap
from collections.abc import Callable
from pathlib import Path

from packaging.version import Version

from moorage_versions.base import advice, ownership, system
from moorage_versions.base.messages import notice, notice_once, result
from moorage_versions.base.names import version_of
from moorage_versions.install import decisions, search_path, stubs
from moorage_versions.install.decisions import Outcome
from moorage_versions.sources import plugins
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import news, processes
from moorage_versions.store.apps import App, commands_of, plugins_of

_WITH_NEW_WHEELS = decisions.SWITCHED, decisions.ADDED, decisions.AVAILABLE


def show(outcome: Outcome, say: Callable[[str], None] = result) -> None:
    what, app, before, offer, pruned, *_ = outcome
    say(headline(outcome))
    if what in (decisions.SWITCHED, decisions.AVAILABLE) and offer.notes:
        say(textwrap.indent(offer.notes.strip(), "  "))
    for line in _changes(outcome) if what in _WITH_NEW_WHEELS else ():
        say(line)
    if (
        what in _WITH_NEW_WHEELS
        and offer.source.kind
        and (change := _plugin_change(app, before, offer.wheels))
    ):
        say(change)
    for line in offer.places if what in _WITH_NEW_WHEELS else ():
        notice(line)
    for remark in filter(None, [offer.held_back, *offer.remarks]):
        say(remark)
    if what == decisions.SWITCHED and app.active:
        manifests = app.builds()
        commands = commands_of(manifests[app.active])
        if not before or commands.keys() - commands_of(manifests.get(before, {})).keys():
            folder = stubs.bin_folder(app, app.state())
            say(f"Commands in {folder}: {', '.join(commands)}")
            search_path.warn_about_path(folder, commands)
        if manifests.get(before or "", {}).get("base") != (base := manifests[app.active]["base"]):
            _warn_if_closed(app, Path(json.loads(base)))
        for line in _still_running(app, app.active):
            say(line)
    if pruned:
        say(f"Pruned {', '.join(pruned)}")
    installed = set(map(version_of, app.builds())) if offer.yanked else set()
    for version in offer.yanked:
        if version in installed:
            notice(news.yank_warning(app, version))


def headline(outcome: Outcome) -> str:
    what, app, before, offer, _, build, _ = outcome
    name, new = app.name, offer.wheels.version
    if not before:
        return f"Installed {name} {new}"
    old = version_of(before)
    if what in (decisions.SWITCHED, decisions.AVAILABLE):
        change = f"{old} -> {new}" if old != new else f"{new} ({_differences(outcome)})"
        verb = "Downgraded" if Version(new) < Version(old) else "Updated"
        return (
            f"{verb if what == decisions.SWITCHED else 'An update is available:'} {name} {change}"
        )
    return {
        decisions.CURRENT: f"{name} {old} " + ("stays" if offer.held_back else "is up to date"),
        decisions.ADDED: f"Added {name} {new}; {old} stays active. "
        f"To switch:  {advice.use(name, new if app.find(new) == build else build)}",
        decisions.BEHIND: f"{name} {old} is ahead of its source, which has {new}, and stays. "
        f"To go down:  {advice.command('update', name)} --to {new}",
        decisions.CHANGED: f"An update of {name} {old} may be available, since {offer.notes}",
        decisions.HELD: f"{name} {old} is held, and stays. "
        f"To end the hold:  {advice.command('update', name)}",
        decisions.REJECTED: f"{name} {new} could not start before, "
        "and is not tried again by itself",
        decisions.UNHEALTHY: f"{name} {new} failed its health check before, so {old} stays. "
        f"To try it again:  {advice.command('update', name)} --retry",
    }[what]


def _plugin_change(app: App, before: str | None, wheels: WheelList) -> str:
    now = plugins.described(wheels.plugins)
    if now or plugins_of(app.builds().get(before or "", {})):
        return f"Plugins: {', '.join(now) or 'none'}"
    return ""


def _differences(outcome: Outcome) -> str:
    changed = [change.name for change in outcome.changes if change.new]
    named = ", ".join(changed) if len(changed) <= 4 else f"{len(changed)} packages"
    return f"a new build with changes in {named}" if changed else "a new build"


def _changes(outcome: Outcome) -> list[str]:
    """The headline has said how the app itself changed."""
    rows = [
        (f"{name} {_step(old, new)}", link or "")
        for name, old, new, link in outcome.changes
        if link or name != outcome.offer.wheels.app
    ]
    width = max((len(text) for text, link in rows if link), default=0)
    return [f"  {text:{width}}  {link}".rstrip() for text, link in rows]


def _step(old: str | None, new: str | None) -> str:
    if old and new:
        return f"{old} -> {new}" if old != new else f"{new}, from another file"
    return f"{new} added" if new else f"{old} removed"


def _warn_if_closed(app: App, python: Path) -> None:
    """Commands outside the user's own folder may be meant for others too."""
    folder = stubs.bin_folder(app, app.state()).resolve()
    is_meant = ownership.USERS_UMASK & 0o011 == 0o011 or not system.closed_to_others(folder)
    if not is_meant or folder.is_relative_to(Path.home().resolve()):
        return
    places = folder, app.home.root, python.resolve()
    if closed := [*dict.fromkeys(f for place in places for f in system.closed_to_others(place))]:
        mend = f"if they should:  {system.join(['chmod', 'go+rx', *map(str, closed)])}"
        if any(Path.home().resolve().is_relative_to(each) for each in closed):
            mend = "if they should, keep the home and the app's Python outside your own folder"
        notice_once(f"note: no other user can run this, since {closed[0]} is closed\n  {mend}")


def _still_running(app: App, active: str) -> list[str]:
    running = processes.running(app.versions, [b for b in app.builds() if b != active])
    # An app that calls `manage` only waits for us.
    callers = system.callers_pids() if advice.has_own_commands(app.name) else set()
    return [
        f"Still running on {version_of(build)}: {processes.describe(others)}"
        for build, holders in running.items()
        if (others := [holder for holder in holders if holder.pid not in callers]) or not holders
    ]
