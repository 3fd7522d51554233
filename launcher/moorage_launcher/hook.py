"""What a build's own interpreter does as it starts, so that child interpreters hold the build too.

Every build has a copy of this module, which a .pth line calls.
"""

import os
import sys

from . import system


def prepare() -> None:
    vars(sys)["_moorage_lease"] = -1  # site reads a virtual environment's .pth files twice
    put_pythonpath_last()
    build = sys.prefix
    app = os.path.dirname(os.path.dirname(build))
    try:
        sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode) or not system.is_ours(build)
        lease = system.take_lease(build)
        if os.access(build + "/retired", os.F_OK) and hasattr(sys, "orig_argv"):
            stand_in = system.interpreter(os.path.join(app, "retired"))  # since it is pruned
            system.become([stand_in, *sys.orig_argv[1:]])
    except OSError:
        return
    if os.path.basename(app) != "moorage":
        system.cling_to(lease)


def put_pythonpath_last() -> None:
    """It may add modules, but not replace the build's own."""
    if sys.flags.ignore_environment or not os.environ.get("PYTHONPATH"):
        return
    named = dict.fromkeys(map(os.path.abspath, os.environ["PYTHONPATH"].split(os.pathsep)))
    # A folder of the build or of the standard library keeps its place.
    own = (sys.prefix + os.sep, os.path.dirname(os.__file__) + os.sep)
    added = [path for path in sys.path if path in named and not (path + os.sep).startswith(own)]
    sys.path[:] = [path for path in sys.path if path not in added] + added
    _Sitecustomize.folders, finders = added, vars(sys)["meta_path"]
    if sys.modules.get("sitecustomize") is None and _Sitecustomize not in finders:
        finders.insert(0, _Sitecustomize)


class _Sitecustomize:
    """pip and tracers put theirs on PYTHONPATH, and Debian's own would now come first."""

    folders: "list[str]"

    @classmethod
    def find_spec(cls, name: str, *_: object) -> object:
        if name != "sitecustomize":
            return None
        from importlib.machinery import PathFinder

        sys.meta_path = [finder for finder in sys.meta_path if finder is not cls]  # type: ignore[comparison-overlap]
        return PathFinder.find_spec(name, cls.folders)
