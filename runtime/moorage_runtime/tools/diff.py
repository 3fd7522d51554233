"""A change to a file as a unified diff."""

import re
from collections.abc import Sequence

_MAX_COMPARED_LINES = 4000
_MAX_DIFF = 200_000
_CONTEXT = 3


def diff(name: str, before: bytes, after: bytes) -> str:
    """A unified diff. Only the stretch that differs is compared, as difflib is quadratic."""
    import difflib

    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    head = shared_start(old, new)
    tail = max(shared_start(old[head:][::-1], new[head:][::-1]) - _CONTEXT, 0)
    head = max(head - _CONTEXT, 0)
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    if min(len(old), len(new)) > _MAX_COMPARED_LINES:
        lines = [b"@@ -1,%d +1,%d @@" % (len(old), len(new))]
        lines += [b"-" + line for line in old] + [b"+" + line for line in new]
    else:
        lines = list(difflib.diff_bytes(difflib.unified_diff, old, new, n=_CONTEXT))[2:]
    for index, line in enumerate(lines):
        if line.startswith(b"@@"):
            lines[index] = re.sub(rb"(?<=[-+])\d+", lambda n: b"%d" % (int(n[0]) + head), line)
    text = b"".join(line.rstrip(b"\r\n") + b"\n" for line in lines).decode(errors="replace")
    if len(text) > _MAX_DIFF:
        text = text[:_MAX_DIFF] + "\n[The rest of the diff is left out.]\n"
    return f"--- {name}\n+++ {name}\n{text}" if text else ""


def shared_start(old: Sequence[object], new: Sequence[object]) -> int:
    """How many lines both start with."""
    differing = (n for n, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))
