"""Start a build once before it becomes active.

No flag is sure to be harmless and to succeed in every program. So the main command is asked for
`--version`, then `--help`, in a scratch home. If it fails with nothing of the caller's, it gets a
terminal, and then the caller's variables. A crash or a hang fails the trial. Some programs refuse
both flags, or need something that no trial has. That is fine, unless the previous version does
better. The other commands are only loaded, and need only do as well as before.
"""

import functools
import json
import os
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import trials
from moorage_launcher.binary import is_text
from moorage_launcher.builds import version_of
from moorage_launcher.pin_file import normalize
from moorage_launcher.trials import HUNG, LACKING, PASSED, REFUSED, UNLOADABLE, Result
from moorage_versions.base.home import MOORAGE
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.store import cache
from moorage_versions.store.apps import App, Manifest, commands_of

Call = tuple[str, list[str] | None]  # a command and its arguments; with None it is only loaded
SHOWN_LINES = 30


class TrialFailure(Failure):
    has_hung = False


class Attempt(NamedTuple):
    call: Call
    given: str
    result: Result

    @property
    def passed(self) -> bool:
        return self.result.kind == PASSED


class Report(NamedTuple):
    """For the manifest. The launcher repeats these before it gives a build up."""

    passed: list[Call]
    given: str


class _Build(NamedTuple):
    runner: trials.Runner
    path: Path
    commands: dict[str, str]
    seconds: float

    def attempt(self, call: Call, given: str = trials.NOTHING, seconds: float = 0) -> Attempt:
        name, arguments = call
        target, seconds = self.commands[name], seconds or self.seconds
        result = self.runner.run(str(self.path), name, target, arguments, given, seconds)
        return Attempt(call, given, result)


def run(
    app: App,
    build: Path,
    commands: dict[str, str],
    before: Manifest,
    settings: StoreSettings,
    *,
    writes_bytecode: bool = False,
) -> Report:
    """`before` is the manifest of the build that this one must do as well as."""
    passed_before = json.loads(before.get("trials", "[]"))
    main = next(iter(commands))
    chosen = settings.apps[app.name].trial if app.name in settings.apps else None
    with (
        cache.scratch(app.home) as folder,
        ThreadPoolExecutor(os.cpu_count()) as pool,
        trials.runner(str(folder)) as runner,  # left first, which ends whatever still runs
    ):
        runner = runner._replace(writes_bytecode=writes_bytecode)
        new = _Build(runner, build, commands, settings.updates.trial_timeout)
        loads = [
            pool.submit(_load, new, name, insist=[name, None] in passed_before)
            for name in _one_for_each_other_module(commands)
        ]
        if app.name == MOORAGE:
            ask = functools.partial(new.attempt, (main, ["--trial"]))
            first = _required(app, new, _with_more_until_it_passes(new, ask))
        elif chosen is not None:
            call = main, None if chosen == "import" else chosen
            first = _required(app, new, new.attempt(call, trials.EVERYTHING))
        else:
            first = _by_default(app, new, main, before)
        others = [load.result() for load in loads]
    for other in others:
        if not other.passed and list(other.call) in passed_before:
            raise _failure(app, build, other)
    # Only what passed in the way that the manifest names can be repeated in that way.
    alike = [
        a.call for a in [first, *others] if a.passed and a.given in (first.given, trials.NOTHING)
    ]
    return Report(alike, first.given)


def _by_default(app: App, new: _Build, main: str, before: Manifest) -> Attempt:
    if _is_only_for_sourcing(new, main):
        return _required(app, new, new.attempt((main, None)))
    expected = any(arguments for _, arguments in json.loads(before.get("trials", "[]")))
    attempt = _ask_for_version(new, main, insist=expected)
    if attempt.result.kind == UNLOADABLE and (other := _stand_in(app, new, main, before)):
        notice(f"warning: the command {main} of {app.name} cannot load, and may need an extra")
        attempt = _ask_for_version(new, other, insist=expected)
    if attempt.result.kind not in (REFUSED, LACKING):
        return _required(app, new, attempt)
    if expected:
        # It may have passed with the user's own files, or before something on this machine changed.
        old = new._replace(path=app.versions / before["build"], commands=commands_of(before))
        if old.path == new.path:  # a rollback, say
            did_better = before.get("tried") in (trials.NOTHING, trials.TERMINAL)
        else:
            did_better = _ask_for_version(old, next(iter(old.commands)), insist=True).passed
        if did_better:
            raise _failure(app, new.path, attempt)
    return _accept_without_an_answer(app, new, attempt)


def _stand_in(app: App, new: _Build, main: str, before: Manifest) -> str | None:
    """Where no command has the app's name, the main one is only a guess."""
    if normalize(main) == app.name or main in dict(json.loads(before.get("trials", "[]"))):
        return None
    others = (name for name in new.commands if name != main)
    return next((name for name in others if new.attempt((name, None)).passed), None)


def _required(app: App, build: _Build, attempt: Attempt) -> Attempt:
    if not attempt.passed:
        raise _failure(app, build.path, attempt)
    return attempt


def _ask_for_version(build: _Build, command: str, insist: bool) -> Attempt:
    def ask(given: str, seconds: float) -> Attempt:
        attempt = build.attempt((command, ["--version"]), given, seconds)
        if attempt.result.kind in (REFUSED, LACKING):
            return build.attempt((command, ["--help"]), given, seconds)
        return attempt

    return _with_more_until_it_passes(build, ask, insist)


def _load(build: _Build, command: str, insist: bool) -> Attempt:
    load = functools.partial(build.attempt, (command, None))
    return _with_more_until_it_passes(build, load) if insist else load()


def _with_more_until_it_passes(
    build: _Build, attempt: Callable[[str, float], Attempt], insist: bool = True
) -> Attempt:
    """If none passes, the attempt that got furthest."""
    began = time.monotonic()
    made = [attempt(trials.NOTHING, build.seconds)]
    kind = made[0].result.kind
    if kind in (PASSED, HUNG) or (kind == REFUSED and not insist):
        return made[0]
    if kind != UNLOADABLE:
        patience = min(2 + 3 * (time.monotonic() - began), build.seconds)
        made.append(attempt(trials.TERMINAL, patience))
        if made[-1].result.kind == HUNG:  # where it failed without one: it waits for its user
            return made[-1]._replace(result=made[-1].result._replace(kind=PASSED))
    if not made[-1].passed:
        made.append(attempt(trials.VARIABLES, build.seconds))
    rank = {PASSED: 0, REFUSED: 1, LACKING: 2}
    return min(made, key=lambda one: rank.get(one.result.kind, 3))


def _accept_without_an_answer(app: App, build: _Build, attempt: Attempt) -> Attempt:
    """Gives the most that the build does pass, which is at best to load."""
    if attempt.result.kind == LACKING:
        said = attempt.result.output.strip().rpartition("\n")[2][:300]
        notice(f"warning: {app.name} needs something that a trial does not have: {said}")
    return build.attempt((attempt.call[0], None), attempt.given)


def _one_for_each_other_module(commands: dict[str, str]) -> list[str]:
    main, *others = commands
    by_module = {commands[name].partition(":")[0]: name for name in reversed(others)}
    for covered in commands[main].partition(":")[0], "script", "binary":
        by_module.pop(covered, None)
    return sorted(by_module.values())


def _is_only_for_sourcing(build: _Build, command: str) -> bool:
    path = build.path / "bin" / command
    if build.commands[command] != "binary" or not path.exists() or not is_text(str(path)):
        return False
    return not path.read_bytes().startswith(b"#!")


def _failure(app: App, build: Path, attempt: Attempt) -> TrialFailure:
    name, arguments = attempt.call
    what = f"loading {name}" if arguments is None else f"`{' '.join([name, *arguments])}`"
    advice = [f"| {line}" for line in attempt.result.output.strip().splitlines()[-SHOWN_LINES:]]
    if app.name != MOORAGE and arguments and attempt.result.kind != UNLOADABLE:
        advice.append(
            f"if that call does not suit it:  moorage config set apps.{app.name}.trial import"
        )
    failure = TrialFailure(
        f"{app.name} {version_of(build.name)} failed its trial start and was not activated: "
        f"{what} {attempt.result.problem}",
        *advice,
    )
    failure.has_hung = attempt.result.kind == HUNG
    return failure
