"""Create a build's virtual environment, and have uv unpack the wheels into it."""

import contextlib
import shutil
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.build import contents
from moorage_versions.build.records import File
from moorage_versions.sources import app_indexes, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugin_wheels import KEPT_WHEELS
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store import cache, hook
from moorage_versions.store.apps import App


def create(home: Home, path: Path, wheels: WheelList, python: Interpreter) -> list[File]:
    """Returns the files that belong to no package."""
    doing = f"install {wheels.app} {wheels.version}"
    uv.run(home, doing, "venv", "--no-project", "--python", python.path, path, index=False)
    scripts = system.scripts(path)
    # Activating a version would invite changes to it.
    for unwanted in [*scripts.glob("*activate*"), scripts / "pydoc.bat", path / "CACHEDIR.TAG"]:
        unwanted.unlink(missing_ok=True)
    wheels.write(path / "pylock.toml")
    _unpack(home, doing, path, wheels)
    hide_keys(path)

    (path / "lease").write_text("\n")  # an empty file cannot be mapped into memory
    added = [path / "pylock.toml", path / "pyvenv.cfg", path / "lease"]
    for file, content in hook.files(system.site_packages(path)).items():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
        added.append(file)
    folders = {plugin.name: KEPT_WHEELS for plugin in wheels.plugins} | {wheels.app: "wheels"}
    for package in wheels.packages:
        wheel, folder = pylock.file_of(package).get("path", ""), folders.get(package["name"])
        if folder and wheel.startswith(f"{home.cache}/wheels/"):
            # No index has this wheel, and a repair will need it.
            (path / folder).mkdir(exist_ok=True)
            added.append(Path(shutil.copy(wheel, path / folder)))
    return [contents.own_file(file) for file in added]


def hide_keys(build: Path) -> None:
    """Keep other users out of the files that name a URL with a login or a query."""
    notes = system.site_packages(build).glob("*.dist-info/direct_url.json")
    for path in [*build.glob("pylock.toml"), *notes]:
        if pylock.holds_a_key(path.read_text("latin-1")):
            path.chmod(0o600)


def restore_wheels(home: Home, build: Path) -> Path | None:
    """Put the wheels that a build has kept into the cache again. Gives the app's own, if kept."""
    for wheel in build.glob(f"{KEPT_WHEELS}/*.whl"):
        cache.add_wheel(home, wheel)
    return next((cache.add_wheel(home, wheel)[0] for wheel in build.glob("wheels/*.whl")), None)


def _unpack(home: Home, doing: str, path: Path, wheels: WheelList) -> None:
    """Only new wheels are fetched. Online, uv would fetch all again from an index that sends no
    cache headers, and then nothing would be shared with the versions before.
    """
    # A repair has only the build's list, and the logins for its URLs are those of the app.
    indexes = wheels.indexes or app_indexes.of(App(home, wheels.app)).indexes

    def install(listed: Path, *options: str) -> None:
        target = ["--link-mode=hardlink", "--python", system.python(path)]
        if wheels.exclude_newer:  # for what an sdist is built with
            target.append(f"--exclude-newer={wheels.exclude_newer}")
        uv.run(home, doing, "pip", "install", *target, *options, "-r", listed, indexes=indexes)

    in_use = cache.hashes_in_use(home)
    files = [(package, pylock.file_of(package)) for package in wheels.packages]
    new = [p for p, file in files if "path" not in file and pylock.sha256_of(file) not in in_use]
    if len(new) < len(files):
        if new:
            with cache.scratch(home) as folder:
                wheels._replace(packages=new).write(folder / "pylock.toml")
                install(folder / "pylock.toml")
        with contextlib.suppress(uv.UvFailure):
            return install(path / "pylock.toml", "--offline")
    return install(path / "pylock.toml")
