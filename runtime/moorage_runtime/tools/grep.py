"""The search tool's child process: grep.py PATTERN PATH GLOB. Standard library only."""

import contextlib
import fnmatch
import os
import re
import subprocess
import sys
from collections.abc import Iterator

MAX_MATCHES = 300
_MAX_LINE = 1 << 20
_NOISE = {".git", ".hg", ".venv", "node_modules", "__pycache__"}


def main(pattern: str, root: str, glob: str) -> str | None:
    try:
        expression = re.compile(pattern)
    except re.error as error:
        return f"The pattern is no regular expression: {error}"
    if not os.path.exists(root):
        return f"There is no {root}."
    paths = (path for path in _files(root) if _is_like(path, glob))
    found = (line for path in paths for line in _matches(path, expression)) if pattern else paths
    count = 0
    for count, line in enumerate(found, 1):
        if count > MAX_MATCHES:
            print(f"[Only the first {MAX_MATCHES} are shown. Narrow the search.]")
            break
        print(line)
    if not count:
        print("[Nothing matches.]")
    return None


def _is_like(path: str, glob: str) -> bool:
    names = path, os.path.basename(path)
    return any(fnmatch.fnmatch(name, glob.replace("**/", "*")) for name in names)


def _files(root: str) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
        return
    inside = os.path.join(os.path.realpath(root), "")
    for name in _not_ignored(root) or _walk(root):
        path = os.path.normpath(os.path.join(root, name))
        # A link must not reach what the user was not asked about.
        if os.path.isfile(path) and os.path.realpath(path).startswith(inside):
            yield path


def _not_ignored(root: str) -> list[str]:
    # A repository's own config could name a program as its file monitor.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
    with contextlib.suppress(OSError):
        listed = subprocess.run(command, cwd=root, capture_output=True).stdout
        return sorted({os.fsdecode(name) for name in listed.split(b"\0") if name})
    return []


def _walk(root: str) -> Iterator[str]:
    for folder, folders, names in os.walk(root):
        folders[:] = sorted(set(folders) - _NOISE)
        yield from (os.path.relpath(os.path.join(folder, name), root) for name in sorted(names))


def _matches(path: str, expression: re.Pattern[str]) -> Iterator[str]:
    with contextlib.suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
        number = 1
        while (line := file.readline(_MAX_LINE)) and "\0" not in line:
            if expression.search(line):
                yield f"{path}:{number}:{line.rstrip()[:300]}"
            number += line.endswith("\n")


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
