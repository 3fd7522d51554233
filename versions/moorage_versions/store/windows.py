"""What stands in for a pruned build on Windows: hard links to the programs in `retired/`."""

import os
import sys
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import names_in, remove, rename, replace_file
from moorage_versions.base.names import TEMPORARY
from moorage_versions.base.windows import exe
from moorage_versions.store import command_text
from moorage_versions.store.apps import App, commands_of

assert sys.platform == "win32"

_MARK = "stand-in"


def is_stand_in(path: Path) -> bool:
    return os.path.exists(path / _MARK)


def write_forwarders(app: App, retired: Path) -> None:
    """Each is written once, since it may be running."""
    calls = {name: command_text.call(app, name, "interpret") for name in ("python", "pythonw")}
    calls |= {name: command_text.call(app, name) for name in commands_of(app.active_manifest)}
    for name, call in calls.items():
        if not (path := system.script(retired, name)).exists():
            has_none = exe.has_no_console(system.script(app.active_path, name))
            python = system.script(app.path / "start", "pythonw" if has_none else "python")
            replace_file(path, exe.running(call, python))


def make_stand_in(path: Path, retired: Path) -> None:
    draft = retired.with_name(f".{os.urandom(6).hex()}{TEMPORARY}")
    try:
        system.scripts(draft).mkdir(parents=True)
        (draft / _MARK).touch()
        for name in names_in(system.scripts(retired)):
            os.link(system.scripts(retired) / name, system.scripts(draft) / name)
        rename(draft, path)
    finally:
        remove(draft)


def set_aside(build: Path, aside: Path) -> bool:
    """False if it has to stay for now, since a file in it is open."""
    return system.rename_unless_in_use(build, aside)
