"""Start a build once before it becomes active.

No flag is sure to be harmless and to succeed in every program. So the main command is asked for
`--version`, then `--help`. A crash or a hang always fails. An orderly refusal of both passes only
if the version before did no better, and the same goes for another command that does not load.
"""

import collections
import contextlib
import json
import os
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from moorage_launcher.fallback import call
from moorage_versions.base.home import MOORAGE
from moorage_versions.base.messages import Failure
from moorage_versions.base.settings import StoreSettings
from moorage_versions.store import cache
from moorage_versions.store.apps import App, Manifest

Trial = tuple[str, list[str] | None]  # a command and its arguments; with None it is only loaded


class TrialFailure(Failure):
    pass


class Outcome(NamedTuple):
    trial: Trial
    problem: str  # empty for success
    orderly: bool
    output: str


def run(
    app: App, build: Path, commands: dict[str, str], before: Manifest, settings: StoreSettings
) -> list[Trial]:
    """Returns the trials that succeeded, for the manifest. `before` sets the bar."""
    passed_before = json.loads(before.get("trials", "[]"))
    main, *others = commands
    chosen = settings.apps[app.name].trial if app.name in settings.apps else None
    if app.name == MOORAGE:
        chosen = ["--trial"]

    by_module = {commands[name].partition(":")[0]: name for name in reversed(others)}
    for covered in commands[main].partition(":")[0], "script", "binary":
        by_module.pop(covered, None)

    with cache.scratch(app.home) as folder, ThreadPoolExecutor(os.cpu_count()) as pool:

        def attempt(name: str, arguments: list[str] | None = None) -> Outcome:
            command = call(str(build), name, commands[name], arguments)
            return _start((name, arguments), command, folder, settings.updates.trial_timeout)

        loaded = pool.map(attempt, sorted(by_module.values()))
        if chosen is not None:
            outcome = attempt(main, None if chosen == "import" else chosen)
            required = True
        else:
            outcome = attempt(main, ["--version"])
            if outcome.problem and outcome.orderly:
                outcome = attempt(main, ["--help"])
            required = not outcome.orderly or any(arguments for _, arguments in passed_before)
        if outcome.problem and required:
            raise _failure(app, build, outcome)
        outcomes = [outcome, *loaded]
    for other in outcomes[1:]:
        if other.problem and list(other.trial) in passed_before:
            raise _failure(app, build, other)
    return [outcome.trial for outcome in outcomes if not outcome.problem]


def _start(trial: Trial, command: list[str], folder: Path, seconds: float) -> Outcome:
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
    except OSError as error:
        return Outcome(trial, f"could not be run ({error.strerror}: {command[0]})", False, "")
    stream = process.stdout
    assert stream
    tail: collections.deque[bytes] = collections.deque(maxlen=30)
    lines = iter(lambda: stream.readline(1000), b"")
    reader = threading.Thread(target=tail.extend, args=(lines,), daemon=True)
    waiter = threading.Thread(target=process.wait, daemon=True)  # wait(timeout) would poll
    reader.start()
    waiter.start()
    try:
        waiter.join(seconds)
        status = process.returncode
    finally:
        with contextlib.suppress(OSError):
            os.killpg(process.pid, signal.SIGKILL)
    reader.join(1)
    output = b"".join(tail.copy()).decode(errors="replace")
    if status is None:
        return Outcome(trial, f"had not ended after {seconds:g} s", False, output)
    if status < 0:
        return Outcome(trial, f"was killed by signal {-status}", False, output)
    crashed = status > 125 or "Traceback (most recent call" in output or '  File "' in output
    return Outcome(trial, f"ended with status {status}" if status else "", not crashed, output)


def _failure(app: App, build: Path, outcome: Outcome) -> TrialFailure:
    name, arguments = outcome.trial
    what = f"loading {name}" if arguments is None else f"`{' '.join([name, *arguments])}`"
    advice = [f"| {line}" for line in outcome.output.strip().splitlines()]
    if app.name != MOORAGE and arguments:
        advice.append(
            f"if that call does not suit it:  moorage config set apps.{app.name}.trial import"
        )
    version = build.name.rpartition("-")[0]
    return TrialFailure(
        f"{app.name} {version} failed its trial start and was not activated: "
        f"{what} {outcome.problem}",
        *advice,
    )
