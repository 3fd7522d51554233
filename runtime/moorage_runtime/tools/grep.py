"""The search tool's child process: grep.py PATTERN PATH GLOB SKIPPED."""

import contextlib
import os
import re
import subprocess
import sys
from collections.abc import Callable, Iterator

from wcmatch import glob as globs

MAX_MATCHES = 300
_MAX_LINE = 1 << 20
_IGNORE_FILES = os.path.abspath(".ignore"), os.path.abspath(".rgignore")
_NOISE = {".git", ".hg", ".venv", "node_modules", "__pycache__"}


def main(pattern: str, root: str, glob: str, skipped: str) -> str | None:
    sys.stdout.reconfigure(newline="\n")  # type: ignore[union-attr]
    try:
        expression = re.compile(pattern)
    except re.error as error:
        return f"The pattern is no regular expression: {error}"
    if not os.path.exists(root):
        return f"There is no {root}."
    try:
        paths = filter(_wanted(glob.strip() or "*", root), _files(root))
    except Exception as error:  # wcmatch has no public class for too many expansions.
        return f"The glob cannot be used: {error}"
    private: list[str] = []
    readable = _without(re.compile(skipped), paths, private)
    found = (line for path in readable for line in _matches(path, expression)) if pattern else paths
    count = 0
    for count, line in enumerate(found, 1):
        if count > MAX_MATCHES:
            print(f"[Only the first {MAX_MATCHES} are shown. Narrow the search.]")
            break
        print(line)
    if not count:
        print("[Nothing matches.]")
    if private:
        named = ", ".join(private[:5]) + " and more" * (len(private) > 5)
        print(f"[Not searched, since they may hold secrets or are denied: {named}.]")
    return None


def _without(skipped: re.Pattern[str], paths: Iterator[str], left_out: list[str]) -> Iterator[str]:
    for path in paths:
        forms = {os.path.abspath(path), os.path.realpath(path)}
        if any(skipped.match(form.replace(os.sep, "/").casefold()) for form in forms):
            left_out.append(path)
        else:
            yield path


def _wanted(glob: str, root: str) -> Callable[[str], bool]:
    """As in ripgrep, a glob with no slash is for names, and `!` leaves out folders too. One with a
    slash may start at the working directory, or at the folder that is searched."""
    leaves_out, glob = glob.startswith("!"), os.path.expanduser(glob.removeprefix("!"))
    is_anchored = "/" in glob.rstrip("/")
    forms = [glob.removeprefix("./").lstrip("/"), glob] if is_anchored else [f"**/{glob}"]
    if leaves_out or glob.endswith("/"):
        forms += [form.rstrip("/") + "/**" for form in forms]
    like = globs.compile(forms, flags=globs.GLOBSTAR | globs.BRACE | globs.DOTGLOB).match

    def is_wanted(path: str) -> bool:
        below = os.path.basename(path) if path == root else os.path.relpath(path, root)
        names = [below, path, os.path.abspath(path)] if is_anchored else [below]
        return leaves_out != any(map(like, names))

    return is_wanted


def _files(root: str) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
        return
    inside = os.path.join(os.path.realpath(root), "")
    for path in _listed(root):
        # A link must not reach what the user was not asked about.
        if os.path.isfile(path) and os.path.realpath(path).startswith(inside):
            yield path.replace(os.sep, "/")


def _listed(root: str) -> Iterator[str]:
    for name in _not_ignored(root) or _walk(root):
        path = os.path.normpath(os.path.join(root, name))
        if os.path.isdir(path) and not _leads_elsewhere(path) and name.strip("./"):
            yield from _listed(path)  # A submodule, or another repository within this one.
        else:
            yield path


def _leads_elsewhere(folder: str) -> bool:
    parent, name = os.path.split(os.path.abspath(folder))
    return os.path.realpath(folder) != os.path.join(os.path.realpath(parent), name)


def _not_ignored(root: str) -> list[str]:
    # A repository's own config could name a program as its file monitor.
    os.environ["NODEFAULTCURRENTDIRECTORYINEXEPATH"] = "1"  # Or Windows would run its git.exe.
    command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-zco", "--exclude-standard"]
    command += [f"--exclude-from={x}" for x in _IGNORE_FILES if os.path.isfile(x)]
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
