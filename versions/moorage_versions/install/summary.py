"""The plain words that end an install or an update."""

import textwrap
from collections.abc import Callable

from packaging.version import Version

from moorage_versions.base import advice, system
from moorage_versions.base.messages import notice, result
from moorage_versions.base.names import version_of
from moorage_versions.install import decisions, search_path, stubs
from moorage_versions.install.decisions import Outcome
from moorage_versions.sources import plugins
from moorage_versions.sources.pylock import WheelList, identity
from moorage_versions.store import news, processes
from moorage_versions.store.apps import App, commands_of, plugins_of

_WITH_NEW_WHEELS = decisions.SWITCHED, decisions.ADDED, decisions.AVAILABLE


def show(outcome: Outcome, say: Callable[[str], None] = result) -> None:
    what, app, before, offer, pruned, _ = outcome
    say(headline(outcome))
    if what in (decisions.SWITCHED, decisions.AVAILABLE) and offer.notes:
        say(textwrap.indent(offer.notes.strip(), "  "))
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
        for line in _still_running(app, app.active):
            say(line)
    if pruned:
        say(f"Pruned {', '.join(pruned)}")
    installed = set(map(version_of, app.builds())) if offer.yanked else set()
    for version in offer.yanked:
        if version in installed:
            notice(news.yank_warning(app, version))


def headline(outcome: Outcome) -> str:
    what, app, before, offer, _, build = outcome
    name, new = app.name, offer.wheels.version
    if not before:
        return f"Installed {name} {new}"
    old = version_of(before)
    if what in (decisions.SWITCHED, decisions.AVAILABLE):
        change = (
            f"{old} -> {new}"
            if old != new
            else f"{new} ({_differences(app, before, offer.wheels)})"
        )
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
    }[what]


def _plugin_change(app: App, before: str | None, wheels: WheelList) -> str:
    now = plugins.described(wheels.plugins)
    if now or plugins_of(app.builds().get(before or "", {})):
        return f"Plugins: {', '.join(now) or 'none'}"
    return ""


def _differences(app: App, before: str, wheels: WheelList) -> str:
    old = WheelList.of_build(app.versions / before) or wheels
    known = set(map(identity, old.packages))
    changed = [package["name"] for package in wheels.packages if identity(package) not in known]
    changed += ["Python"] if old.python != wheels.python else []
    return f"a new build with changes in {', '.join(changed)}" if changed else "a new build"


def _still_running(app: App, active: str) -> list[str]:
    running = processes.running(app.versions, [b for b in app.builds() if b != active])
    # An app that calls `manage` only waits for us.
    callers = system.callers_pids() if advice.has_own_commands(app.name) else set()
    return [
        f"Still running on {version_of(build)}: {processes.describe(others)}"
        for build, holders in running.items()
        if (others := [holder for holder in holders if holder.pid not in callers]) or not holders
    ]
