"""Find what is wrong with a home. Nothing here changes it."""

import contextlib
import json
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from moorage_launcher import LAUNCHER_REVISION, lock_beside
from moorage_versions.base import advice, config, ownership, system
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, counted, quoted
from moorage_versions.base.names import version_of
from moorage_versions.build import additions, bytecode, contents, faults
from moorage_versions.doctor import surroundings
from moorage_versions.doctor.finding import Finding
from moorage_versions.install import command_files, health, launcher_copy, search_path, stubs
from moorage_versions.store import failures, leases, missing, moves, pins, prune
from moorage_versions.store.apps import App, Manifest, State, commands_of


def examine(home: Home, config_files: list[config.File[Any]]) -> list[Finding]:
    if not ownership.is_own(home):  # the owner may keep them private
        config_files = [file for file in config_files if os.access(file.path, os.R_OK)]
    apps, findings = App.all(home), [*surroundings.settings(config_files)]
    if apps:
        findings += [*surroundings.store_format(home), *surroundings.locks(home), *_launcher(home)]
    hashes: contents.Hashes = {}  # versions share most of their files
    findings += (finding for app in apps for finding in _app(app, hashes))
    return findings + [finding for app in apps if app.active for finding in _service(app)]


def kept_files(home: Home) -> str:
    """Words on what `kept/` holds, if anything. That is no fault."""
    files = [Path(folder, name) for folder, _, names in os.walk(home.kept) for name in names]
    if not files:
        return ""
    megabytes = sum(file.lstat().st_size for file in files) / 1e6
    return (
        f"{home.kept} has {counted(len(files), 'file')}, {max(megabytes, 0.1):.1f} MB, "
        "that had been added or changed in builds\n"
        f"  once you have what you need of it:  {system.to_delete(home.kept, tree=True)}"
    )


def after_a_move(home: Home) -> list[Finding]:
    """Only the builds that were made elsewhere, which takes no time to find."""
    return [
        _moved(app, build, former)
        for app in App.all(home)
        for build, manifest in not_replaced(app.builds()).items()
        if (former := moves.former_home(app, manifest))
    ]


def _launcher(home: Home) -> Iterator[Finding]:
    if not any(app.active for app in App.all(home)):
        return
    if launcher_copy.revision(home) not in (0, LAUNCHER_REVISION):
        return  # it is another Moorage's, so there is nothing to compare it with
    for path, content in launcher_copy.files(home).items():
        if not path.exists() or path.read_bytes() != content:
            yield Finding("launcher", f"the launcher is damaged or outdated: {path}")
            return
    if ownership.is_own(home) and not launcher_copy.loads(home, Path(sys.executable).resolve()):
        yield Finding("launcher", "the launcher's bytecode is damaged")


def _app(app: App, hashes: contents.Hashes) -> Iterator[Finding]:
    try:
        state = app.state()
    except Failure as failure:
        yield Finding("state", failure.what, app.name)
        return
    manifests = app.builds()
    if app.is_managed and not (app.active and (app.versions / app.active).is_dir()):
        yield Finding("state", f"{app.name} has no active version", app.name)
    elif app.active and app.active not in manifests:
        manifests[app.active] = {}
    for build, manifest in not_replaced(manifests).items():
        if former := moves.former_home(app, manifest):
            yield _moved(app, build, former)
            continue
        for check, problem in _build(app.versions / build, manifest, hashes):
            yield Finding(check, f"{app.name} {build}: {problem}", app.name, build)

    active = manifests.get(app.active or "")
    has_moved = active and moves.former_home(app, active)
    if active and not has_moved and launcher_copy.revision(app.home):
        yield from _commands(app, state, active)

    for pin in pins.read(app, manifests):
        if pin.trouble:
            mend = f"mend it, or drop it:  {system.to_delete(pin.record)}"
            yield Finding("pins", f"the pin of {pin.label} {pin.trouble}\n  {mend}", app.name)
        elif pin.wanted and not pin.lapsed and not pin.builds:
            problem = f"{pin.label} pins {app.name} {pin.wanted}, which is not installed"
            yield Finding("pins", f"{problem}\n  {_how_to_install(app, pin)}", app.name)
    if leftovers := _leftovers(app):
        yield Finding("leftovers", f"{app.name}: left by an interrupted run: {leftovers}", app.name)


def _service(app: App) -> Iterator[Finding]:
    if noted := failures.of_step(app, failures.AFTER_SWITCH):
        yield Finding(failures.AFTER_SWITCH, noted.message, app.name)
    # Nobody else, and root least of all, runs the owner's command.
    if ownership.is_own(app.home) and (result := health.run_once(app)).problem:
        problem = f"the health command of {app.name} {result.problem}"
        back = f"to go back:  {advice.command('rollback', app.name)}"
        yield Finding("health", "\n  ".join([problem, *quoted(result.output), back]), app.name)


def not_replaced(manifests: dict[str, Manifest]) -> dict[str, Manifest]:
    replaced = {old for m in manifests.values() for old in m.get("replaces", "").split()}
    return {build: manifest for build, manifest in manifests.items() if build not in replaced}


def _moved(app: App, build: str, former: Path) -> Finding:
    return Finding("moved", f"{app.name} was installed when the home was {former}", app.name, build)


def _commands(app: App, state: State, manifest: Manifest) -> Iterator[Finding]:
    folder, names = stubs.bin_folder(app, state), stubs.names_of(manifest)
    for path in list(command_files.outdated_start_files(app))[:1]:
        yield Finding("commands", f"{path} is missing or outdated", app.name)
    foreign = stubs.in_the_way(app, folder, names)
    for path in (system.command_file(folder, name) for name in names):
        if path in foreign:
            mend = f"move it aside:  moorage update {app.name} --force"
            yield Finding("path", f"{path} is not {app.name}'s\n  {mend}", app.name)
        elif stubs.holder(app, path) == app.name and not stubs.is_current(app, state, path):
            yield Finding("commands", f"{path} is missing or outdated", app.name)
    for trouble in search_path.path_problems(folder, commands_of(manifest)):
        yield Finding("path", trouble, app.name)


def _build(path: Path, manifest: Manifest, hashes: contents.Hashes) -> Iterator[tuple[str, str]]:
    if "complete" not in manifest or manifest.get("build") != path.name:
        yield "files", "its manifest is damaged"
        return
    if damaged := contents.damaged_in(path, hashes) or bytecode.unloadable(path):
        first = os.path.relpath(damaged[0].path, path)
        yield "files", f"{counted(len(damaged), 'file')} missing or changed, such as {first}"
    if added := additions.in_build(path):
        problem = f"added since it was built: {', '.join(added)}"
        if packages := additions.packages(path):
            command = additions.command_to_keep(path.parts[-3], packages)
            problem += f"\n  have the next build get {', '.join(packages)} too:  {command}"
        yield "added", problem
    if fate := faults.of_its_python(path, manifest["python"]):
        yield "python", f"its base Python, {json.loads(manifest['base'])}, {fate}"


def _how_to_install(app: App, pin: pins.Pin) -> str:
    if os.path.exists(lock_beside(pin.owner, app.name)):
        return f"install it:  {missing.sync_command(pin.owner)}"
    return "\n  ".join(missing.how_to_get(app, pin.wanted))


def _leftovers(app: App) -> str:
    """An update that is at work right now has a folder with no manifest too."""
    try:
        with app.lock(wait=False) if prune.leftovers(app) else contextlib.nullcontext():
            names = prune.leftovers(app)
    except (OSError, Failure):
        return ""
    return ", ".join(version_of(n) or n for n in names if not leases.is_held(app.versions / n))
