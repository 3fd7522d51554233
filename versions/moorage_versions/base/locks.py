"""Locks on files, which end with their process, however it ends.

They are the kernel's. Where a file system refuses those, `claims` stands in.
"""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

from moorage_versions.base import claims, system
from moorage_versions.base.files import make_folder
from moorage_versions.base.messages import notice


@contextlib.contextmanager
def locked(
    path: Path, *, shared: bool = False, wait: bool = True, waiting_for: str = ""
) -> Iterator[None]:
    """Hold a lock that dies with this process. Without `wait`, raises BlockingIOError."""
    make_folder(path.parent)
    with contextlib.ExitStack() as held:
        # NFS wants a shared lock's file open for reading, and an exclusive lock's for writing.
        held.callback(os.close, descriptor := os.open(path, os.O_RDWR | os.O_CREAT, 0o666))
        try:
            claim = take(descriptor, path, shared=shared)
        except BlockingIOError:
            if not wait:
                raise
            claim = _wait(descriptor, path, shared, waiting_for)
        if claim:
            held.callback(claim.unlink, missing_ok=True)
        yield


def take(descriptor: int, path: Path, *, shared: bool = False, wait: bool = False) -> Path | None:
    """Lock an open file. To unlock, close it and delete the claim that this returns, if any."""
    has_flock = system.flock(descriptor, shared=shared, wait=wait)
    # Once one machine has been refused, those that share the folder with it make claims too.
    if has_flock and not path.with_name(claims.FOLDER).exists():
        return None
    return claims.make(path, claims.SHARED if shared else claims.EXCLUSIVE, has_flock)


def has_writer(descriptor: int, path: Path) -> bool:
    """Whether another has the exclusive lock on an open file. It writes nothing."""
    try:
        has_flock = system.flock(descriptor, shared=True)
    except BlockingIOError:
        return True
    return not all(claims.is_over(rival, has_flock) for rival in claims.rivals(path, claims.SHARED))


def are_refused(file: Path) -> bool:
    """Whether the file system of `file` has no `flock`."""
    with contextlib.suppress(OSError), open(file, "rb") as opened:
        return not system.flock(opened.fileno(), shared=True)
    return False


def _wait(descriptor: int, path: Path, shared: bool, waiting_for: str) -> Path | None:
    if waiting_for:
        notice(f"Waiting for {waiting_for}")
    advise_at = time.monotonic() + 3
    while True:
        try:
            return take(descriptor, path, shared=shared, wait=True)
        except claims.Claimed as claimed:
            if time.monotonic() > advise_at:
                notice(f"Still waiting, since {claimed}\n  {claimed.advice}")
                advise_at = float("inf")
        time.sleep(0.02 + os.urandom(1)[0] / 1000)  # at random, or two would withdraw for ever
