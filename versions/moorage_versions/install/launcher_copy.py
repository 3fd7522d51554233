"""The home's copy of the launcher. It only ever moves to a higher revision.

Each revision has a folder of its own that never changes, and renaming `launcher.py` switches.
"""

import contextlib
import os
import re
import shlex
import subprocess
from pathlib import Path
from typing import TYPE_CHECKING

import moorage_launcher
from moorage_versions.base import shell
from moorage_versions.base.files import make_folder, remove, replace_file
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import notice
from moorage_versions.build import contents
from moorage_versions.store.apps import App

if TYPE_CHECKING:  # a rollback needs none of the sources, which are slow to load
    from moorage_versions.sources.interpreter import Interpreter

OWN_PACKAGE = Path(moorage_launcher.__file__).parent

_SILENT_FROM = 5  # the first revision whose stub can put LC_ALL back

_IMPORT_ALL = """
import importlib, os, sys
home, package = os.path.split(sys.argv[1])
sys.path.insert(0, home)
for name in os.listdir(sys.argv[1]):
    if name.endswith(".py") and name != "__init__.py":
        importlib.import_module(package + "." + name[:-3])
"""
_COMPILE = """
import sys
from importlib.machinery import SourceFileLoader
for path in sys.argv[1:]:
    SourceFileLoader("module", path).get_code("module")
"""


def lock(home: Home) -> contextlib.AbstractContextManager[None]:
    """Guards the launcher and every stub. Take it after an app's lock, never before."""
    return locked(home.root / "locks" / ".launcher")


def revision(home: Home) -> int:
    """0 where there is no launcher."""
    with contextlib.suppress(FileNotFoundError):
        if found := re.match(rb"# Moorage launcher, revision (\d+)", home.launcher.read_bytes()):
            return int(found[1]) if folder(home, int(found[1])).is_dir() else 0
    return 0


def folder(home: Home, number: int) -> Path:
    return home.root / f"launcher_r{number}"


def revision_of(package: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        if found := re.search(rb"^REVISION = (\d+)", (package / "__init__.py").read_bytes(), re.M):
            return int(found[1])
    return 0


def files_of(home: Home, package: Path) -> dict[Path, bytes]:
    """What the home holds once `package` is its launcher. `launcher.py` comes last."""
    number = revision_of(package)
    sources = sorted(path for path in package.iterdir() if path.is_file())
    files = {folder(home, number) / path.name: path.read_bytes() for path in sources}
    entry = (package / "entry.py.in").read_bytes().replace(b"@REVISION@", b"%d" % number)
    return files | {home.launcher: entry}


def upgrade(home: Home, package: Path, *, repair: bool = False) -> None:
    """Take `package` as the launcher if it is newer and passes its trial."""
    with lock(home):
        installed, number = revision(home), revision_of(package)
        if number <= installed and not (repair and number == installed):
            return
        *files, (_, entry) = files_of(home, package).items()
        make_folder(folder(home, number))
        remove(folder(home, number) / "__pycache__")
        for path, content in files:
            replace_file(path, content)
        if number > installed > 0 and (problem := _try(home, number, entry)):
            remove(folder(home, number))
            notice(f"warning: the new launcher failed its trial, so the old one stays: {problem}")
            return
        replace_file(home.launcher, entry)


def stub(
    home: Home, app: str, command: str, number: int = 0, launcher: Path | None = None
) -> bytes:
    number = number or revision(home)
    # Moorage 0.1 takes any other first line for damage, so it gets its own while it is active.
    active = contents.site_packages(home.apps / MOORAGE / "current") / "moorage_launcher"
    is_plain = number < _SILENT_FROM or 0 < revision_of(active) < _SILENT_FROM
    values = {
        "HOME": shlex.quote(str(home.root)),
        "LAUNCHER": shlex.quote(str(launcher or home.launcher)),
        "REPAIR": shlex.quote(shlex.quote(str(folder(home, number) / "repair.sh"))),
        "APP": app,
        "COMMAND": shlex.quote(command),
        "REVISION": str(number),
        "SHELL": shell.PLAIN if is_plain else shell.silent(),
    }
    template = (folder(home, number) / "stub.sh.in").read_text()
    return os.fsencode(re.sub("@([A-Z]+)@", lambda name: values[name[1]], template))


def either_stub(home: Home, app: str, command: str) -> list[bytes]:
    """With today's first line, and with the one that Moorage 0.1 writes."""
    rest = (text := stub(home, app, command)).partition(b"\n")[2]
    return [text, b"#!%s\n%s" % (shell.PLAIN.encode(), rest)]


def compile_for(home: Home, python: str, number: int = 0) -> subprocess.CompletedProcess[str]:
    """Load each module of the launcher once."""
    return _run([python, "-I", "-c", _IMPORT_ALL, str(folder(home, number or revision(home)))])


def ensure_compiled(home: Home, python: "Interpreter") -> None:
    """For a home that becomes read-only."""
    package = folder(home, revision(home))
    wanted = (f"__pycache__/{file.stem}.{python.cache_tag}.pyc" for file in package.glob("*.py"))
    if not all((package / name).exists() for name in wanted):
        _run([python.path, "-I", "-S", "-c", _COMPILE, *map(str, package.glob("*.py"))])


def _try(home: Home, number: int, entry: bytes) -> str:
    """What went wrong: on some app's Python, or on the whole way from a stub into Moorage."""
    apps = [app for app in App.all(home) if app.active]
    pythons = {os.path.realpath(app.path / "current/bin/python") for app in apps}
    candidate = home.root / "launcher-on-trial.py"
    try:
        runs = [compile_for(home, python, number) for python in filter(os.path.exists, pythons)]
        if App(home, MOORAGE).active:
            candidate.write_bytes(entry)
            script = os.fsdecode(stub(home, MOORAGE, MOORAGE, number, candidate))
            first_line = script.partition("\n")[0][2:].split(" ", 1)
            runs.append(_run([*first_line, "-c", script, MOORAGE, "+current", "--version"]))
            if not runs[-1].returncode and not runs[-1].stdout.startswith(MOORAGE):
                return "it did not start Moorage"
    except (OSError, KeyError, subprocess.TimeoutExpired) as error:
        return repr(error)
    finally:
        remove(candidate)
    failed = (run for run in runs if run.returncode)
    return next((run.stdout.strip().rpartition("\n")[2] or "it failed" for run in failed), "")


def _run(command: list[str]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=30,
    )
