"""From a list of wheels to a committed build: unpack, check, try, flush, write the manifest."""

import contextlib
import functools
import json
import os
import re
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from moorage_launcher import records
from moorage_launcher.records import File
from moorage_versions.base.files import flush_tree, make_folder, remove, replace_file
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import bytecode, contents, docstrings, entry_points, environment, trial
from moorage_versions.sources import uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Offer, WheelList
from moorage_versions.store import cache, prune
from moorage_versions.store.apps import App, Manifest, commands_of

MAX_REJECTED = 50


class Damaged(Failure):
    packages: Collection[str] = ()


class Recipe(NamedTuple):
    app: App
    wheels: WheelList
    python: Interpreter
    settings: StoreSettings
    marks: Manifest
    before: Manifest


def reuse_or_build(
    app: App,
    offer: Offer,
    python: Interpreter,
    settings: StoreSettings,
    marks: Manifest | None = None,
) -> str:
    """The id of a build of these wheels that starts. The caller holds the app's lock."""
    prune.sweep(app)
    _mend_modes(app)
    same = builds_of(app, offer.wheels, python)
    if app.active in same:
        return str(app.active)
    if same and _is_still_sound(app, same[-1], settings):
        return same[-1]
    offer.download()
    try:
        return build(app, offer.wheels, python, settings, marks)
    except (trial.TrialFailure, Damaged) as failure:
        _remember_rejection(app, offer.wheels, failure.what)
        raise


def builds_of(app: App, wheels: WheelList, python: Interpreter) -> list[str]:
    """The builds that building `wheels` on `python` would only give again, oldest first."""
    wanted = _origin(wheels, python) | {"complete": "yes"}
    return [
        name
        for name, manifest in app.builds().items()
        if all(manifest.get(key, "") == value for key, value in wanted.items())
    ]


def _origin(wheels: WheelList, python: Interpreter) -> Manifest:
    listed = [plugin.described for plugin in wheels.plugins]
    return {
        "python": python.version,
        "base": json.dumps(python.path),
        "wheels": wheels.digest,
        "plugins": json.dumps(listed) if listed else "",
    }


def build(
    app: App,
    wheels: WheelList,
    python: Interpreter,
    settings: StoreSettings,
    marks: Manifest | None = None,
    before: Manifest | None = None,
) -> str:
    """Returns the new build's id. The caller holds the app's lock and the cache's.

    `marks` are further keys for its manifest. The trial expects what `before` passed, which is by
    default the active build's manifest.
    """
    notice(f"Building {app.name} {wheels.version} from {counted(len(wheels.packages), 'wheel')}")
    before = app.builds().get(app.active or "", {}) if before is None else before
    recipe = Recipe(app, wheels, python, settings, marks or {}, before)
    fresh: Collection[str] = ()
    try:
        return _attempt(recipe, fresh)
    except Damaged as damage:
        fresh = damage.packages
        cache.evict_unlinked_bytecode(app.home)  # it may be that of a damaged source
    except uv.UvFailure as failure:
        if failure.kind != "other":
            raise
        cache.evict_unlinked(app.home)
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
        added = environment.create(app.home, path, wheels, python)
        docstrings.restore(path)
        files = _files_as_installed(path, fresh)
        if wheels.inspect:
            wheels.inspect(path)
        commands, links = entry_points.split_off_links(entry_points.find(path, wheels, files))
        with ThreadPoolExecutor(1) as pool:
            linked, missing = bytecode.from_cache(app.home, path, python, files + added)
            # Checking and flushing use the core and the disk that the trial leaves idle.
            checks = [pool.submit(_check, files)]
            try:
                now, later = bytecode.split(missing)
                added += [*linked, *bytecode.add(python, now)]
                checks.append(pool.submit(contents.damaged, added[:]))
                flushed = pool.submit(flush_tree, path)
                notice(f"Trying {app.name} {wheels.version}")
                report, compiled = _try(recipe, path, commands, later)
            finally:
                # Damage explains any other failure, so it takes that failure's place.
                _require_whole(app.home, path, [file for c in checks for file in c.result()])
        # Or a package that vanished with its RECORD would go unnoticed.
        added += map(contents.own_file, path.glob("lib/*/*/*.dist-info/RECORD"))
        contents.write_own_record(path, added + compiled)
        # Every file is on disk before the manifest says that they are.
        flushed.result()
        flush_tree(path)
        _write_manifest(recipe, path, commands, links, report)
    except BaseException:
        remove(path / "manifest")
        remove(path)
        prune.sweep(app)
        raise
    return path.name


def _try(
    recipe: Recipe, path: Path, commands: dict[str, str], uncompiled: list[bytecode.Module]
) -> tuple[trial.Report, list[File]]:
    """Also gives the bytecode of what the trial imported."""
    run = functools.partial(trial.run, recipe.app, path, commands, recipe.before, recipe.settings)
    try:
        report = run(writes_bytecode=bool(uncompiled))
    except trial.TrialFailure as failure:
        if not (uncompiled and failure.has_hung):
            raise
        compiled = bytecode.add(recipe.python, uncompiled)  # compiling may have taken its time
        return run(), compiled
    return report, bytecode.add(recipe.python, [m for m in uncompiled if os.path.exists(m.target)])


def _files_as_installed(path: Path, fresh: Collection[str]) -> list[File]:
    """A package that was unpacked just now is what its wheel holds, whatever its RECORD says."""
    files = records.of_packages(str(path))
    unpacked = (file for file in files if file.package in fresh and file.hash != "unreadable")
    if not (stale := contents.damaged(unpacked)):
        return files
    contents.record_as_installed(path, stale)
    return records.of_packages(str(path))


def _check(files: list[File]) -> list[File]:
    contents.give_ordinary_modes(files)
    return contents.damaged(files)


def _write_manifest(
    recipe: Recipe, path: Path, commands: dict[str, str], links: list[str], report: trial.Report
) -> None:
    manifest = {
        "build": path.name,  # first, for the stub
        "created": f"{time.time():017.6f}",
        **_origin(recipe.wheels, recipe.python),
        "home": json.dumps(str(recipe.app.home.root)),
        "trials": json.dumps(report.passed),
        "tried": report.given,
        **recipe.marks,
        "store-format": _store_format(path) if recipe.app.name == MOORAGE else "",
        **{f"command:{name}": target for name, target in commands.items()},
        **{f"link:{name}": "yes" for name in links},
        "complete": "yes",
    }
    lines = "".join(f"{key} {value}\n" for key, value in manifest.items() if value)
    replace_file(path / "manifest", lines.encode(), 0o444)


def _mend_modes(app: App) -> None:
    for path in (app.versions / name for name in app.builds()):
        with contextlib.suppress(OSError):
            if not (mark := path / "pyvenv.cfg").stat().st_mode & 0o200:
                contents.give_ordinary_modes(
                    [*records.of_packages(str(path)), File(str(mark), "", "")]
                )


def _is_still_sound(app: App, name: str, settings: StoreSettings) -> bool:
    path, manifest = app.versions / name, app.builds()[name]
    notice(f"Trying {app.name} {name}, which is built already")
    with contextlib.suppress(trial.TrialFailure):
        if not contents.damaged_in(path):
            trial.run(app, path, commands_of(manifest), manifest, settings)
            return True
    return False


def _remember_rejection(app: App, wheels: WheelList, cause: str) -> None:
    """So that automatic updates do not try the same wheels again."""
    if app.is_managed:
        state = app.state()
        rejected = state.get("rejected", {}) | {wheels.digest: cause}
        app.save(state | {"rejected": dict(list(rejected.items())[-MAX_REJECTED:])})


def _require_whole(home: Home, path: Path, damaged: list[File]) -> None:
    if not damaged:
        return
    for package in (packages := {file.package for file in damaged if file.package}):
        cache.evict(home, package)
    for file in damaged:
        if not file.package:
            bytecode.evict(home, file)
    failure = Damaged(
        f"{os.path.relpath(damaged[0].path, contents.site_packages(path))} does not match "
        f"the RECORD of {damaged[0].package.removesuffix('.dist-info') or 'this build'}",
        "try again; if it happens again, check the disk or choose another version",
    )
    failure.packages = packages
    raise failure


def _store_format(path: Path) -> str:
    """The newest store format that this build of Moorage can change."""
    module = contents.site_packages(path) / "moorage_launcher" / "__init__.py"
    found = re.search(r"^STORE_FORMAT = (\d+)", module.read_text() if module.exists() else "", re.M)
    return found[1] if found else ""
