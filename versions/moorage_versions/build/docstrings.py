"""Give scripts back their docstrings.

Where a build's path has a space, as on macOS, uv begins each script with lines that sh runs and
that Python reads as a string. The script's own docstring is then no longer first: its help is
lost, and a `from __future__` after it is a syntax error.
"""

import re
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.files import replace_file
from moorage_versions.build import contents
from moorage_versions.store import records

_START = re.compile(
    rb"(#!/bin/sh\n(?:#.*\n)?)"  # An encoding stays on the second line.
    rb"'''exec' (.+)\n' '''\n"
    rb"(?=(?:\s|#.*\n)*[rRuU]?[\"'])"
)
# To Python a comment. To sh, the form feed makes it a command that is not found.
_COMMENT = b"%s\f# 2>/dev/null; exec %s\n"


def restore(build: Path) -> None:
    changed = set()
    for path in system.scripts(build).iterdir():
        if path.is_file() and not path.is_symlink():
            with open(path, "rb") as file:
                if start := _START.match(head := file.read(1 << 16)):
                    script = _COMMENT % start.groups() + head[start.end() :] + file.read()
                    replace_file(path, script, 0o777)
                    changed.add(str(path))
    if changed:
        stale = [file for file in records.of_build(str(build)) if file.path in changed]
        contents.record_as_installed(build, stale)
