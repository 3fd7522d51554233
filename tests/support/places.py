"""What differs between Windows and the other systems, for the tests that run everywhere."""

import contextlib
import os
import sys
import time
from pathlib import Path

IS_WINDOWS = sys.platform == "win32"
SCRIPTS, SITE = ("Scripts", "Lib/site-packages") if IS_WINDOWS else ("bin", "lib/*/site-packages")
EXE = ".exe" if IS_WINDOWS else ""


def script(environment, name="python"):
    return Path(environment, SCRIPTS, name + EXE)


def is_stand_in(build):
    """For one that was pruned."""
    return (build / "stand-in").exists() if IS_WINDOWS else build.is_symlink()


def pid_of(process):
    """On Windows, that of the Python at the end of the launchers."""
    import psutil

    family = psutil.Process(process.pid).children(recursive=True) if IS_WINDOWS else []
    return [process.pid, *(each.pid for each in family if "python" in each.name())][-1]


@contextlib.contextmanager
def in_turn(path):
    """One process at a time."""
    with open(path, "a") as file:
        if IS_WINDOWS:
            import msvcrt

            while True:
                with contextlib.suppress(OSError):
                    msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
                    break
                time.sleep(0.1)
        else:
            import fcntl

            fcntl.flock(file, fcntl.LOCK_EX)
        yield


def variables_of(user):
    """Those that name a user's own folders."""
    if not IS_WINDOWS:
        return {"HOME": str(user)}
    # Beside it, since tests expect the user's folder to stay empty.
    local, roaming = (str(user.with_name(name)) for name in ("Local", "Roaming"))
    for folder in local, roaming:
        os.makedirs(folder, exist_ok=True)
    found = {"HOME": str(user), "USERPROFILE": str(user), "LOCALAPPDATA": local, "APPDATA": roaming}
    return found | {"WIN_PD_OVERRIDE_LOCAL_APPDATA": local, "WIN_PD_OVERRIDE_APPDATA": roaming}
