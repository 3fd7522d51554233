"""Make a version directory from a list of wheels: build, try, commit."""

import contextlib
import json
import os
import re
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from packaging.version import Version

from moorage_versions.base.files import flush_tree, make_folder, remove, replace_file
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import Failure, counted, notice
from moorage_versions.base.settings import StoreSettings
from moorage_versions.build import bytecode, contents, entry_points, trial
from moorage_versions.build.contents import File
from moorage_versions.sources import pylock as locks
from moorage_versions.sources import uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Lock
from moorage_versions.store import cache, prune
from moorage_versions.store.apps import App, Manifest

# site runs .pth files in order of name, so this comes before any code of the version.
LEASE_PTH = "!moorage-lease.pth"


class Damaged(Failure):
    pass


def build(
    app: App,
    lock: Lock,
    python: Interpreter,
    settings: StoreSettings,
    replaces: str = "",
    before: Manifest | None = None,
) -> str:
    """Returns the new build's id. The caller holds the app's lock and the cache's.

    `before` sets the bar for the trial, and is by default the active build.
    """
    notice(f"Building {app.name} {lock.version} from {counted(len(lock.packages), 'wheel')}")
    before = app.builds().get(app.active or "", {}) if before is None else before
    try:
        return _attempt(app, lock, python, settings, replaces, before)
    except Damaged:
        pass
    except uv.UvFailure as failure:
        if failure.kind != "other":
            raise
        cache.evict_unlinked(app.home)
    # The fault may have been the cache's, and those entries are gone now.
    return _attempt(app, lock, python, settings, replaces, before)


def _attempt(
    app: App,
    lock: Lock,
    python: Interpreter,
    settings: StoreSettings,
    replaces: str,
    before: Manifest,
) -> str:
    # At its final path, since scripts name their interpreter. Without a manifest it is rubbish.
    path = app.versions / f"{Version(lock.version)}-{os.urandom(4).hex()}"
    make_folder(app.versions)
    path.mkdir()
    try:
        added = _install(app.home, path, lock, python)
        files = contents.of_packages(path)
        commands = entry_points.find(path, app.name, files)
        with ThreadPoolExecutor(1) as pool:
            checks = [pool.submit(contents.damaged, files, seal=True)]
            try:
                added += bytecode.add(app.home, path, python, files)
                contents.write_own_record(path, added)
                checks.append(pool.submit(contents.damaged, added, seal=True))
                flushed = pool.submit(flush_tree, path)  # the disk works during the trial
                notice(f"Trying {app.name} {lock.version}")
                trials = trial.run(app, path, commands, before, settings)
            finally:
                # Damage explains any other failure, so it takes that failure's place.
                _require_whole(app.home, path, [file for c in checks for file in c.result()])
        # Every file is on disk before the manifest says that they are.
        flushed.result()
        manifest = {
            "build": path.name,  # first, for the stub
            "created": f"{time.time():017.6f}",
            "python": python.version,
            "base": json.dumps(python.path),
            "wheels": lock.digest,
            "trials": json.dumps(trials),
            "replaces": replaces,
            "store-format": _store_format(path) if app.name == MOORAGE else "",
            **{f"command:{name}": target for name, target in commands.items()},
            "complete": "yes",
        }
        lines = "".join(f"{key} {value}\n" for key, value in manifest.items() if value)
        replace_file(path / "manifest", lines.encode(), 0o444)
    except BaseException:
        remove(path / "manifest")
        remove(path)
        prune.sweep(app)
        raise
    return path.name


def fits(manifest: Manifest, lock: Lock, python: Interpreter) -> bool:
    """Whether building `lock` on `python` would only give this build again."""
    found = [manifest.get(key) for key in ("wheels", "python", "base", "complete")]
    return found == [lock.digest, python.version, json.dumps(python.path), "yes"]


def evict(home: Home, damaged: list[File]) -> None:
    for package in {file.package for file in damaged if file.package}:
        cache.evict(home, package)
    for file in damaged:
        if not file.package:
            bytecode.evict(home, file)


def _install(home: Home, path: Path, lock: Lock, python: Interpreter) -> list[File]:
    """Returns the files that belong to no package."""
    doing = f"install {lock.app} {lock.version}"
    uv.run(home, doing, "venv", "--no-project", "--python", python.path, path, index=False)
    # Activating a version would invite changes to it.
    for unwanted in [*path.glob("bin/*activate*"), path / "bin/pydoc.bat", path / "CACHEDIR.TAG"]:
        unwanted.unlink(missing_ok=True)
    lock.write(path / "pylock.toml")
    _unpack(home, doing, path, lock)

    (path / "lease").touch(0o444)
    pth = contents.site_packages(path) / LEASE_PTH
    pth.write_text(
        f"import fcntl, os; fcntl.flock(os.open({str(path / 'lease')!a}, 0), fcntl.LOCK_SH)\n"
    )
    added = [path / "pylock.toml", path / "pyvenv.cfg", path / "lease", pth]
    # Or a package that vanished with its RECORD would go unnoticed.
    added += pth.parent.glob("*.dist-info/RECORD")
    own = locks.file_of(lock.own)
    if own.get("path", "").startswith(f"{home.cache}/wheels/"):
        # No index has this wheel, and a repair will need it.
        added.append(path / "wheels" / locks.filename(own))
        added[-1].parent.mkdir()
        shutil.copyfile(own["path"], added[-1])
    return [File(str(file), contents.hash_of(str(file)), "") for file in added]


def _unpack(home: Home, doing: str, path: Path, lock: Lock) -> None:
    """Only new wheels are fetched. Online, uv would fetch all again from an index that sends no
    cache headers, and then nothing would be shared with the versions before.
    """

    def install(listed: Path, *options: str) -> None:
        target = ["--link-mode=hardlink", "--python", path / "bin/python"]
        uv.run(home, doing, "pip", "install", *target, *options, "-r", listed)

    in_use = cache.hashes_in_use(home)
    files = [(package, locks.file_of(package)) for package in lock.packages]
    new = [p for p, file in files if "path" not in file and locks.sha256_of(file) not in in_use]
    if len(new) < len(files):
        if new:
            with cache.scratch(home) as folder:
                lock._replace(packages=new).write(folder / "pylock.toml")
                install(folder / "pylock.toml")
        with contextlib.suppress(uv.UvFailure):
            return install(path / "pylock.toml", "--offline")
    return install(path / "pylock.toml")


def _require_whole(home: Home, path: Path, damaged: list[File]) -> None:
    if damaged:
        evict(home, damaged)
        raise Damaged(
            f"{os.path.relpath(damaged[0].path, contents.site_packages(path))} does not match "
            f"the RECORD of {damaged[0].package.removesuffix('.dist-info') or 'this build'}",
            "the wheel is broken: rebuild it, or choose another version",
        )


def _store_format(path: Path) -> str:
    """The newest store format that this build of Moorage can change."""
    module = contents.site_packages(path) / "moorage_launcher" / "__init__.py"
    found = re.search(r"^STORE_FORMAT = (\d+)", module.read_text() if module.exists() else "", re.M)
    return found[1] if found else ""
