"""The released commits, and what it takes to run one of them beside this checkout."""

import contextlib
import functools
import io
import re
import subprocess
import sys
import tarfile
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest

from support import editions, system, wheels
from support.machine import BASE_PYTHON, Machine
from support.model_server import ModelServer

# Oldest first. After a release, add its commit here and raise the checkout's version.
RELEASES = [
    "703e72651ad33d9b304a0e7401951c5b4ecce7da",  # 0.1.0
    "4df4f229e6912d638c0bf4d179d8ab6a2c6e5dee",  # 0.2.0
]
FIRST, LATEST = RELEASES[0], RELEASES[-1]
EACH = [pytest.param(commit, id=commit[:7], marks=pytest.mark.system) for commit in RELEASES]


class Code(NamedTuple):
    """A release or this checkout, as a wheel that says which it is (see `editions`)."""

    tree: Path
    version: str
    wheel: Path
    launcher_revision: int
    copy: Path  # its `moorage` command in a plain virtual environment, as pip would make it

    def install_itself(self, machine):
        machine.run(self.copy, "setup", "--no-start", "--from", self.wheel)


def tree_of(commit, folder):
    git = [system.program("git"), "-c", "safe.directory=*", "-C", wheels.CHECKOUT]
    archive = subprocess.run([*git, "archive", commit], capture_output=True)
    if archive.returncode:
        system.missing(f"the released commit {commit}; in a shallow clone: git fetch --unshallow")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
        tar.extractall(folder, filter="data")
    return folder


def version_of(tree):
    project = tomllib.loads((tree / "pyproject.toml").read_text())
    text = (tree / project["tool"]["hatch"]["version"]["path"]).read_text()
    return re.search('__version__ = "(.*)"', text)[1]


def launcher_files(tree):
    package = tree / "launcher/moorage_launcher"
    files = (path for path in package.rglob("*") if "__pycache__" not in path.parts)
    return {str(path.relative_to(package)): path.read_bytes() for path in files if path.is_file()}


def launcher_constant(tree, name):
    text = (tree / "launcher/moorage_launcher/__init__.py").read_text()
    return int(re.search(rf"{name} = (\d+)", text)[1])


def package(tree, machine):
    """Build the tree's wheel, and install a copy with the dependencies that this wheel asks for."""
    version, revision = version_of(tree), launcher_constant(tree, "REVISION")
    edits = editions.edits(version, tree)
    folder = machine.root / version
    wheel = wheels.moorage(folder, version, edits, tree)
    machine.run(system.UV, "venv", "--python", BASE_PYTHON, folder / "copy")
    python = folder / "copy/bin/python"
    machine.run(system.UV, "pip", "install", "--system-certs", "--python", python, wheel)
    return Code(tree, version, wheel, revision, folder / "copy/bin/moorage")


@contextlib.contextmanager
def machine_with_model(root, respond=None):
    """For a scenario that several tests share."""
    with ModelServer(respond) as model, contextlib.closing(Machine(root)) as machine:
        machine.env |= model.env
        yield machine, model
    assert not model.problems


def command_of(commit, machine):
    """That release's `moorage` on this checkout's dependencies, which takes no install."""
    tree = machine.root / f"release-{commit[:7]}"
    if not tree.exists():
        tree_of(commit, tree)
    folders = [str(tree / name) for name in ("launcher", "versions", "runtime")]
    main = "from moorage_runtime.main import main; sys.exit(main())"
    return [sys.executable, "-I", "-c", f"import sys; sys.path[:0] = {folders!r}; {main}"]


def runner(commit, machine):
    """Runs that release's `moorage`, as `machine.moorage` runs ours."""
    return functools.partial(machine.run, *command_of(commit, machine))
