"""What some tests need of the system: programs, other Pythons, namespaces, sizes on disk.

A test that asks for something that is not there is skipped, with the reason. The quick run has
none of these things, whatever is installed.
"""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from support import places
from support.machine import BASE_PYTHON

# Read before any test swaps the environment for its own.
_PATH, _HOME = os.environ["PATH"], Path.home()
_CACHE = Path(__file__).resolve().parents[2] / ".cache"
UV = places.script(sys.prefix, "uv")
is_quick_run = False


def missing(what):
    pytest.skip(f"needs {what}")


def _require(what, found):
    if is_quick_run:
        missing(f"{what}, which the quick run does without: mark it @pytest.mark.system")
    return found or missing(f"{what}, which .ci/run installs on Debian")


def program(name, *other_names):
    found = (
        shutil.which(each, path=f"{_PATH}{os.pathsep}/usr/sbin") for each in [name, *other_names]
    )
    return _require(name, next(filter(None, found), None))


def prepared(path):
    """Something that .ci/run puts into the checkout's `.cache`."""
    return _require(f".cache/{path}", (_CACHE / path).exists() and _CACHE / path)


@functools.cache
def _pythons():
    if places.IS_WINDOWS:
        return {int(p.suffix[1:]): p / "python.exe" for p in _CACHE.glob("windows-python3.*")}
    folders = [*map(Path, _PATH.split(":")), *_HOME.glob(".pyenv/versions/*/bin")]
    folders += _CACHE.glob("python*/bin")
    found = {}
    for path in (path for folder in folders for path in folder.glob("python3.*")):
        if path.suffix[1:].isdigit() and "shims" not in path.parts:
            found.setdefault(int(path.suffix[1:]), path)
    return found


def newer_python():
    newest = max(_pythons(), default=0)
    return _require("Python 3.12 or later", newest > 11 and _pythons()[newest])


def older_python():
    return _require("Python 3.9 or 3.10", _pythons().get(9) or _pythons().get(10))


def removable_python(folder):
    """An interpreter that a test may delete or replace."""
    if places.IS_WINDOWS:
        unused = shutil.ignore_patterns("*.pdb", "test", "site-packages", "include", "share")
        return Path(shutil.copytree(BASE_PYTHON.parent, folder, ignore=unused), "python.exe")
    (folder / "bin").mkdir(parents=True)
    (folder / "lib").symlink_to(Path(sys.base_prefix, "lib"))
    return Path(shutil.copy(BASE_PYTHON.resolve(), folder / "bin" / "python3"))


def in_namespaces(*kinds):
    """The start of a command line that runs in new namespaces, as their root."""
    command = [program("unshare"), "--map-root-user", *kinds]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        missing("user namespaces, which this system does not allow")
    return command


def disk_use(*folders):
    """Bytes, with each hard-linked file counted once."""
    sizes = {}
    for path in (path for folder in folders for path in [folder, *folder.rglob("*")]):
        with contextlib.suppress(FileNotFoundError):  # an agent that ends takes its pin along
            status = path.lstat()
            sizes[status.st_ino] = status.st_size if places.IS_WINDOWS else status.st_blocks * 512
    return sum(sizes.values())


def can_clone(folder):
    """Whether its file system shares the blocks of a copy."""
    with (
        tempfile.NamedTemporaryFile(dir=folder) as one,
        tempfile.NamedTemporaryFile(dir=folder) as two,
    ):
        one.write(b"x"), one.flush()
        copy = ["cp", "-c" if sys.platform == "darwin" else "--reflink=always", one.name, two.name]
        return not subprocess.run(copy, capture_output=True).returncode
