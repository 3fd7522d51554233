"""All the processes that a command has started, wherever they have gone.

A watchdog runs this module, as `family GROUP MARK`, once Moorage has been killed.
"""

import contextlib
import os
import signal
import sys
import time

import psutil

from moorage_versions.base import system

assert sys.platform != "win32"


def members(group: int, mark: str = "") -> list[psutil.Process]:
    """Those in its session; and those that have left it, but inherited the variable `mark`."""
    found = []
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(pid) == group or (mark and mark in psutil.Process(pid).environ()):
                found.append(psutil.Process(pid))
    return [*filter(is_alive, found)]


def is_alive(process: psutil.Process) -> bool:
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def end(group: int, mark: str) -> None:
    """Ask first, so that locks and temporary files are cleaned up; then insist."""
    family: set[psutil.Process] = set()
    for number in signal.SIGTERM, signal.SIGKILL:
        family.update(members(group, mark))
        for member in list(family):
            with contextlib.suppress(psutil.Error):
                family.update(member.children(recursive=True))  # They may have neither sign.
        system.signal_group(group, number)
        for member in family:
            with contextlib.suppress(psutil.Error):
                member.send_signal(number)
        deadline = time.monotonic() + 1
        while any(map(is_alive, family)) and time.monotonic() < deadline:
            time.sleep(0.02)


if __name__ == "__main__":
    end(int(sys.argv[1]), sys.argv[2])
