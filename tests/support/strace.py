"""Find the system calls by which a command changes files, and break it at one, from outside.

A point is the nth call of one kind. Points of the command's main thread are exact. For its
threads and children, strace counts in each separately, and the fault hits whichever gets there.
"""

import collections
import re
from typing import NamedTuple

from support import system

CALLS = (
    "openat,write,pwrite64,sendfile,copy_file_range,ftruncate,fchmod,chmod,fchmodat,utimensat,"
    "mkdir,mkdirat,rmdir,link,linkat,symlink,symlinkat,unlink,unlinkat,rename,renameat,renameat2,"
    "fsync,fdatasync,syncfs"
)
OPTIONAL_CALLS = ",".join(f"?{call}" for call in CALLS.split(","))  # not every processor has each
FAULTS = {"kill": "signal=KILL", "no space": "error=ENOSPC", "I/O error": "error=EIO"}


class Point(NamedTuple):
    call: str
    nth: int
    in_children: bool
    path: str = ""  # If given, only the calls on that path count.


# Where a command makes or deletes the same again and again: for each file of a wheel or a Python.
_BULK = re.compile(
    r"(/(site-packages|lib|signed-pythons/\w+|cache|launcher_r\d+|copies[^/]*|retired)"
    r"|\.pruned|/versions/[^/]+/(bin|share|wheels))/.*"
)
_AT_RANDOM = re.compile(r"[0-9a-f]{8,}|\.?tmp\w+")


def kind_of(path):
    """Equal for the paths that are one step's, and from one run to the next."""
    return _AT_RANDOM.sub("", _BULK.sub(r"\1/", path.replace("\\", "/")))


def points(machine, *command):
    """Every call that changes a file of the machine, in the order of a run with no fault.

    Each has its kind. What children do differs from run to run, so there one call is one kind.
    """
    lines = run(machine, ["-f", "-y", "-e", f"trace={OPTIONAL_CALLS}"], *command)[1].splitlines()
    counts, found, main = collections.Counter(), {}, lines[0].split()[0]
    for line in lines:
        if call := re.match(r"(\d+) +(\w+)\(", line):
            counts[call.groups()] += 1
            is_main, is_open = call[1] == main, call[2] == "openat"
            changes = not is_open or (is_main and re.search("O_CREAT|O_TRUNC", line))
            if changes and str(machine.root) in line and " = -1 " not in line:
                point = Point(call[2], counts[call.groups()], not is_main)
                found[point] = kind_of(_path_in(line, machine.root)) if is_main else "children"
    return found


def _path_in(line, root):
    """The one that the call changes, from the machine's root."""
    if line.split()[1].startswith(("write", "pwrite", "sendfile")):
        return line.partition(">")[0].partition(str(root))[2]
    joined = re.sub(r'>, "(?!/)', "/", line)  # a name with the folder that it is in
    return re.split('[">]', joined.rpartition(str(root))[2])[0]


def inject(machine, point, fault, *command):
    """Returns the finished command, its trace, and whether the fault struck."""
    injection = f"inject={point.call}:{FAULTS[fault]}:when={point.nth}"
    options = [*["-f"] * point.in_children, "-y", "-e", point.call, "-e", injection]
    options += ["-P", point.path] if point.path else []
    # A child that the fault hits may crash, and the command then quotes it.
    done, trace = run(machine, options, *command, traceback="quoted")
    return done, trace, bool(re.search(r"\(INJECTED\)$|= \?$", trace, re.M))


def run(machine, options, name, *arguments, traceback=None):
    log = machine.root / "trace"
    strace = [system.program("strace"), "-o", log, *options, machine.command(name)]
    return machine.run(*strace, *arguments, status=None, traceback=traceback), log.read_text()
