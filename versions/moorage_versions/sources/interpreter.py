"""The base Python that a build runs on."""

import contextlib
import functools
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from moorage_launcher import system as launcher
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure

OLDEST = (3, 9)

# It must run on any Python, if only to say that it is too old.
_FACTS = """
import importlib.util, sys
facts = [
    getattr(sys, "_base_executable", sys.executable),
    "%d.%d" % sys.version_info[:2],
    sys.implementation.cache_tag,
    importlib.util.MAGIC_NUMBER.hex() + getattr(sys, "abiflags", ""),
    "%d.%d.%d" % sys.version_info[:3],
]
"""


class Interpreter(NamedTuple):
    path: str
    version: str  # major and minor
    cache_tag: str
    magic: str
    release: str  # with the micro version too

    @property
    def request(self) -> str:
        """As `--python` names one of its kind."""
        kind = "pypy" if self.cache_tag.startswith("pypy") else ""
        return kind + self.version + ("t" if self.magic.endswith("t") else "")

    @property
    def markers(self) -> dict[str, str]:
        """Those in which it may differ from the Python that we run on."""
        found = {"python_version": self.version, "python_full_version": self.release}
        found["implementation_version"] = self.release
        if self.cache_tag.startswith("pypy"):
            found |= {"implementation_name": "pypy", "platform_python_implementation": "PyPy"}
        return found


def choose(home: Home, request: str | None, remembered: str | None = None) -> Interpreter:
    """`request` is a path, or a version that is fetched if it is missing.

    Without one: the app's Python, or else ours.
    """
    if request and not os.path.dirname(request):
        if not (found := find(home, request)):
            from moorage_versions.sources import python_downloads

            python_downloads.fetch(home, request)
        if not (found := found or find(home, request)):
            raise Failure(f"no Python {request} was found", "install it, or give --python its path")
        return found
    ours = _own()
    path = request or (remembered if remembered and os.path.exists(remembered) else ours.path)
    return ours if path == ours.path else _ask(os.path.abspath(os.path.expanduser(path)))


def find(home: Home, versions: str) -> Interpreter | None:
    """One of the user's own, or else one that was fetched before."""
    from moorage_versions.sources import python_downloads, uv  # a rollback does without them

    arguments = ["python", "find", "--system", "--no-project", versions.lstrip("-")]
    fetched = python_downloads.folder(home)
    for where in [{}, *[{"UV_PYTHON_INSTALL_DIR": str(fetched)}] * fetched.exists()]:
        with contextlib.suppress(uv.UvFailure):
            return choose(home, uv.run(home, "", *arguments, index=False, variables=where).strip())
    return None


def version_at(python: Path) -> str | None:
    """None if it does not run. The link is followed, so none of a build's own code runs."""
    base, ours = launcher.base_python(str(python)), _own()
    try:
        return ours.version if base == os.path.realpath(ours.path) else _ask(base).version
    except Failure:
        return None


def _own() -> Interpreter:
    found: dict[str, list[str]] = {}
    exec(_FACTS, found)
    return _from_facts(found["facts"])


@functools.cache
def _ask(path: str) -> Interpreter:
    script = _FACTS + "import os; sys.stdout.buffer.write(os.fsencode('\\n'.join(facts)))"
    try:
        printed = subprocess.check_output(
            [path, "-I", "-c", script],
            stdin=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=30,
        )
        found = _from_facts(os.fsdecode(printed).splitlines())
        fits = tuple(map(int, found.version.split("."))) >= OLDEST
    except (OSError, subprocess.SubprocessError, ValueError):
        fits = False
    if not fits:
        raise Failure(f"{path} is not a working Python 3.9 or later", "choose one with --python")
    return found


def _from_facts(facts: list[str]) -> Interpreter:
    path, version, cache_tag, magic, release = facts
    # `python3` may come to mean another version, and `python3.11` will not.
    exact = Path(path).with_name(f"python{version}")
    if exact.exists() and exact.samefile(path):
        path = str(exact)
    return Interpreter(path, version, cache_tag, magic, release)
