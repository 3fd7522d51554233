"""What some tests need of the system: other Pythons, namespaces, sizes on disk."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support.machine import BASE_PYTHON

# Read before any test swaps the environment for its own.
_PATH, _HOME, _IN_CI = os.environ["PATH"], Path.home(), bool(os.environ.get("CI"))
_CACHE = Path(__file__).resolve().parents[2] / ".cache"
UV = Path(sys.prefix, "bin", "uv")


def missing(what):
    """CI installs everything, so there a missing tool is a failure."""
    (pytest.fail if _IN_CI else pytest.skip)(f"needs {what}")


def program(name):
    return shutil.which(name, path=f"{_PATH}:/usr/sbin") or missing(name)


@functools.cache
def _pythons():
    places = [*map(Path, _PATH.split(":")), *_HOME.glob(".pyenv/versions/*/bin")]
    places += _CACHE.glob("python*/bin")
    found = {}
    for path in (path for place in places for path in place.glob("python3.*")):
        if path.suffix[1:].isdigit() and "shims" not in path.parts:
            found.setdefault(int(path.suffix[1:]), path)
    return found


def newer_python():
    newest = max(_pythons())
    return _pythons()[newest] if newest > 11 else missing("Python 3.12 or later")


def older_python():
    return _pythons().get(9) or _pythons().get(10) or missing("Python 3.9 or 3.10")


def removable_python(folder):
    """An interpreter that a test may delete or replace."""
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    return Path(shutil.copy(BASE_PYTHON.resolve(), folder / "bin" / "python3"))


def in_namespaces(*kinds):
    """The start of a command line that runs in new namespaces, as their root."""
    command = [program("unshare"), "--map-root-user", *kinds]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        missing("user namespaces")
    return command


def disk_use(*folders):
    """Bytes, with each hard-linked file counted once."""
    sizes = {}
    for path in (path for folder in folders for path in [folder, *folder.rglob("*")]):
        with contextlib.suppress(FileNotFoundError):  # an agent that ends takes its pin along
            status = path.lstat()
            sizes[status.st_ino] = status.st_blocks * 512
    return sum(sizes.values())
