"""Leases outlast an exec. A program that execs its own command must not keep its old build."""

import fcntl
import os
import sys

from .hook import FIRST_DESCRIPTOR


def close_earlier_leases(app: str, lease: int) -> int:
    """Returns the new number of `lease`, which moves down so that the next launch finds it."""
    leases = set()
    for build in os.listdir(app + "/versions"):
        leases.add(identity(f"{app}/versions/{build}/lease"))
    for descriptor in range(FIRST_DESCRIPTOR, lease):
        if (found := identity(descriptor)) and found in leases:
            os.close(descriptor)
    lower = fcntl.fcntl(lease, fcntl.F_DUPFD_CLOEXEC, FIRST_DESCRIPTOR)
    os.set_inheritable(lower, os.get_inheritable(lease))
    os.close(lease)
    sys._moorage_lease = lower  # type: ignore[attr-defined]
    return lower


def identity(file: "str | int") -> "tuple[int, int] | None":
    try:
        status = os.stat(file)
    except OSError:
        return None
    return status.st_dev, status.st_ino
