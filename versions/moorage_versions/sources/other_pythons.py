"""Find a Python to stand in for one that an app has lost, or that its packages do not accept."""

import contextlib
import glob
import os
import re
from collections.abc import Iterator
from pathlib import Path

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from moorage_versions.base import system
from moorage_versions.base.messages import Failure, Kind
from moorage_versions.base.names import app_of, normalize
from moorage_versions.sources import interpreter, known_metadata, python_downloads
from moorage_versions.sources.interpreter import Interpreter
from moorage_versions.store.apps import App, base_of


class Unfit(Failure):
    kind = Kind.PYTHON
    needed = ""  # the Pythons that would do


def for_update(app: App, request: str | None) -> Interpreter:
    """If none fits the active version, Moorage's own may yet fit the new one."""
    remembered = app.state().get("python")
    if not request and remembered and app.active and not os.path.exists(remembered):
        remembered = next((python.path for python in fitting(app, app.active, remembered)), None)
    return interpreter.choose(app.home, request, remembered)


def fitting(app: App, build: str, base: str | None) -> Iterator[Interpreter]:
    """One of each minor version that the build's package accepts, the best first.

    That is the version that it was built on, then whatever is at `base` now, then Moorage's own,
    then the nearest. An interpreter is started only when its turn comes.
    """
    accepted, had = requires_python(app, build), app.builds().get(build, {}).get("python", "")
    ours = interpreter.choose(app.home, None)
    paths = dict.fromkeys([*filter(None, [base]), ours.path, *_installed(app, base)])
    named = {path: minor for path in paths if (minor := _minor_at(path, path == base))}
    wanted = int(had[2:] if had[2:].isdecimal() else named.get(base or "", ours.version[2:]))

    def rank(path: str) -> tuple[bool, bool, bool, int, int]:
        minor = named[path]
        return minor != wanted, path != base, path != ours.path, abs(minor - wanted), -minor

    seen = set()
    for path in sorted(named, key=rank):
        if named[path] not in seen:
            with contextlib.suppress(Failure):
                python = interpreter.choose(app.home, path)
                if accepted.contains(python.release, prereleases=True):
                    seen.add(named[path])
                    yield python


def requires_python(app: App, build: str) -> SpecifierSet:
    own = (
        each for name, each in _accepted(app.versions / build).items() if app_of(name) == app.name
    )
    return next(own, SpecifierSet())


def require_fit(build: Path, python: Interpreter) -> None:
    """uv ignores an upper bound on Python, where pip does not."""
    for name, accepted in sorted(_accepted(build).items()):
        if not accepted.contains(python.release, prereleases=True):
            unfit = Unfit(f"{name} needs Python {accepted}, and would run on {python.release}")
            # The other packages may have versions for older Pythons, so their limits do not count.
            unfit.needed = str(accepted & ">={}.{}".format(*interpreter.OLDEST))
            raise unfit


def oldest_patch_level(build: Path, python: Interpreter) -> str:
    """Of this minor version, that all of the build's packages accept: 3.11, or perhaps 3.11.2."""
    accepted, own = _accepted(build).values(), int(python.release.rpartition(".")[2])
    releases = (f"{python.version}.{patch}" for patch in range(own + 1))
    fitting = (release for release in releases if all(release in each for each in accepted))
    return next(fitting, python.version).removesuffix(".0")


def _accepted(build: Path) -> dict[str, SpecifierSet]:
    """The Requires-Python of each package that has one."""
    found = {}
    for file in system.site_packages(build).glob("*.dist-info/METADATA"):
        with contextlib.suppress(OSError, InvalidSpecifier):
            fields = known_metadata.fields_in(file.read_text("utf-8", "replace"))
            if listed := fields.get("requires-python"):
                found[normalize(file.parent.name.partition("-")[0])] = SpecifierSet(listed[0])
    return found


def _installed(app: App, base: str | None) -> Iterator[str]:
    """Beside the lost one, on PATH, where uv and pyenv keep theirs, and those of other apps."""
    collections = [
        *(str(folder) for folder in Path(base or "").parents[2:3] if folder.parent != folder),
        str(python_downloads.folder(app.home)),
        os.environ.get("UV_PYTHON_INSTALL_DIR") or str(system.uv_data() / "python"),
        os.path.join(os.environ.get("PYENV_ROOT") or "~/.pyenv", "versions"),
    ]
    # A shim starts another Python in each folder, or none.
    folders = [f for f in os.get_exec_path() if os.path.isabs(f) and "shims" not in Path(f).parts]
    for collection in map(os.path.expanduser, collections):
        if os.path.isdir(collection) and not system.is_open_to_all(collection):
            folders += sorted(glob.glob(os.path.join(glob.escape(collection), "*")), reverse=True)
    for folder in folders:
        yield from system.pythons_in(folder)
    yield from system.registered_pythons()
    for other in App.all(app.home):
        yield from filter(None, map(base_of, other.builds().values()))


def _minor_at(path: str, distrust_name: bool) -> int | None:
    if not os.path.exists(path):
        return None
    if not distrust_name and (named := re.search(r"/python3\.(\d+)$", os.path.realpath(path))):
        return int(named[1])
    version = interpreter.version_at(Path(path))
    return int(version[2:]) if version else None
