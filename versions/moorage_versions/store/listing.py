"""Every installed build, and why it is still here."""

from typing import NamedTuple

from moorage_launcher import choose, history
from moorage_launcher.builds import version_of
from moorage_launcher.launch import Refusal
from moorage_versions.base.home import own_build
from moorage_versions.store import leases as lease
from moorage_versions.store import news as schedule
from moorage_versions.store import pins, prune
from moorage_versions.store.apps import App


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


def rows(app: App, keep: int) -> list[Row]:
    """Newest first."""
    manifests, active, entries = app.builds(), app.active, app.state()["history"]
    pinned = pins.by_build(pins.read(app, manifests))
    holders = lease.holders(app.versions, manifests)
    recent = prune.recent(entries, set(manifests) - {active}, keep)
    here, here_why = applies_here(app)
    found = []
    for build in reversed(manifests):
        path, owners = app.versions / build, pinned.get(build, [])
        held = build == active and history.is_held(entries)
        why = ["active, held until the next update" if held else "active"] * (build == active)
        # Our own lease would hide the others'.
        if holders[build] or (path != own_build() and lease.is_held(path)):
            why.append(f"running: {lease.describe(holders[build])}")
        why += [f"pinned by {p.label}" + (f", which {p.trouble}" * bool(p.trouble)) for p in owners]
        why += ["recently active, kept for a rollback"] * (build in recent)
        yanked = schedule.yank_warning(app, version_of(build)).partition(" was ")[2]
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
            )
        )
    return found


def applies_here(app: App) -> tuple[str | None, str]:
    """The build that would start in the working folder and why, or None and why not."""
    try:
        if wish := choose.wish_here(app.name):
            return choose.resolve(str(app.path), wish), f"{wish.origin} asks for {wish.wanted}"
    except Refusal as refusal:
        return None, str(refusal)
    return app.active, "it is the active version"
