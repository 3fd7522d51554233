"""From a list of wheels to a committed build: unpack, check, try, flush, write the manifest."""

import collections
import json
import os
import re
import time
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from moorage_versions.base import system
from moorage_versions.base.files import delete, make_folder, remove, replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, Kind, counted, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import (
    bytecode,
    contents,
    docstrings,
    entry_points,
    environment,
    faults,
    sharing,
    trial,
)
from moorage_versions.build.probe import Outcome, Probe
from moorage_versions.sources import other_pythons, plugins, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import cache, prune, records, unpacked
from moorage_versions.store.apps import App, Manifest
from moorage_versions.store.records import File


class Recipe(NamedTuple):
    app: App
    wheels: WheelList
    python: Interpreter
    settings: StoreSettings
    marks: Manifest  # further keys for the build's manifest
    before: Manifest  # of the build that it must do as well as
    needs_proof: bool = False  # then a crash that cannot be judged fails the trial too
    approve: Callable[[list[str]], None] | None = None  # of its commands
    must_fit: bool = False  # each package's Requires-Python


class _Damaged(Failure):
    kind = Kind.DAMAGED
    packages: Collection[str] = ()


def reusable(app: App, wheels: WheelList, python: Interpreter) -> str | None:
    """A build of these wheels that starts."""
    same = builds_of(app, wheels, python)
    if app.active in same:
        return app.active
    for name in same[-1:]:
        notice(f"Trying {app.name} {name}, which is built already")
        if not (contents.damaged_in(app.versions / name) or faults.of_a_candidate(app, name)):
            return name
    return None


def builds_of(app: App, wheels: WheelList, python: Interpreter) -> list[str]:
    """The builds that building `wheels` on `python` would only give again, oldest first."""
    wanted = _origin(wheels, python) | {"complete": "yes"}
    return [
        name
        for name, manifest in app.builds().items()
        if all(manifest.get(key, "") == value for key, value in wanted.items())
    ]


def _origin(wheels: WheelList, python: Interpreter) -> Manifest:
    listed = plugins.described(wheels.plugins)
    return {
        "python": python.version,
        "base": json.dumps(python.path),
        "wheels": wheels.digest,
        "plugins": json.dumps(listed) if listed else "",
    }


def build(recipe: Recipe) -> str:
    """Returns the new build's id. The caller holds the app's lock and the cache's."""
    app, wheels = recipe.app, recipe.wheels
    notice(f"Building {app.name} {wheels.version} from {counted(len(wheels.packages), 'wheel')}")
    fresh: Collection[str] = ()
    try:
        return _attempt(recipe, fresh)
    except _Damaged as damage:
        fresh = damage.packages
        cache.evict_unlinked_bytecode(app.home)  # it may be that of a damaged source
    except uv.UvFailure as failure:
        if failure.kind != Kind.OTHER:
            raise
        unpacked.drop(app.home, [package["name"] for package in wheels.packages])
    # The fault may have been the cache's, and those entries are gone now.
    return _attempt(recipe, fresh)


def _attempt(recipe: Recipe, fresh: Collection[str]) -> str:
    """`fresh` names the packages that cannot come from the cache."""
    app, wheels, python = recipe.app, recipe.wheels, recipe.python
    # At its final path, since scripts name their interpreter. Without a manifest it is rubbish.
    path = app.versions / f"{Version(wheels.version)}-{os.urandom(4).hex()}"
    make_folder(app.versions)
    path.mkdir()
    try:
        added = environment.create(app.home, path, wheels, python, own := sharing.Unsharing(path))
        docstrings.restore(path)
        files = _files_as_installed(path, fresh)
        commands, links = entry_points.split_off_links(_inspect(recipe, path, files))
        if recipe.approve:
            recipe.approve([*commands, *links])
        report, added = _check_and_try(recipe, path, commands, files, own, added)
        # Or a package that vanished with its RECORD would go unnoticed.
        added += map(contents.own_file, system.site_packages(path).glob("*.dist-info/RECORD"))
        contents.write_own_record(path, added)
        # Every file is on disk before the manifest says that they are.
        system.flush_tree(path)
        _write_manifest(recipe, path, commands, links, report)
    except BaseException:
        remove(path / "manifest")
        remove(path)
        prune.sweep(app)
        raise
    if report.doubt and (not recipe.before or report.doubt.outcome != Outcome.REFUSED):
        trial.warn_of_doubt(app, report.doubt)
    return path.name


def _inspect(recipe: Recipe, path: Path, files: list[File]) -> dict[str, str]:
    """Gives its commands. The files are not checked yet, so a failure may be due to damage."""
    try:
        _require_expected_code(path, recipe.wheels)
        if recipe.must_fit:
            other_pythons.require_fit(path, recipe.python)
        return entry_points.find(path, recipe.wheels, files)
    except Failure:
        _require_whole(recipe.app.home, path, contents.damaged(files))
        raise


def _check_and_try(
    recipe: Recipe,
    path: Path,
    commands: dict[str, str],
    files: list[File],
    own: sharing.Unsharing,
    added: list[File],
) -> tuple[trial.Report, list[File]]:
    """Also gives what Moorage has `added`, now with the bytecode."""
    home, python = recipe.app.home, recipe.python
    writable = [file for file in files if file.path not in own.shared]
    claims = collections.Counter(file.path for file in writable)
    unchecked = [f for f in writable if claims[f.path] > 1 or own.hashes.get(f.path) != f.hash]
    # Checking and flushing use the core and the disk that the other steps leave idle.
    with ThreadPoolExecutor(1) as pool:
        checks = [pool.submit(contents.damaged, unchecked)]
        try:
            linked, missing = bytecode.from_cache(home, path, python, files + added)
            now, later = bytecode.split(missing)
            added = [*added, *linked, *bytecode.add(python, now)]
            others = [file for file in files if file.path in own.shared] + added
            checks.append(pool.submit(contents.damaged, others))
            flushed = pool.submit(system.flush_ahead, path)
            if not checks[0].result():  # first, since the trial may write to those
                notice(f"Trying {recipe.app.name} {recipe.wheels.version}")
                report, compiled, rewritten = _try(recipe, path, commands, later, writable)
        finally:
            # Damage explains any other failure, so it takes that failure's place.
            damaged = [file for check in checks for file in check.result()]
            _require_whole(home, path, bytecode.without_replaced(damaged))
        flushed.result()
    contents.record_as_installed(path, rewritten)
    outdated = {bytecode.path_of(file, python) for file in rewritten}
    return report, [file for file in added + compiled if file.path not in outdated]


def _try(
    recipe: Recipe,
    path: Path,
    commands: dict[str, str],
    uncompiled: list[bytecode.Module],
    files: list[File],
) -> tuple[trial.Report, list[File], list[File]]:
    """Also gives the bytecode of what the trial imported, and those of `files` that it wrote to."""
    app, seconds = recipe.app, recipe.settings.updates.trial_timeout
    probe = Probe(path, commands, seconds, writes_bytecode=bool(uncompiled))
    times = contents.times_of(files)

    def as_shipped() -> list[bytecode.Module]:
        now = contents.times_of(module.source for module in uncompiled)
        return [m for m in uncompiled if now[m.source] == times.get(m.source, now[m.source])]

    report = trial.run(app, probe, recipe.before, recipe.settings)
    if uncompiled and report.results[0].outcome == Outcome.HUNG:  # compiling may take that long
        compiled = bytecode.add(recipe.python, as_shipped())
        probe = probe._replace(writes_bytecode=False)
        report = trial.run(app, probe, recipe.before, recipe.settings)
    else:
        uncompiled = [module for module in uncompiled if os.path.exists(module.target)]
        compiled = bytecode.add(recipe.python, as_shipped())
    if report.broken_by:
        raise trial.failure(app, path, report.broken_by)
    if report.doubt and report.doubt.outcome == Outcome.CRASHED and recipe.needs_proof:
        raise trial.failure(app, path, report.doubt, Kind.IN_DOUBT)
    return report, compiled, [f for f, now in contents.times_of(files).items() if now != times[f]]


def _require_expected_code(path: Path, wheels: WheelList) -> None:
    """A private index may be unknown here, and the public one have a stranger's namesake."""
    if wheels.expected_code is not None and wheels.expected_code != contents.code_of(
        path, wheels.app
    ):
        raise Failure(
            f"your index has other code as {wheels.app} {wheels.version}",
            "if it came from a private index, name that in UV_INDEX and try again",
        )


def _files_as_installed(path: Path, fresh: Collection[str]) -> list[File]:
    """A package that was unpacked just now is what its wheel holds, whatever its RECORD says."""
    files = []
    for file in records.as_shipped(str(path)):
        # It may be stale, and only the source says what should run.
        if records.is_cached_bytecode(file.path):
            delete(file.path)
        else:
            files.append(file)
    new = (file for file in files if file.package in fresh and file.hash != "unreadable")
    if not (stale := contents.damaged(new)):
        return files
    contents.record_as_installed(path, stale)
    return records.of_packages(str(path))


def _write_manifest(
    recipe: Recipe, path: Path, commands: dict[str, str], links: list[str], report: trial.Report
) -> None:
    manifest = {
        "build": path.name,  # first, for saved paths
        "created": f"{time.time():017.6f}",
        **_origin(recipe.wheels, recipe.python),
        "home": json.dumps(str(recipe.app.home.root)),
        **report.marks,
        **recipe.marks,
        "store-format": _store_format(path) if recipe.app.name == MOORAGE else "",
        **{f"command:{name}": target for name, target in commands.items()},
        **{f"link:{name}": "yes" for name in links},
        "complete": "yes",
    }
    lines = "".join(f"{key} {value}\n" for key, value in manifest.items() if value)
    replace_file(path / "manifest", lines.encode(), system.READ_ONLY_FILE)


def _require_whole(home: Home, path: Path, damaged: list[File]) -> None:
    if not damaged:
        return
    if cause := system.why_unreachable(damaged[0].path):
        raise Failure(f"cannot read {damaged[0].path}", cause=cause)
    is_dropped = unpacked.drop(home, {file.name for file in damaged if file.package})
    for file in damaged:
        if not file.package:
            bytecode.evict(home, file)
    failure = _Damaged(
        f"{os.path.relpath(damaged[0].path, system.site_packages(path))} does not match "
        f"the RECORD of {damaged[0].package.removesuffix('.dist-info') or 'this build'}",
        "try again; if it happens again, check the disk or choose another version",
    )
    failure.packages = {file.package for file in damaged if file.package and is_dropped}
    raise failure


def _store_format(path: Path) -> str:
    """The newest store format that this build of Moorage can change."""
    module = system.site_packages(path) / "moorage_launcher" / "__init__.py"
    found = re.search(
        r"^STORE_FORMAT = (\d+)", module.read_text("utf-8") if module.exists() else "", re.M
    )
    return found[1] if found else ""
