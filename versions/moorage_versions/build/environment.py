"""Create a build's virtual environment, and have uv unpack the wheels into it."""

import contextlib
import shutil
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.build import contents
from moorage_versions.sources import app_indexes, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.plugin_wheels import KEPT_WHEELS
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.store import cache, hook, unpacked
from moorage_versions.store.apps import App
from moorage_versions.store.records import File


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


def note_unpacked(home: Home, wheels: WheelList) -> None:
    for package in wheels.packages:
        unpacked.note(home, package["name"], pylock.cache_key(package))


def _unpack(home: Home, doing: str, path: Path, wheels: WheelList) -> None:
    """Only new wheels are fetched. Online, uv would fetch all again from an index that sends no
    cache headers, and then nothing would be shared with the versions before.
    """
    # A repair has only the build's list, and the logins for its URLs are those of the app.
    indexes = wheels.indexes or app_indexes.of(App(home, wheels.app)).indexes

    def install(listed: Path, *options: str) -> None:
        words = ["pip", "install", "--link-mode=clone", "--python", str(system.python(path))]
        if wheels.exclude_newer:  # for what an sdist is built with
            words.append(f"--exclude-newer={wheels.exclude_newer}")
        uv.run(home, doing, *words, *options, "-r", listed, cache="uv", indexes=indexes)

    new = [p for p in wheels.packages if pylock.cache_key(p) not in unpacked.keys(home, p["name"])]
    unpacked.drop(home, _superseded(App(home, wheels.app), new), wait=False)
    note_unpacked(home, wheels)
    remote = [package for package in new if "path" not in pylock.file_of(package)]
    if len(remote) < len(wheels.packages):
        if remote:
            with cache.scratch(home) as folder:
                wheels._replace(packages=remote).write(folder / "pylock.toml")
                install(folder / "pylock.toml")
        with contextlib.suppress(uv.UvFailure):
            return install(path / "pylock.toml", "--offline")
    return install(path / "pylock.toml")


def _superseded(app: App, new: list[Package]) -> list[str]:
    """The packages of which the cache has a wheel that no other app's next build will want."""
    cached = {p["name"]: keys for p in new if (keys := unpacked.keys(app.home, p["name"]))}
    others = [other for other in App.all(app.home) if other != app] if cached else []
    lists = filter(None, (WheelList.of_build(other.path / "current") for other in others))
    wanted = {pylock.cache_key(package) for wheels in lists for package in wheels.packages}
    return [name for name, keys in cached.items() if keys - wanted]
