"""Run the user's `apps.NAME.after_switch` once the app's link has moved. It can undo nothing."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Sequence

from moorage_launcher import system as launcher
from moorage_versions.base import ownership, system
from moorage_versions.base.messages import notice, quoted
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import AppSettings, sound_settings
from moorage_versions.store.apps import SWITCHED_FROM, App

SHOWN_BYTES = 2000


def run(app: App) -> str:
    """If a switch awaits it. The caller holds no lock, since the command may use Moorage.

    Gives the first line of the warning that it has shown, if any.
    """
    before, after = _claim(app), app.active
    if not (before and after) or before == after:
        return ""
    own = sound_settings(app.home).apps.get(app.name, AppSettings())
    if not own.after_switch:
        return ""
    variables = {"MOORAGE_APP": app.name, "MOORAGE_OLD_BUILD": before, "MOORAGE_NEW_BUILD": after}
    variables |= {
        "MOORAGE_OLD_VERSION": version_of(before),
        "MOORAGE_NEW_VERSION": version_of(after),
    }
    words = (
        system.in_a_shell(own.after_switch)
        if isinstance(own.after_switch, str)
        else own.after_switch
    )
    problem, output = _execute(words, variables, own.after_switch_timeout)
    if not problem:
        return ""
    warning = f"warning: the after_switch command of {app.name} {problem}; the switch stands"
    notice("\n  ".join([warning, *quoted(output)]))
    return warning


def _claim(app: App) -> str | None:
    """Whoever deletes the mark runs the command."""
    with contextlib.suppress(OSError):
        before = launcher.read_pointer(str(app.path / SWITCHED_FROM))
        if before != app.active and ownership.is_own(app.home):  # or the switch is yet to come
            launcher.patiently(os.unlink, app.path / SWITCHED_FROM)
            return before
    return None


def _execute(words: Sequence[str], variables: dict[str, str], seconds: float) -> tuple[str, str]:
    """Its output goes to a file, since a daemon that it starts would keep a pipe open."""
    try:
        with tempfile.TemporaryFile() as output:
            process = system.start_group(
                words,
                cwd="/",
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                status = process.wait(seconds)
                problem = f"ended with status {status}" if status else ""
            except subprocess.TimeoutExpired:
                system.kill_group(process.pid)
                process.wait()
                problem = f"was stopped after {seconds:g} s"
            output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN_BYTES))
            return problem, output.read(SHOWN_BYTES).decode(errors="replace")
    except (OSError, ValueError) as error:
        return f"could not be run ({getattr(error, 'strerror', None) or error}: {words[0]})", ""
