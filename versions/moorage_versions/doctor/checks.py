"""Find what is wrong with a home. Nothing here changes it."""

import json
import os
import shlex
from collections.abc import Iterator
from pathlib import Path

from moorage_launcher import lock_file
from moorage_launcher.builds import version_of
from moorage_versions.base import locks, ownership
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, counted
from moorage_versions.build import additions, bytecode, contents
from moorage_versions.doctor import surroundings
from moorage_versions.doctor.finding import Finding
from moorage_versions.install import launcher_copy, stubs
from moorage_versions.sources import interpreter
from moorage_versions.store import leases, moves, pins, prune
from moorage_versions.store.apps import App, Manifest, State, commands_of


def examine(home: Home) -> list[Finding]:
    if os.geteuid():  # only root can read all of another's home
        ownership.require_own(home)
    apps, findings = App.all(home), [*surroundings.settings(home), *surroundings.owners(home)]
    if apps:
        findings += [*surroundings.store_format(home), *surroundings.locks(home), *_launcher(home)]
    hashes: contents.Hashes = {}  # versions share most of their files
    for app in apps:
        try:
            findings += _app(app, hashes)
        except PermissionError:
            if not any(finding.check == "owner" for finding in findings):
                raise
    return findings


def after_a_move(home: Home) -> list[Finding]:
    """Only the builds that were made elsewhere, which takes no time to find."""
    return [
        _moved(app, build, former)
        for app in App.all(home)
        for build, manifest in not_replaced(app.builds()).items()
        if (former := moves.former_home(app, build, manifest))
    ]


def launcher_source(home: Home) -> Path:
    """The package that the home's launcher should be a copy of."""
    builds = App(home, MOORAGE).builds()
    packages = [launcher_copy.OWN_PACKAGE] + [
        contents.site_packages(home.apps / MOORAGE / "versions" / build) / "moorage_launcher"
        for build in builds
    ]
    installed = launcher_copy.revision(home)
    return next((p for p in packages if launcher_copy.revision_of(p) == installed), packages[0])


def _launcher(home: Home) -> Iterator[Finding]:
    if not any(app.active for app in App.all(home)):
        return
    source = launcher_source(home)
    if launcher_copy.revision_of(source) < launcher_copy.revision(home):
        return  # its version is gone, so there is nothing to compare it with
    for path, content in launcher_copy.files_of(home, source).items():
        if not path.exists() or path.read_bytes() != content:
            yield Finding("launcher", f"the launcher is damaged or outdated: {path}")
            return
    python = interpreter.choose(home, None).path
    if ownership.is_own(home) and launcher_copy.compile_for(home, python).returncode:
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
        if former := moves.former_home(app, build, manifest):
            yield _moved(app, build, former)
            continue
        for check, problem in _build(app.versions / build, manifest, hashes):
            yield Finding(check, f"{app.name} {build}: {problem}", app.name, build)

    active = manifests.get(app.active or "")
    has_moved = active and moves.former_home(app, app.active or "", active)
    if active and not has_moved and launcher_copy.revision(app.home):
        yield from _commands(app, state, active)

    for pin in pins.read(app, manifests):
        if pin.trouble:
            advice = f"mend it, or drop it:  rm {shlex.quote(str(pin.record))}"
            yield Finding("pins", f"the pin of {pin.label} {pin.trouble}\n  {advice}", app.name)
        elif pin.wanted and not pin.lapsed and not pin.builds:
            problem = f"{pin.label} pins {app.name} {pin.wanted}, which is not installed"
            yield Finding("pins", f"{problem}\n  {_how_to_install(app, pin)}", app.name)
    if leftovers := _leftovers(app, state["history"]):
        yield Finding("leftovers", f"{app.name}: left by an interrupted run: {leftovers}", app.name)


def not_replaced(manifests: dict[str, Manifest]) -> dict[str, Manifest]:
    replaced = {old for m in manifests.values() for old in m.get("replaces", "").split()}
    return {build: manifest for build, manifest in manifests.items() if build not in replaced}


def _moved(app: App, build: str, former: Path) -> Finding:
    return Finding("moved", f"{app.name} was installed when the home was {former}", app.name, build)


def _commands(app: App, state: State, manifest: Manifest) -> Iterator[Finding]:
    folder, names = stubs.bin_folder(app, state), stubs.names_of(manifest)
    foreign = stubs.in_the_way(app, folder, names)
    for path in (folder / name for name in names):
        if path in foreign:
            advice = f"move it aside:  moorage update {app.name} --force"
            yield Finding("path", f"{path} is not {app.name}'s\n  {advice}", app.name)
        elif stubs.holder(app, path) == app.name and not stubs.is_current(app, state, path):
            yield Finding("commands", f"{path} is missing or outdated", app.name)
    for trouble in stubs.path_problems(folder, commands_of(manifest)):
        yield Finding("path", trouble, app.name)


def _build(path: Path, manifest: Manifest, hashes: contents.Hashes) -> Iterator[tuple[str, str]]:
    if "complete" not in manifest or manifest.get("build") != path.name:
        yield "files", "its manifest is damaged"
        return
    if damaged := contents.damaged_in(path, hashes) or bytecode.unloadable(path):
        first = os.path.relpath(damaged[0].path, path)
        yield "files", f"{counted(len(damaged), 'file')} missing or changed, such as {first}"
    elif locks.are_refused(path / "lease") and "home" not in manifest:
        yield "files", "an older Moorage built it, so it starts with errors where locks do not work"
    if added := additions.in_build(path):
        problem = f"added since it was built, and lost at the next update: {', '.join(added)}"
        if packages := additions.packages(path):
            problem += f"\n  keep it:  {additions.command_to_keep(path.parts[-3], packages)}"
        yield "added", problem
    found = interpreter.version_at(path / "bin/python")
    if found != manifest["python"]:
        fate = f"has changed from {manifest['python']} to {found}" if found else "is gone"
        yield "python", f"its base Python, {json.loads(manifest['base'])}, {fate}"


def _how_to_install(app: App, pin: pins.Pin) -> str:
    from moorage_launcher.choose import install_command

    if os.path.exists(lock_file.beside(pin.owner, app.name)):
        return f"install it:  (cd {shlex.quote(os.path.dirname(pin.owner))} && moorage sync)"
    return f"install it:  {install_command(app.name, pin.wanted)}"


def _leftovers(app: App, entries: list[dict[str, str]]) -> str:
    """An update that is at work right now has a folder with no manifest too."""
    try:
        with app.lock(wait=False):
            names = set(prune.leftovers(app)) - prune.recently_deactivated(entries)
    except (OSError, Failure):
        return ""
    return ", ".join(
        sorted(version_of(n) or n for n in names if not leases.is_held(app.versions / n))
    )
