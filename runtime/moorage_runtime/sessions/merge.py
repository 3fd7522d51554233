"""Join two changes to one text so that neither loses a line. No I/O."""

import difflib
from collections import defaultdict

from moorage_versions.base.messages import Failure

_MAX_LINES = 5000  # difflib is quadratic.


def merged(base: str, mine: str, theirs: str) -> str:
    """Where both changed the same line, both wordings stay."""
    if theirs in (base, mine):
        return mine
    old = base.splitlines()
    (my_gone, my_new), (their_gone, their_new) = _changes(old, mine), _changes(old, theirs)
    lines: list[str] = []
    for place in range(len(old) + 1):
        added = set(my_new[place])
        lines += [*my_new[place], *(line for line in their_new[place] if line not in added)]
        lines += old[place : place + 1] * (place not in my_gone and place not in their_gone)
    return "".join(f"{line}\n" for line in lines)


def _changes(old: list[str], text: str) -> tuple[set[int], defaultdict[int, list[str]]]:
    """The lines that are gone, and by the line that they come before, the new ones."""
    new, gone, added = text.splitlines(), set[int](), defaultdict[int, list[str]](list)
    if max(len(old), len(new)) > _MAX_LINES:
        raise Failure(
            f"the memory has changed meanwhile, and past {_MAX_LINES} lines is not merged"
        )
    for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            gone.update(range(start, end))
            added[start] += new[first:last]
    return gone, added
