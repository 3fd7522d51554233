"""What stands in for a pruned build on Linux and macOS: a link to `retired/`."""

import contextlib
import os
import sys
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import names_in, remove, replace_file
from moorage_versions.base.unix import shebangs
from moorage_versions.store.apps import App

assert sys.platform != "win32"

is_stand_in = Path.is_symlink


def write_forwarders(app: App, retired: Path) -> None:
    python, script = system.python(retired), _forwarder(app)
    if not python.exists() or python.read_bytes() != script:
        replace_file(python, script, 0o777)
    active = system.scripts(app.path / "current")
    for name in set(names_in(active)) - set(names_in(python.parent)):
        target = python if system.is_python(name) else active / name
        python.with_name(name).symlink_to(os.path.relpath(target, python.parent))


def make_stand_in(path: Path, retired: Path) -> None:
    path.symlink_to(f"../{retired.name}")


def set_aside(build: Path, aside: Path) -> bool:
    """False if it has to stay for now."""
    with contextlib.suppress(OSError):
        build.rename(aside)
    remove(build)  # a full disk may refuse a rename
    return True


def _forwarder(app: App) -> bytes:
    folder = system.quote(str(app.path))
    return os.fsencode(
        f"{shebangs.line_for_a_script()}"
        "# Written by Moorage. It stands in for the interpreter of a build that was pruned.\n"
        f"{shebangs.RESTORE_LOCALE}"
        f"read -r _moorage _moorage <{folder}/current/manifest &&\n"
        f'    exec {folder}/versions/"$_moorage"/bin/python "$@"\n'
    )
