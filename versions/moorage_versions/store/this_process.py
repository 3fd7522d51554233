"""How this process of Moorage was launched, and how it launches another."""

import sys
from typing import Any

from moorage_launcher.launch import ARGUMENT, active_build
from moorage_versions.base.home import MOORAGE, Home, own_build


def launcher_command(home: Home, version: str | None = None) -> list[str]:
    """Arguments that start Moorage through the launcher, on `version` or on its own choice."""
    app = home.apps / MOORAGE
    active = active_build(str(app))
    if active is None or not home.launcher.exists():
        return [sys.executable, "-I", "-m", "moorage_runtime"]
    # The launcher moves on to the right interpreter. Ours is the one that cannot be pruned.
    python = sys.executable if own_build() else str(app / "versions" / active / "bin" / "python")
    command = [python, "-I", str(home.launcher), MOORAGE, MOORAGE]
    return [*command, f"+{version}"] if version else command


def was_launched() -> bool:
    return bool(_launch())


def has_explicit_version() -> bool:
    """Whether `+VERSION` chose this process's version. `+current` leaves a session its pin."""
    return _launch().get("reason") == ARGUMENT


def lease_descriptors() -> tuple[int, ...]:
    """Descriptors to pass to a detached child, so that the version is held without a gap."""
    return (_launch()["lease"],) if _launch() else ()


def installed(home: Home, version: str) -> str | None:
    from moorage_versions.store.apps import App

    return App(home, MOORAGE).find(version)


def _launch() -> dict[str, Any]:
    return getattr(sys, "_moorage_launch", {})
