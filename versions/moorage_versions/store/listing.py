"""Every installed build, and why it is still here."""

from typing import NamedTuple

from moorage_versions.base.messages import Failure
from moorage_versions.base.names import version_of
from moorage_versions.store import choice, history, news, pins, processes, prune, recent_pins
from moorage_versions.store.apps import App, plugins_of


class Row(NamedTuple):
    app: str
    version: str
    build: str
    path: str
    python: str
    active: bool
    held: bool
    pids: list[int]
    pins: list[str]
    here: str | None  # why this one would start in the working folder
    why: list[str]
    yanked: str | None
    plugins: list[str]


def rows(app: App, keep: int) -> list[Row]:
    """Newest first."""
    manifests, active, entries = app.builds(), app.active, app.state()["history"]
    pinned = pins.by_build(pins.read(app, manifests))
    running = processes.running(app.versions, manifests, also_unleased=True)
    recent = prune.kept_for_rollback(entries, set(manifests) - {active}, keep)
    manager, lately = prune.kept_to_manage(app), recent_pins.kept(app)
    here, here_why = applies_here(app)
    way_back = app.way_back
    found = []
    for build in reversed(manifests):
        path, owners = app.versions / build, pinned.get(build, [])
        held = build == active and history.is_held(entries)
        why = ["active, held until the next update" if held else "active"] * (build == active)
        if build in running:
            why.append(f"running: {processes.describe(running[build])}")
        why += [f"pinned by {p.label}" + (f", which {p.trouble}" * bool(p.trouble)) for p in owners]
        if build in lately and not owners:
            why.append(f"used under {lately[build]} in the last {recent_pins.DAYS} days")
        why += ["recently active, kept for a rollback"] * (build in recent)
        why += ["the way back, until the active one has proved healthy"] * (build == way_back)
        why += ["it manages the versions, which the active one cannot"] * (build == manager)
        found.append(
            Row(
                app.name,
                version_of(build),
                build,
                str(path),
                manifests[build].get("python", ""),
                build == active,
                held,
                [holder.pid for holder in running.get(build, [])],
                [pin.owner for pin in owners],
                here_why if build == here else None,
                why or ["not needed: the next prune removes it"],
                news.why_yanked(app, version_of(build)),
                plugins_of(manifests[build]),
            )
        )
    return found


def applies_here(app: App, folder: str = "") -> tuple[str | None, str]:
    """The build that would start here, or in `folder`, and why. Or None, and why not."""
    try:
        chosen = choice.choose(app, folder=folder)
    except Failure as failure:
        return None, str(failure)
    return chosen.build, chosen.why
