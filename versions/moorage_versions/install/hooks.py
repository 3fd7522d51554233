"""The user's own commands around a switch: `before_switch`, `after_switch` and `health`."""

import contextlib
import os
import subprocess
import tempfile
from typing import NamedTuple

from moorage_launcher import system as launcher
from moorage_versions.base import ownership, system
from moorage_versions.base.messages import Failure, notice, quoted
from moorage_versions.base.names import version_of
from moorage_versions.base.settings import Command, of_app, sound_settings
from moorage_versions.install import stubs
from moorage_versions.store import failures
from moorage_versions.store.apps import SWITCHED_FROM, App

SHOWN_BYTES = 2000


class Change(NamedTuple):
    app: App
    old: str
    new: str


class Result(NamedTuple):
    problem: str  # completes a sentence that begins with the command. Empty if it succeeded
    output: str = ""


def before_switch(change: Change, command: Command | None, seconds: float) -> None:
    if not command:
        return
    name = change.app.name
    notice(f"Running the before_switch command of {name}")
    with failures.noted(change.app, failures.BEFORE_SWITCH, version_of(change.new)):
        if (done := run(change, command, seconds)).problem:
            what = f"the before_switch command of {name} {done.problem}"
            raise Failure(f"{what}, so {version_of(change.old)} stays active", *quoted(done.output))


def after_switch(app: App) -> None:
    """If a switch awaits it. The caller holds no lock, since the command may use Moorage."""
    before, after = _claim(app), app.active
    if before and after:
        run_after_switch(Change(app, before, after))


def run_after_switch(change: Change) -> None:
    app = change.app
    own = of_app(sound_settings(app.home), app.name)
    with failures.noted(app, failures.AFTER_SWITCH, version_of(change.new)):
        if not own.after_switch:
            return
        if (done := run(change, own.after_switch, own.after_switch_timeout)).problem:
            raise Failure(
                f"the after_switch command of {app.name} {done.problem}",
                *quoted(done.output),
                "mend it, and have it run again:  moorage doctor --fix",
            )


def run(change: Change, command: Command, seconds: float) -> Result:
    """Its output goes to a file, since a daemon that it starts would keep a pipe open."""
    words = system.in_a_shell(command) if isinstance(command, str) else command
    try:
        with tempfile.TemporaryFile() as output:
            process = system.start_group(
                words,
                cwd="/",
                env=_environment(change),
                umask=ownership.USERS_UMASK,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
            try:
                status = process.wait(seconds)
                problem = f"ended with status {status}" if status else ""
            except subprocess.TimeoutExpired:
                problem = f"was stopped after {round(seconds, 1):g} s"
            finally:
                if process.returncode is None:
                    system.kill_group(process.pid)
                    process.wait()
            output.seek(max(0, output.seek(0, os.SEEK_END) - SHOWN_BYTES))
            return Result(problem, output.read(SHOWN_BYTES).decode(errors="replace"))
    except (OSError, ValueError) as error:
        return Result(f"could not be run ({getattr(error, 'strerror', None) or error}: {words[0]})")


def _environment(change: Change) -> dict[str, str]:
    """A timer's PATH seldom has the app's own commands."""
    app, old, new = change
    folder = stubs.bin_folder(app, app.state_if_readable())
    return os.environ | {
        "PATH": os.pathsep.join([*os.get_exec_path(), str(folder)]),
        "MOORAGE_APP": app.name,
        "MOORAGE_OLD_BUILD": old,
        "MOORAGE_NEW_BUILD": new,
        "MOORAGE_OLD_VERSION": version_of(old),
        "MOORAGE_NEW_VERSION": version_of(new),
    }


def _claim(app: App) -> str | None:
    """Whoever deletes the mark runs the command."""
    with contextlib.suppress(OSError):
        before = launcher.read_pointer(str(app.path / SWITCHED_FROM))
        if before != app.active and ownership.is_own(app.home):  # or the switch is yet to come
            launcher.patiently(os.unlink, app.path / SWITCHED_FROM)
            return before
    return None
