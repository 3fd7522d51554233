"""Leave a choice of build for the stub, so that the next launch starts Python once or not at all.

A shortcut is a file in the app's `shortcuts/` folder. It holds all that the choice came from, and
shortcut.sh takes it only while each of those is as it was. So nobody has to withdraw one, not even
an older Moorage, and the folder is safe to delete.

    BUILD REASON RECORD STAMP STAMP   the choice, the pin's record, and the two times below
    WORDS                             first arguments for which it does not hold
    LOCK                              the path that the pin's lock has, or would have
    ACTIVE, KEY, PINS, NUL            the active build, the request, and every pin file's bytes

bash can compare only files' times with one another. So an empty file, a stamp, has the time of
`versions/`, which changes before any build is added, and another has the time of the lock.
"""

from __future__ import annotations

import contextlib
import os
import sys
import time
from collections import namedtuple

from .launch import MANAGING, Launch, active_build, pin_files

FOLDER = "shortcuts"
MAX_PIN_BYTES = 8191

Facts = namedtuple("Facts", ["key", "text", "builds_time"])


def gather(launch: Launch) -> Facts | None:
    """What the stub sees, or None if no shortcut can be sure."""
    with contextlib.suppress(OSError, ValueError):
        builds_time = settled_time(launch.app + "/versions")
        if launch.owns_store() and not _is_building(launch.app):
            paths = [] if launch.wanted else pin_files()
            nearest = paths[0].rpartition("/")[0] + "/" if paths else ""
            plus = f"+{launch.wanted}" if launch.wanted else ""
            key = f"{plus}={os.environ.get('MOORAGE_VERSION', '')}={nearest}"
            start = os.fsencode(f"{active_build(launch.app)}\n{key}\n")
            return Facts(key, start + b"".join(map(_entry, paths)), builds_time)
    return None


def settled_time(path: str) -> int | None:
    """None if it is absent. Raises ValueError while another change could get the same time."""
    try:
        moment = os.stat(path).st_mtime_ns
    except FileNotFoundError:
        return None
    is_coarse = moment % 10**9 == 0 or sys.platform == "darwin"  # whose bash counts seconds
    if time.time_ns() - moment < (2000 if is_coarse else 20) * 10**6:
        raise ValueError(path)
    return moment


def leave(
    launch: Launch,
    facts: Facts | None,
    choice: tuple[str, str],
    record: str = "",
    lock: tuple[str, int | None] = ("", None),
) -> None:
    """`facts` were gathered before the choice was made, and `lock` has a path and its time."""
    if not facts or facts != gather(launch) or "\n" in lock[0]:
        return
    folder = f"{launch.app}/{FOLDER}"
    with contextlib.suppress(OSError):
        os.makedirs(folder, exist_ok=True)
        stamps = [_stamp(folder, moment) for moment in (facts.builds_time, lock[1])]
        record = os.path.relpath(record or launch.app, launch.app)
        unless = MANAGING if launch.name == "moorage" else ""
        head = "\n".join([" ".join([*choice, record, *stamps]), unless, lock[0], ""])
        content = os.fsencode(head) + facts.text + b"\0"
        _put(f"{folder}/{facts.key.replace('/', '%')}", content)


def _is_building(app: str) -> bool:
    """A folder that has yet to get its manifest will get it with no change to `versions/`."""
    with os.scandir(app + "/versions") as entries:
        folders = [entry.path for entry in entries if entry.is_dir(follow_symlinks=False)]
    return not all(
        os.path.exists(folder + "/manifest") or os.path.exists(folder + "/retired")
        for folder in folders
    )


def _entry(path: str) -> bytes:
    if not os.path.isfile(path) or os.path.getsize(path) > MAX_PIN_BYTES:
        raise ValueError(path)
    with open(path, "rb") as file:
        content = file.read()
    return b"%s\n%d\n%s" % (os.fsencode(path.rpartition("/")[0]), len(content), content)


def _stamp(folder: str, moment: int | None) -> str:
    if moment is None:
        return "absent"
    _put(f"{folder}/at-{moment}", b"", moment)
    return f"at-{moment}"


def _put(path: str, content: bytes, moment: int | None = None) -> None:
    """Not flushed, since one that was cut short lacks its last byte and is not taken."""
    temporary = f"{os.path.dirname(path)}/.{os.urandom(6).hex()}"
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        if moment is not None:
            os.utime(temporary, ns=(moment, moment))
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
