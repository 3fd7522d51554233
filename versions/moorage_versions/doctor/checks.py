"""Find what is wrong with a home. Nothing here changes it."""

import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from moorage_launcher.builds import version_of
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, counted
from moorage_versions.build import contents
from moorage_versions.install import launcher_copy
from moorage_versions.sources import interpreter
from moorage_versions.store import leases as lease
from moorage_versions.store import pins, prune, stubs
from moorage_versions.store.apps import App, Manifest, commands_of


class Finding(NamedTuple):
    check: str  # locks, launcher, state, files, python, commands, path, pins or leftovers
    problem: str
    app: str = ""
    build: str = ""

    @property
    def is_fixable(self) -> bool:
        return self.check not in ("locks", "path", "pins")


def examine(home: Home) -> list[Finding]:
    apps = App.all(home)
    findings = [*_locks(home), *_launcher(home)] if apps else []
    hashes: contents.Hashes = {}  # versions share most of their files
    for app in apps:
        findings += _app(app, hashes)
    return findings


def launcher_source(home: Home) -> Path:
    """The package that the home's launcher should be a copy of."""
    builds = App(home, MOORAGE).builds()
    packages = [launcher_copy.OWN_PACKAGE] + [
        contents.site_packages(home.apps / MOORAGE / "versions" / build) / "moorage_launcher"
        for build in builds
    ]
    installed = launcher_copy.revision(home)
    return next((p for p in packages if launcher_copy.revision_of(p) == installed), packages[0])


def _locks(home: Home) -> Iterator[Finding]:
    try:
        with open(home.root / "format", "rb") as first, open(home.root / "format", "rb") as second:
            fcntl.flock(first, fcntl.LOCK_EX)
            fcntl.flock(second, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except (BlockingIOError, FileNotFoundError):
        return
    except OSError:
        pass
    yield Finding(
        "locks",
        f"locks do not work in {home.root}, so prune cannot tell what runs\n"
        "  move the home to a local disk with MOORAGE_HOME",
    )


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
    if launcher_copy.compile_for(home, interpreter.choose(home, None).path).returncode:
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
    replaced = {old for m in manifests.values() for old in m.get("replaces", "").split()}
    for build in [build for build in manifests if build not in replaced]:
        for check, problem in _build(app.versions / build, manifests[build], hashes):
            yield Finding(check, f"{app.name} {build}: {problem}", app.name, build)

    if app.active in manifests and launcher_copy.revision(app.home):
        folder, commands = stubs.bin_folder(app, state), commands_of(manifests[app.active or ""])
        foreign = stubs.in_the_way(app, folder, commands)
        for path in (folder / command for command in commands):
            if path in foreign:
                advice = f"move it aside:  moorage update {app.name} --force"
                yield Finding("path", f"{path} is not {app.name}'s\n  {advice}", app.name)
            elif not stubs.is_current(app, path):
                yield Finding("commands", f"{path} is missing or outdated", app.name)
        for trouble in stubs.path_troubles(folder, commands):
            yield Finding("path", trouble, app.name)

    for pin in pins.read(app, manifests):
        if pin.trouble:
            advice = f"mend it, or delete {pin.record}"
            yield Finding("pins", f"the pin of {pin.label} {pin.trouble}\n  {advice}", app.name)
        elif not pin.lapsed and not pin.builds:
            problem = f"{pin.label} pins a version of {app.name} that is not installed"
            yield Finding("pins", f"{problem}\n  start it there to see which", app.name)
    if leftovers := _leftovers(app, state["history"]):
        yield Finding("leftovers", f"{app.name}: left by an interrupted run: {leftovers}", app.name)


def _build(path: Path, manifest: Manifest, hashes: contents.Hashes) -> Iterator[tuple[str, str]]:
    if "complete" not in manifest or manifest.get("build") != path.name:
        yield "files", "its manifest is damaged"
        return
    if damaged := contents.damaged_in(path, hashes):
        first = os.path.relpath(damaged[0].path, path)
        yield "files", f"{counted(len(damaged), 'file')} missing or changed, such as {first}"
    found = interpreter.version_at(path / "bin/python")
    if found != manifest["python"]:
        fate = f"has changed from {manifest['python']} to {found}" if found else "is gone"
        yield "python", f"its base Python, {json.loads(manifest['base'])}, {fate}"


def _leftovers(app: App, entries: list[dict[str, str]]) -> str:
    """An update that is at work right now has a folder with no manifest too."""
    try:
        with app.lock(wait=False):
            names = set(prune.leftovers(app)) - prune.just_left(entries)
    except (OSError, Failure):
        return ""
    return ", ".join(
        sorted(version_of(n) or n for n in names if not lease.is_held(app.versions / n))
    )
