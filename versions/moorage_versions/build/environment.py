"""Create a build's virtual environment, and have uv unpack the wheels into it."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from moorage_versions.base import system, urls, uv_config
from moorage_versions.base.files import delete
from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.base.names import normalize
from moorage_versions.build import contents
from moorage_versions.build.sharing import Unsharing
from moorage_versions.sources import app_indexes, child_settings, pylock, uv
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.sources.pylock import Package, WheelList
from moorage_versions.store import cache, hook, unpacked
from moorage_versions.store.apps import App
from moorage_versions.store.records import File


def create(
    home: Home, path: Path, wheels: WheelList, python: Interpreter, own: Unsharing
) -> list[File]:
    """Returns the files that belong to no package."""
    doing = f"install {wheels.app} {wheels.version}"
    uv.run(home, doing, "venv", "--no-project", "--python", python.path, path, index=False)
    system.note_base(path, python.path)
    scripts = system.scripts(path)
    # Activating a version would invite changes to it.
    for unwanted in [*scripts.glob("*activate*"), scripts / "pydoc.bat", path / "CACHEDIR.TAG"]:
        delete(unwanted)
    _unpack(home, doing, path, wheels, own)
    own.copy(own.linked())
    hide_keys(path)

    (path / "lease").write_bytes(b"\n")  # an empty file cannot be mapped into memory
    added = [path / "pylock.toml", path / "pyvenv.cfg", path / "lease"]
    for file, content in hook.files(system.site_packages(path)).items():
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(content)
        added.append(file)
    others = [*wheels.direct, *(plugin.name for plugin in wheels.plugins)]
    folders = dict.fromkeys(others, cache.OTHER_WHEELS) | {wheels.app: "wheels"}
    for package in wheels.packages:
        wheel, folder = pylock.file_of(package).get("path", ""), folders.get(package["name"])
        if folder and Path(wheel).is_relative_to(home.cache / "wheels"):
            # No index has this wheel, and a repair will need it.
            (path / folder).mkdir(exist_ok=True)
            added.append(Path(shutil.copy(wheel, path / folder)))
    return [contents.own_file(file) for file in added]


def hide_keys(build: Path) -> None:
    """Keep other users out of the files that name a URL which may hold a key."""
    notes = system.site_packages(build).glob("*.dist-info/direct_url.json")
    for path in [*build.glob("pylock.toml"), *notes]:
        if urls.veiled(text := path.read_text("latin-1")) != text:
            path.chmod(0o600)


def note_unpacked(home: Home, wheels: WheelList) -> None:
    for package in wheels.packages:
        unpacked.note(home, package["name"], wheels.cache_key(package))


def _unpack(home: Home, doing: str, path: Path, wheels: WheelList, own: Unsharing) -> None:
    """Only new wheels are fetched. Online, uv would fetch all again from an index that sends no
    cache headers, and then nothing would be shared with the versions before.
    """
    # A repair has only the build's list, and the logins for its URLs are those of the app.
    indexes = wheels.indexes or app_indexes.of(App.named(home, wheels.app)).indexes
    indexes = replace(indexes, settings=_for_chosen_files(indexes, wheels))

    def install(packages: list[Package], *options: str) -> None:
        words = [
            "pip",
            "install",
            f"--link-mode={system.LINK_MODE}",
            "--python",
            str(system.python(path)),
        ]
        if wheels.exclude_newer:  # for what an sdist is built with
            words.append(f"--exclude-newer={wheels.exclude_newer}")
        with cache.scratch(home) as folder:
            wheels._replace(packages=packages).write(listed := folder / "pylock.toml")
            uv.run(home, doing, *words, *options, "-r", listed, cache="uv", indexes=indexes)

    new = [p for p in wheels.packages if wheels.cache_key(p) not in unpacked.keys(home, p["name"])]
    superseded = _superseded(App.named(home, wheels.app), new)
    cached = [package for package in wheels.packages if package not in new]
    try:
        if cached:
            install(cached, "--offline")
    except uv.UvFailure:
        if any(system.site_packages(path).glob("*.dist-info")):  # uv would take it for installed
            raise
        new = wheels.packages
    linked = own.linked()

    def meanwhile() -> None:
        wheels.write(path / "pylock.toml")
        own.copy(linked)

    with ThreadPoolExecutor(1) as pool:  # uv will mostly wait for the network
        done = pool.submit(meanwhile)
        unpacked.drop(home, superseded, wait=False)
        note_unpacked(home, wheels)
        if new:
            install(new)
    done.result()


def _for_chosen_files(indexes: Indexes, wheels: WheelList) -> dict[str, Any]:
    """no-binary has had its say in the choice, and now only makes exceptions from no-build."""
    own = {key: value for key, value in indexes.settings.items() if key not in uv_config.LIMITS}
    settings = child_settings.in_force(indexes)
    named = set(map(normalize, settings.get("no-binary-package", [])))
    sources = [package["name"] for package in wheels.packages if not pylock.is_a_wheel(package)]
    excepted = [name for name in sources if name in named or settings.get("no-binary")]
    return own | {"no-binary": None, "no-binary-package": excepted}


def _superseded(app: App, new: list[Package]) -> list[str]:
    """The packages of which the cache has a wheel that no other app's next build will want."""
    cached = {p["name"]: keys for p in new if (keys := unpacked.keys(app.home, p["name"]))}
    others = [other for other in App.all(app.home) if other != app] if cached else []
    lists = filter(None, (WheelList.of_build(other.active_path) for other in others))
    wanted = {wheels.cache_key(package) for wheels in lists for package in wheels.packages}
    return [name for name, keys in cached.items() if keys - wanted]
