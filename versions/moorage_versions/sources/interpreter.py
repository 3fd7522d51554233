"""The base Python that a build runs on."""

import functools
import os
import subprocess
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.sources import uv

OLDEST = (3, 9)

# It must run on any Python, if only to say that it is too old.
_FACTS = """
import importlib.util, sys
facts = [
    getattr(sys, "_base_executable", sys.executable),
    "%d.%d" % sys.version_info[:2],
    sys.implementation.cache_tag,
    importlib.util.MAGIC_NUMBER.hex() + getattr(sys, "abiflags", ""),
]
"""


class Interpreter(NamedTuple):
    path: str
    version: str  # major and minor
    cache_tag: str
    magic: str


def choose(home: Home, request: str | None, remembered: str | None = None) -> Interpreter:
    """`request` is a path or a version. Without one: the app's Python, or else ours."""
    if request and os.sep not in request:
        try:
            arguments = ["python", "find", "--system", "--no-project", request.lstrip("-")]
            request = uv.run(home, "", *arguments, index=False).strip()
        except uv.UvFailure:
            raise Failure(
                f"no Python {request} was found", "install it, or give --python its path"
            ) from None
    ours = _own()
    path = request or (remembered if remembered and os.path.exists(remembered) else ours.path)
    return ours if path == ours.path else _ask(os.path.abspath(os.path.expanduser(path)))


def version_at(python: Path) -> str | None:
    """None if it does not run. The link is followed, so none of a build's own code runs."""
    try:
        return _ask(os.path.realpath(python)).version
    except Failure:
        return None


def _own() -> Interpreter:
    found: dict[str, list[str]] = {}
    exec(_FACTS, found)
    return _from_facts(found["facts"])


@functools.cache
def _ask(path: str) -> Interpreter:
    script = _FACTS + "print('\\n'.join(facts))"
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
    path, version, cache_tag, magic = facts
    # `python3` may come to mean another version, and `python3.11` will not.
    exact = Path(path).with_name(f"python{version}")
    if exact.exists() and exact.samefile(path):
        path = str(exact)
    return Interpreter(path, version, cache_tag, magic)
