"""Whether a build that once passed its trial is broken now.

One failed launch proves nothing, since the caller's variables, files or limits may be the cause.
So only three things count: its Python is gone, code that it was loading is missing or has changed,
or a command that used to load in a clean process no longer does.
"""

import contextlib
import os
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.names import MOORAGE
from moorage_versions.build import contents, trial
from moorage_versions.build.probe import Call, Outcome, Probe, Result
from moorage_versions.sources import interpreter
from moorage_versions.store import records
from moorage_versions.store.apps import App, commands_of

LOAD_SECONDS = 30
_CODE = (".py", ".pyc", ".so", ".pyd")


class Suspects(NamedTuple):
    """What a launch was loading when it failed."""

    files: Collection[str] = ()  # from the build's folder
    modules: Collection[str] = ()


_NONE = Suspects()


def of_a_failed_launch(
    app: App, build: str, command: str, suspects: Suspects, *, load: bool
) -> str:
    """What is wrong, if anything. With `load`, it failed by an ImportError or a SyntaxError."""
    path = app.versions / build
    if fault := _of_its_frame(app, build) or _damaged(path, suspects):
        return fault
    return _unloadable(_load(app, build, command)) if load else ""


def of_a_candidate(app: App, build: str, command: str = "", suspects: Suspects = _NONE) -> str:
    """Before going back to it, by default for its main command. It may share another's damage."""
    path = app.versions / build
    if fault := _of_its_frame(app, build) or _damaged(path, suspects):
        return fault
    if (result := _load(app, build, command)) and not result.passed:
        code = (file for file in records.of_build(str(path)) if file.path.endswith(_CODE))
        return _unloadable(result) or _describe(path, contents.damaged(code))
    return ""


def of_its_python(build: Path, version: str | None) -> str:
    if (found := interpreter.version_at(system.python(build))) == version:
        return ""
    return f"has changed from {version} to {found}" if found else "is gone"


def _of_its_frame(app: App, build: str) -> str:
    path, manifest = app.versions / build, app.builds().get(build, {})
    if "complete" not in manifest:
        return "its manifest is missing or damaged"
    if fate := of_its_python(path, manifest.get("python")):
        return f"its base Python {fate}"
    return next(
        (f"{name} is missing" for name in ("lease", "pyvenv.cfg") if not (path / name).exists()), ""
    )


def _damaged(build: Path, suspects: Suspects) -> str:
    paths = {str(build / file) for file in suspects.files}
    if not (paths or suspects.modules):
        return ""
    site = system.site_packages(build)
    stems = [str(site.joinpath(*module.split("."))) for module in suspects.modules]
    # The error of `from package import module` names only the package.
    starts = tuple(stem + end for stem in stems for end in (".", os.sep))
    files = records.of_build(str(build))
    # Python wrote other bytecode and did not flush it, so a power cut may have torn it.
    for torn in paths - {file.path for file in files}:
        if records.is_cached_bytecode(torn):
            with contextlib.suppress(OSError):
                os.unlink(torn)
    named = [
        f
        for f in files
        if f.path in paths or (f.path.startswith(starts) and f.path.endswith(_CODE))
    ]
    return _describe(build, contents.damaged(named))


def _describe(build: Path, damaged: list[records.File]) -> str:
    return f"{os.path.relpath(damaged[0].path, build)} is missing or has changed" if damaged else ""


def _load(app: App, build: str, command: str) -> Result | None:
    """None if its failure would say nothing: it never loaded so, or our limits are too tight."""
    commands = commands_of(manifest := app.builds()[build])

    def module(name: str) -> str:
        return commands[name].partition(":")[0] if ":" in commands[name] else name

    passed = trial.passed_by(manifest)
    passed = [call for call in passed if not command or module(call.command) == module(command)]
    if not passed or manifest.get("tried") != trial.CLEAN or system.has_tight_limits():
        return None
    # A script has no loading apart from its work, and Moorage loads itself late.
    command = command or passed[0].command
    is_late = commands[command] == "script" or app.name == MOORAGE
    probe = Probe(app.versions / build, commands, LOAD_SECONDS)
    return probe.run(passed[0] if is_late else Call(command))


def _unloadable(result: Result | None) -> str:
    if not result or result.outcome != Outcome.UNLOADABLE:
        return ""
    return result.output.strip().rpartition("\n")[2][:300] or f"{result.call} {result.problem}"
