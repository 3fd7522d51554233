"""The home's copy of the launcher. It only ever moves to a higher revision.

Each revision has a folder of its own that never changes, and renaming `launcher.py` switches.
"""

import contextlib
import re
import subprocess
from pathlib import Path

import moorage_launcher
from moorage_launcher import LAUNCHER_REVISION
from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.files import make_folder, remove, replace_file
from moorage_versions.base.home import Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.store.apps import App

_ENTRY = """\
# Moorage launcher, revision {0}.
if __name__ == "__main__":
    import os
    import sys

    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.dirname(__file__))
    __import__("launcher_r{0}.other_starts").other_starts.as_a_script()
    sys.exit()

from launcher_r{0}.launch import start


def enter(app):
    __import__("launcher_r{0}.other_starts").other_starts.as_a_subinterpreter(app)


def interpret(app, name):
    __import__("launcher_r{0}.other_starts").other_starts.as_a_pruned_interpreter(app, name)
"""
_LOAD_ALL = """
import sys
from importlib.machinery import SourceFileLoader
for path in sys.argv[1:]:
    SourceFileLoader("module", path).get_code("module")
"""


def lock(home: Home) -> contextlib.AbstractContextManager[None]:
    """Guards the launcher and every command. Take it after an app's lock, never before."""
    return locked(home.root / "locks" / ".launcher")


def revision(home: Home) -> int:
    """0 where there is no launcher."""
    with contextlib.suppress(FileNotFoundError):
        if found := re.match(rb"# Moorage launcher, revision (\d+)", home.launcher.read_bytes()):
            return int(found[1]) if folder(home, int(found[1])).is_dir() else 0
    return 0


def folder(home: Home, number: int) -> Path:
    return home.root / f"launcher_r{number}"


def files(home: Home) -> dict[Path, bytes]:
    """What the home holds once it has our launcher. `launcher.py` comes last."""
    sources = sorted(Path(moorage_launcher.__file__).parent.glob("*.py"))
    copies = {folder(home, LAUNCHER_REVISION) / path.name: path.read_bytes() for path in sources}
    copies[home.root / launcher.REPAIR] = Path(__file__).with_name(launcher.REPAIR).read_bytes()
    return copies | {home.launcher: _ENTRY.format(LAUNCHER_REVISION).encode()}


def upgrade(home: Home, *, force: bool = False) -> None:
    """Take ours if it is newer and passes its trial. With `force`, unless the home's is newer."""
    with lock(home):
        installed = revision(home)
        if installed > LAUNCHER_REVISION or (installed == LAUNCHER_REVISION and not force):
            return
        *modules, (_, entry) = files(home).items()
        make_folder(package := folder(home, LAUNCHER_REVISION))
        remove(package / "__pycache__")
        for path, content in modules:
            replace_file(path, content)
        if installed and not force and (problem := _try(home, entry)):
            remove(package)
            notice(f"warning: the new launcher failed its trial, so the old one stays: {problem}")
            return
        remove(home.root / "__pycache__")
        replace_file(home.launcher, entry)
        for app in App.all(home):
            ensure_compiled(app)


def ensure_compiled(app: App) -> None:
    """A launch writes no bytecode until it knows that it is the owner's."""
    version, entry = app.active_manifest.get("python", "").replace(".", ""), app.home.launcher
    compiled = app.home.root.glob(f"__pycache__/launcher.*{version}.pyc")
    times = [int.from_bytes(file.read_bytes()[8:12], "little") for file in compiled]
    if version and entry.exists() and int(entry.stat().st_mtime) not in times:
        loads(app.home, Path(launcher.base_python(str(system.python(app.active_path)))))


def loads(home: Home, python: Path) -> bool:
    """Whether each module of the launcher compiles, or has bytecode that is whole."""
    modules = [*folder(home, revision(home)).glob("*.py"), home.launcher]
    with contextlib.suppress(OSError, subprocess.TimeoutExpired):
        return not _run([python, "-IS", "-c", _LOAD_ALL, *modules]).returncode
    return False


def _try(home: Home, entry: bytes) -> str:
    """What went wrong on the whole way into Moorage."""
    moorage, candidate = App(home, MOORAGE), home.root / "launcher-on-trial.py"
    if not moorage.active:
        return ""
    try:
        candidate.write_bytes(entry)
        words = [MOORAGE, MOORAGE, "+current", "--version"]
        said = _run([system.python(moorage.path / "start"), "-I", candidate, *words]).stdout
    except (OSError, subprocess.TimeoutExpired) as error:
        said = repr(error)
    finally:
        remove(candidate)
    return "" if said.startswith(MOORAGE) else said.strip().rpartition("\n")[2] or "it said nothing"


def _run(command: list[str | Path]) -> subprocess.CompletedProcess[str]:
    return subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        errors="replace",
        timeout=30,
    )
