"""Every installed build, and why it is still here."""

import os
from typing import NamedTuple

from moorage_launcher import choose, history, lock_file
from moorage_launcher.builds import version_of
from moorage_launcher.launch import FOLDER, Refusal
from moorage_versions.base.home import own_build
from moorage_versions.store import leases, news, pins, processes, prune
from moorage_versions.store.apps import App, plugins_of

IS_ACTIVE = "it is the active version"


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
    holders = processes.holders_to_show(app.versions, manifests)
    recent = prune.kept_for_rollback(entries, set(manifests) - {active}, keep)
    here, here_why = applies_here(app)
    found = []
    for build in reversed(manifests):
        path, owners = app.versions / build, pinned.get(build, [])
        held = build == active and history.is_held(entries)
        why = ["active, held until the next update" if held else "active"] * (build == active)
        # Our own lease would hide the others'.
        if holders[build] or (path != own_build() and leases.is_held(path)):
            why.append(f"running: {processes.describe(holders[build])}")
        why += [f"pinned by {p.label}" + (f", which {p.trouble}" * bool(p.trouble)) for p in owners]
        why += ["recently active, kept for a rollback"] * (build in recent)
        yanked = news.yank_warning(app, version_of(build)).partition(" was ")[2]
        found.append(
            Row(
                app.name,
                version_of(build),
                build,
                str(path),
                manifests[build].get("python", ""),
                build == active,
                held,
                [holder.pid for holder in holders[build]],
                [pin.owner for pin in owners],
                here_why if build == here else None,
                why or ["not needed: the next prune removes it"],
                yanked or None,
                plugins_of(manifests[build]),
            )
        )
    return found


def applies_here(app: App, folder: str = "") -> tuple[str | None, str]:
    """The build that would start here, or in `folder`, and why. Or None, and why not."""
    try:
        if request := choose.request_here(app.name, folder):
            why = f"{request.origin} asks for {request.wanted}"
            lock = lock_file.beside(request.origin, app.name)
            if request.reason == FOLDER and os.path.exists(lock):
                why += f", and {os.path.basename(lock)} locks this build"
            return choose.resolve(str(app.path), request), why
    except Refusal as refusal:
        return None, str(refusal)
    return app.active, IS_ACTIVE
