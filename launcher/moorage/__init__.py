"""What a program that Moorage installed can ask of it. Anywhere else, the import fails.

Moorage writes this file into each build. The work is done by the home's launcher, which only ever
moves forward, so a build goes on working whichever version of Moorage is active.
"""

import os as _os
import sys as _sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any
del TYPE_CHECKING

__all__ = ["app", "build", "manage", "pin", "restart", "resume", "unpin", "version", "waiting"]

_parts = _os.path.normcase(_sys.prefix).split(_os.sep)
if _parts[-4:-1:2] != ["apps", "versions"] or not _os.path.isfile(_sys.prefix + "/lease"):
    raise ImportError("Moorage did not install this program", name=__name__)

app: str = _parts[-3]
build: str = _parts[-1]
version: str = build.rpartition("-")[0]


def waiting() -> "str | None":
    """The version that a new start would get, if that is another build. It uses no network."""
    return None if _is_on_trial() else _launcher().waiting()


def restart(args: "Sequence[str] | None" = None) -> None:
    """Become a new start, with these arguments or the same ones. It never returns."""
    _launcher().restart(args)


def pin(path: "str | _os.PathLike[str]") -> None:
    """Keep this build for as long as that file or folder exists."""
    if not _is_on_trial():
        _launcher().pin(path)


def unpin(path: "str | _os.PathLike[str]") -> None:
    """End the pin of that file or folder, if it has one."""
    if not _is_on_trial():
        _launcher().unpin(path)


def resume(path: "str | _os.PathLike[str]") -> None:
    """If `path` is pinned to another build, become the same command line there. Else return."""
    if not _is_on_trial():
        _launcher().resume(path)


def manage(args: "Sequence[str]", prog: "str | None" = None) -> int:
    """Run `update`, `rollback`, `versions`, `use` or `uninstall` for this app. Gives the status."""
    return int(_launcher().manage(args, prog))


def _is_on_trial() -> bool:
    return not _os.path.exists(_sys.prefix + "/manifest")


def _launcher() -> "Any":
    import importlib
    from importlib.machinery import PathFinder
    from importlib.util import module_from_spec

    if _is_on_trial():
        raise RuntimeError(f"{app} {version} is on trial, and not yet installed")
    home = _sys.prefix.rsplit(_os.sep, 4)[0]
    with open(home + "/launcher.py", encoding="utf-8") as file:
        name = "launcher_r" + file.readline().split()[4].rstrip(".")
    if name not in _sys.modules:
        spec: Any = PathFinder.find_spec(name, [home])
        spec.loader.exec_module(package := module_from_spec(spec))
        _sys.modules.setdefault(name, package)
    return importlib.import_module(name + ".program")
