"""Locks for a file system that refuses `flock`, made of nothing but file names.

A process first creates a claim with a name of its own, then lists the others' claims. If one of
them conflicts, it withdraws. Of two that claim at once, at least one sees the other. No name is
used twice, so anyone may delete the claim of a process that has ended. Only the machine that a
process ran on can know that it has, so a claim from another machine always counts.
"""

import contextlib
import functools
import hashlib
import os
import re
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.files import names_in

FOLDER = ".claims"  # beside the lock files
SHARED, EXCLUSIVE = "shared", "exclusive"


class Claim(NamedTuple):
    """The fields are the parts of its file's name."""

    lock: str
    kind: str
    kernel: str  # "flock" if the holder has the kernel's lock too
    host: str
    namespace: str  # of process ids, which a container has its own of
    boot: str
    pid: str
    unique: str

    @property
    def name(self) -> str:
        return ",".join(self)

    @property
    def is_from_here(self) -> bool:
        return (self.host, self.namespace) == _this_machine()[:2]

    @property
    def has_ended(self) -> bool:
        import psutil

        if not self.is_from_here:
            return False
        try:
            is_zombie = psutil.Process(int(self.pid)).status() == psutil.STATUS_ZOMBIE
        except psutil.Error as error:
            return isinstance(error, psutil.NoSuchProcess)
        return is_zombie or self.boot != _this_machine()[2]


class Claimed(BlockingIOError):
    def __init__(self, folder: Path, claim: Claim) -> None:
        super().__init__(f"process {claim.pid} on {claim.host} holds {folder.parent / claim.lock}")
        self.advice = (
            f"if process {claim.pid} on {claim.host} has ended:  "
            f"{system.to_delete(folder / claim.name)}"
        )


def make(lock: Path, kind: str, has_flock: bool) -> Path:
    """The file that holds the lock until it is deleted. Raises Claimed."""
    folder, kernel = lock.with_name(FOLDER), "flock" if has_flock else "plain"
    own = Claim(lock.name, kind, kernel, *_this_machine(), str(os.getpid()), os.urandom(6).hex())
    folder.mkdir(exist_ok=True)
    (folder / own.name).touch(exist_ok=False)
    try:
        for other in rivals(lock, kind):
            if other != own:
                if not is_over(other, has_flock):
                    raise Claimed(folder, other)
                (folder / other.name).unlink(missing_ok=True)
    except BaseException:
        (folder / own.name).unlink(missing_ok=True)
        raise
    return folder / own.name


def rivals(lock: Path, kind: str) -> list[Claim]:
    found = in_folder(lock.with_name(FOLDER))
    return [claim for claim in found if claim.lock == lock.name and EXCLUSIVE in (kind, claim.kind)]


def is_over(rival: Claim, has_flock: bool) -> bool:
    """The kernel would not have given its lock to us while a rival had it."""
    return (has_flock and rival.kernel == "flock") or rival.has_ended


def in_folder(folder: Path) -> list[Claim]:
    parts = (name.rsplit(",", len(Claim._fields) - 1) for name in names_in(folder))
    return [Claim(*p) for p in parts if len(p) == len(Claim._fields) and p[-2].isdecimal()]


@functools.cache
def _this_machine() -> tuple[str, str, str]:
    import platform

    namespace = boot = ""
    with contextlib.suppress(OSError):
        namespace = str(os.stat("/proc/self/ns/pid").st_ino)
        boot = Path("/proc/sys/kernel/random/boot_id").read_text()[:8]
    host = platform.node()
    if not re.fullmatch(r"[\w.-]{1,40}", host, re.ASCII):
        host = hashlib.sha256(os.fsencode(host)).hexdigest()[:16]
    return host, namespace, boot
