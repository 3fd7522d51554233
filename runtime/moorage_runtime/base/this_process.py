"""How this process of Moorage was launched, and how it launches another."""

import os
import sys
from typing import Any

from moorage_launcher import ARGUMENT, RESUMED, handover
from moorage_launcher import system as launcher
from moorage_runtime.base import system
from moorage_versions.base.home import Home
from moorage_versions.base.names import MOORAGE


def launcher_command(home: Home, *arguments: str) -> list[str]:
    """The command line of a new start, which the launcher gives its version."""
    if not launcher.active_build(app := str(home.apps / MOORAGE)):
        return [sys.executable, "-I", "-m", "moorage_runtime", *arguments]
    return handover.new_start(app, MOORAGE, list(arguments))


def home_variable(home: Home) -> dict[str, str]:
    """For another start, which may be in another folder while MOORAGE_HOME is relative."""
    return {"MOORAGE_HOME": str(home.root)} if os.environ.get("MOORAGE_HOME") else {}


def restart(home: Home, arguments: list[str]) -> None:
    """As `moorage.restart` does for any app."""
    handover.replace_process(str(home.apps / MOORAGE), launcher_command(home, *arguments))


def resume_on(home: Home, build: str, arguments: list[str]) -> None:
    """As `moorage.resume` does for any app."""
    handover.become(str(home.apps / MOORAGE), build, RESUMED, MOORAGE, arguments)


def was_launched() -> bool:
    return bool(_launch())


def has_explicit_version() -> bool:
    """Whether `+VERSION` chose this process's version. `+current` leaves a session its pin."""
    return _launch().get("reason") == ARGUMENT


def lease_descriptors() -> tuple[int, ...]:
    """Descriptors to pass to a detached child, so that the version is held without a gap."""
    return (_launch()["lease"],) if _launch() and system.CAN_PASS_DESCRIPTORS else ()


def installed(home: Home, version: str) -> str | None:
    from moorage_versions.store.apps import App

    return App(home, MOORAGE).find(version)


def _launch() -> dict[str, Any]:
    return getattr(sys, "_moorage_launch", {})
