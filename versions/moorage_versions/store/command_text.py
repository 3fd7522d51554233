"""The Python in a command's file and in `start/`, which is the same on every system."""

import ast
import contextlib
import re
from pathlib import Path
from typing import NamedTuple

from moorage_versions.store.apps import App

_CALL = (
    "import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {home!a}); "
    '__import__("launcher").{function}({app!a}, {command!a})  # Written by Moorage\n'
)
_CALLED = re.compile(
    rb"insert\(0, (.+)\); __import__\(\"launcher\"\)\.start\('([a-z0-9-]+)', .*Moorage\n"
)

# sitecustomize may need the build's packages, so the launcher imports it once it has entered.
_PTH = 'import sys; sys.modules.setdefault("sitecustomize", None)\n'
_PTH_WITH_SUBINTERPRETERS = (
    'import sys, _thread; sys.modules.setdefault("sitecustomize", None) '
    "if _thread._is_main_interpreter() else "
    '(sys.path.insert(0, {home!a}), __import__("launcher").enter({app!a}))\n'
)


class Origin(NamedTuple):
    home: Path
    app: str


def call(app: App, command: str, function: str = "start") -> str:
    return _CALL.format(home=str(app.home.root), app=app.name, command=command, function=function)


def origin_in(content: bytes, *, before: bytes = b"") -> Origin | None:
    """Whose call it has, at its end or just `before` those bytes."""
    with contextlib.suppress(ValueError, SyntaxError):
        found = _CALLED.search(content)
        if found and content[found.end() :][:2] == before:
            return Origin(Path(str(ast.literal_eval(found[1].decode()))), found[2].decode())
    return None


def pth(app: App, python: str) -> bytes:
    """For `start/`, on that version of Python."""
    line = _PTH_WITH_SUBINTERPRETERS if int(python[2:]) >= 12 else _PTH
    return line.format(home=str(app.home.root), app=app.name).encode()
