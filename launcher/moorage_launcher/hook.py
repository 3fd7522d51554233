"""What each interpreter of a build does as it starts, before any code of the program runs.

Every build has a copy of this file, which a .pth line calls. So child interpreters hold the build
too. It stands alone, and imports nothing until PYTHONPATH is out of the way.
"""

import os
import sys

# Clear of a closed standard stream, and of the numbers that shells and their scripts take.
FIRST_DESCRIPTOR = 23


def prepare(build: str = "") -> None:
    """Leaves the lease's descriptor, or -1, in `sys._moorage_lease`."""
    build = build or __file__.rsplit("/", 4)[0]
    try:
        is_ours = os.stat(build).st_uid == os.geteuid()
    except OSError:
        is_ours = False
    # The owner could not prune what root had compiled.
    sys.dont_write_bytecode = bool(sys.flags.dont_write_bytecode) or not is_ours
    if hasattr(sys, "_moorage_lease"):  # site reads a virtual environment's .pth files twice
        return
    sys._moorage_lease = -1  # type: ignore[attr-defined]
    if os.environ.get("PYTHONPATH") and not sys.flags.ignore_environment:
        _put_pythonpath_last()
    try:
        lease = sys._moorage_lease = take_lease(build)  # type: ignore[attr-defined]
    except OSError:
        return
    if os.access(build + "/retired", os.F_OK):
        _move_to_the_active_build(build)
    # Moorage looks after its own descriptors, and must be able to let go to uninstall itself.
    if "/apps/moorage/versions/" not in build:
        os.set_inheritable(lease, True)  # for a bundled binary that the program execs
        _outlast_every_close(lease)


def take_lease(build: str) -> int:
    """The kernel drops it when the last process that has the descriptor ends, however it ends."""
    import fcntl

    descriptor = os.open(build + "/lease", os.O_RDONLY)
    try:
        try:  # noqa: SIM105
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        except OSError:
            pass  # This file system has no locks. Prune cannot take one either, and holds back.
        return fcntl.fcntl(descriptor, fcntl.F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR)
    finally:
        os.close(descriptor)


def _put_pythonpath_last() -> None:
    """It may add modules, but not replace the build's own."""
    named = dict.fromkeys(map(os.path.abspath, os.environ["PYTHONPATH"].split(":")))
    # A folder of the build or of the standard library keeps its place.
    own = (sys.prefix + "/", os.path.dirname(os.__file__) + "/")
    added = [path for path in sys.path if path in named and not (path + "/").startswith(own)]
    sys.path[:] = [path for path in sys.path if path not in added] + added

    class SitecustomizeFinder:
        """pip and tracers put theirs on PYTHONPATH, and Debian's own would now come first."""

        def find_spec(self, name: str, *_: object) -> object:
            if name != "sitecustomize":
                return None
            from importlib.machinery import PathFinder

            sys.meta_path = [finder for finder in sys.meta_path if finder is not self]  # type: ignore[comparison-overlap]
            return PathFinder.find_spec(name, added)

    if "sitecustomize" not in sys.modules:
        sys.meta_path.insert(0, SitecustomizeFinder())  # type: ignore[arg-type]


def _outlast_every_close(lease: int) -> None:
    """Daemons close all their descriptors. A mapping of the file keeps the lock, also in a fork."""
    try:
        import gc
        import mmap

        os.close(copy := os.dup(lease))  # the number that mmap's own copy is about to get
        mapping = mmap.mmap(lease, 1, access=mmap.ACCESS_READ)
    except (ImportError, OSError, ValueError):  # an empty lease, say; prune's look at maps is left
        return
    os.close(copy)
    # A cycle that is never collected, or the mapping would close that number again at the exit.
    forever: list[object] = [mapping]
    forever.append(forever)
    gc.freeze()


def _move_to_the_active_build(build: str) -> None:
    """This build was pruned, and someone has kept the path of its interpreter."""
    words = getattr(sys, "orig_argv", None)
    if words is None:  # Python 3.9
        import ctypes

        count, vector = ctypes.c_int(), ctypes.POINTER(ctypes.c_wchar_p)()
        ctypes.pythonapi.Py_GetArgcArgv(ctypes.byref(count), ctypes.byref(vector))
        words = vector[: count.value]
    python = build.rsplit("/", 2)[0] + "/retired/bin/python"
    try:  # noqa: SIM105
        os.execv(python, [python, *words[1:]])
    except OSError:
        pass  # The app is being uninstalled.
