"""Try a new build in a scratch home, with none of the caller's variables.

It is broken if its main command cannot be loaded, or if it fails a call that the build before it
passed. No flag suits every program, so the calls are `--version`, `--help` and loading alone, until
one passes. The other commands are only loaded.
"""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base.messages import Failure, Kind, notice, quoted
from moorage_versions.base.names import MOORAGE, normalize, version_of
from moorage_versions.base.settings import StoreSettings, of_app
from moorage_versions.build.probe import Call, Outcome, Probe, Result
from moorage_versions.store import cache
from moorage_versions.store.apps import App, Manifest, commands_of

CLEAN, AS_THE_USER = "clean", "as-the-user"  # the manifest's `tried`
SHOWN_LINES = 30


class Report(NamedTuple):
    results: list[Result]  # the main command's come first
    tried: str
    broken_by: Result | None

    @property
    def doubt(self) -> Result | None:
        """The first call, if no call shows that the main command works."""
        answered = any(result.passed and result.call.arguments for result in self.results)
        return None if answered or self.results[0].passed else self.results[0]

    @property
    def marks(self) -> Manifest:
        passed = [result.call for result in self.results if result.passed]
        return {"trials": json.dumps(passed), "tried": self.tried}


def passed_by(manifest: Manifest) -> list[Call]:
    return [Call(*call) for call in json.loads(manifest.get("trials", "[]"))]


def run(app: App, probe: Probe, before: Manifest, settings: StoreSettings) -> Report:
    """`before` is the manifest of the build that this one must do as well as."""
    chosen, main = of_app(settings, app.name).trial, next(iter(probe.commands))
    with cache.scratch(app.home) as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        probe = probe._replace(folder=folder)
        loads = pool.map(probe.run, map(Call, _one_for_each_other_module(probe.commands)))
        if chosen is not None:
            call = Call(main, None if chosen == "import" else list(chosen))
            results = [probe._replace(as_the_user=True).run(call)]
        else:
            results = _until_one_passes(app, probe, main)
        if chosen is None and results[0].outcome == Outcome.UNLOADABLE:
            results = _stand_in(app, probe, main, before) or results
        others = list(loads)
        is_required = chosen is not None and not results[0].passed
        failed = [r for r in results if is_required or r.outcome == Outcome.UNLOADABLE]
        failed = failed or [
            r for r in _failed(results, others) if _did_better(app, probe, before, r)
        ]
    tried = CLEAN if chosen is None else AS_THE_USER
    return Report(results + others, tried, failed[0] if failed else None)


def failure(app: App, build: Path, result: Result, kind: Kind = Kind.BROKEN) -> Failure:
    what = f"{app.name} {version_of(build.name)} failed its trial start and was not activated"
    advice = quoted(result.output, SHOWN_LINES)
    if app.name != MOORAGE:
        advice.append(
            "if it needs your own variables or files, have it only loaded, with those:  "
            f"moorage config set apps.{app.name}.trial import"
        )
    return Failure(what, *advice, kind=kind, cause=f"{result.call} {result.problem}")


def warn_of_doubt(app: App, result: Result) -> None:
    what = (
        f"warning: the trial cannot tell whether {app.name} works: {result.call} {result.problem}"
    )
    notice("\n  ".join([what, *quoted(result.output, SHOWN_LINES)]))


def _until_one_passes(app: App, probe: Probe, command: str) -> list[Result]:
    flags = ["--trial"] if app.name == MOORAGE else ["--version", "--help"]
    results = []
    for flag in [] if probe.is_only_for_sourcing(command) else flags:
        results.append(result := probe.run(Call(command, [flag])))
        if result.outcome in (Outcome.PASSED, Outcome.UNLOADABLE):
            return results
        if result.outcome == Outcome.HUNG:  # it ignores its arguments, and would hang again
            break
    return [*results, probe.run(Call(command))]


def _stand_in(app: App, probe: Probe, main: str, before: Manifest) -> list[Result]:
    """Where no command has the app's name, the main one is the first that loads."""
    if normalize(main) != app.name and main not in dict(passed_by(before)):
        for other in list(probe.commands)[1:]:
            if probe.run(Call(other)).passed:
                notice(
                    f"warning: the command {main} of {app.name} cannot load, and may need an extra"
                )
                return _until_one_passes(app, probe, other)
    return []


def _failed(main: list[Result], others: list[Result]) -> list[Result]:
    """A program may decline `--version` if it answers `--help`."""
    has_answered = main[-1].passed and main[-1].call.arguments
    failed = [r for r in main if not (has_answered and r.outcome == Outcome.REFUSED)]
    return [result for result in failed + others if not result.passed]


def _did_better(app: App, probe: Probe, before: Manifest, result: Result) -> bool:
    """Whether the build before passed that call. If it now fails alike, the machine has changed."""
    for call in passed_by(before):
        is_same_command = call.command == result.call.command
        if call.arguments == result.call.arguments and (call.arguments or is_same_command):
            old = probe._replace(build=app.versions / before["build"], commands=commands_of(before))
            return old._replace(writes_bytecode=False).run(call).outcome != result.outcome
    return False


def _one_for_each_other_module(commands: dict[str, str]) -> list[str]:
    main, *others = commands
    by_module = {commands[name].partition(":")[0]: name for name in reversed(others)}
    for covered in commands[main].partition(":")[0], "script", "binary":
        by_module.pop(covered, None)
    return sorted(by_module.values())
