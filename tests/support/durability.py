"""Replay a system-call trace, and find what a power cut could lose.

The model is the strictest that POSIX allows: a file's content lasts only after its own flush, and
a name only after its folder's. `syncfs` flushes everything.
"""

import os
import re

from support import strace

# What may be lost: the cache, locks, and hints that are checked or made again before they count.
EXPENDABLE = re.compile(
    r"/(cache|locks|answers|__pycache__|documents|root_history)(/|$)|/(next-check|news)$"
    r"|/trust/\w+/(?!first-root)|\.moorage-new$"
)


def traced(machine, *command):
    options = ["-fyz", "-s0", "-e", f"trace={strace.OPTIONAL_CALLS}"]
    done, trace = strace.run(machine, options, *command)
    assert done.returncode == 0, done.stderr
    return trace


def risks(trace, root):
    """Returns what is at risk, and the paths that renames published."""
    content, names, found, published = set(), set(), [], []
    uncommitted = set()  # builds, in which a rename publishes nothing

    def require_flushed(folder, why):
        at_risk = sorted(path for path in content | names if f"{path}/".startswith(f"{folder}/"))
        found.extend(f"{why} before {p} is flushed" for p in at_risk if not EXPENDABLE.search(p))

    for call, paths, line in _calls(trace):
        if not paths or not paths[-1].startswith(str(root)):
            continue
        path = paths[-1]
        build = next(iter(re.findall(r".*/versions/[^/]+", path)), None)
        if call == "syncfs":
            content.clear()
            names.clear()
        elif call in ("fsync", "fdatasync"):
            content.discard(path)
            names -= {name for name in names if os.path.dirname(name) == path}
        elif call.startswith("rename") and not EXPENDABLE.search(path):
            published.append(path)
            if path.endswith("/manifest"):
                uncommitted.discard(build)
            if paths[0] in content and build in uncommitted:
                content.add(path)
            elif paths[0] in content:
                found.append(f"{path} is published before its content is flushed")
            if path.endswith(("/manifest", "/current")):
                require_flushed(os.path.dirname(path), f"{path} is published")
            inside = (name for name in names if name.startswith(f"{paths[0]}/"))
            names |= {path, *(path + name.removeprefix(paths[0]) for name in inside)}
        elif call.startswith(("unlink", "rmdir")):
            if f"{build}/manifest" in names:
                found.append(f"{path} is deleted before its version's uncommit is flushed")
            session = path.removesuffix(".journal") + ".jsonl"
            if path.endswith(".journal") and session in content | names:
                found.append(f"{path} is deleted before its session is flushed")
            content.discard(path)
            names.discard(path)
            if path.endswith("/manifest"):
                names.add(path)
        elif call.startswith(("mkdir", "symlink", "link")) or "O_CREAT" in line:
            names.add(path)
            if path == build:
                uncommitted.add(build)
            if call.startswith("link"):
                content.add(path)
        elif call in ("write", "pwrite64", "ftruncate", "copy_file_range"):
            content.add(path)
        elif call == "sendfile":
            content.add(paths[0])
    found += [f"{path} is never flushed" for path in published if path in names]
    return found, published


def _calls(trace):
    for line in trace.splitlines():
        if call := re.match(r"\d+ +(\w+)\((.*)\) += ", line):
            parts = re.findall(r'<([^>]*)>(?:, "([^"]+)")?|"([^"]+)"', call[2])
            paths = [
                os.path.join(folder, name or alone).rstrip("/") for folder, name, alone in parts
            ]
            yield call[1], paths, line
