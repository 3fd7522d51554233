"""The files that may be meant by what follows an @."""

import itertools
import os
from collections import deque
from collections.abc import Iterator
from pathlib import PurePath

MAX_OFFERED = 20
_MAX_LOOKED_AT = 20_000
_NOT_ENTERED = {"node_modules", "__pycache__", "site-packages", "venv", "target"}


def complete(directory: str, typed: str) -> list[str]:
    """Those that start with it, then those whose name does, then those that hold it."""
    folder, wanted = typed[: typed.rfind("/") + 1], typed.casefold()
    if (given := PurePath(folder)).anchor or ".." in given.parts:
        return []  # Only a file inside the directory is attached.
    found = [x for x in _entries(directory, folder) if x.casefold().startswith(wanted)]
    found.sort(key=lambda name: name[len(folder)] == ".")
    if wanted and not wanted.endswith("/"):
        files = (x for x in itertools.islice(_walk(directory), _MAX_LOOKED_AT) if x[-1] != "/")
        holding = [name for name in files if wanted in name.casefold()]
        found += sorted(holding, key=lambda x: f"/{wanted}" not in x.casefold())
    return [*dict.fromkeys(found)][:MAX_OFFERED]


def as_typed(name: str) -> str:
    return f'@"{name}"' if " " in name else f"@{name}"


def _walk(directory: str) -> Iterator[str]:
    """Shallow ones first, so that the limit cuts off the least likely."""
    folders = deque([""])
    while folders:
        for name in _entries(directory, folder := folders.popleft()):
            yield name
            own = name[len(folder) : -1]
            if name[-1] == "/" and own[0] != "." and own not in _NOT_ENTERED:
                folders.append(name)


def _entries(directory: str, folder: str) -> list[str]:
    """A folder's name ends in a slash."""
    try:
        with os.scandir(os.path.join(directory, folder)) as entries:
            return sorted(
                folder + entry.name + "/" * entry.is_dir(follow_symlinks=False)
                for entry in itertools.islice(entries, _MAX_LOOKED_AT)
                if entry.name.isprintable()
            )
    except (OSError, ValueError):
        return []
