"""All that the agent needs of Linux and macOS, beyond what the installer needs."""

import os
import signal
from collections.abc import Callable

from moorage_versions.base.unix import folder_lock, group_ended_with_us, signal_group, start_group

__all__ = [
    "discard_typed_input",
    "folder_lock",
    "group_ended_with_us",
    "is_in_group",
    "on_hang_up",
    "signal_group",
    "start_group",
]


def is_in_group(pid: int, leader: int) -> bool:
    """By its session, which holds the group's orphans too. Raises OSError if it has ended."""
    return os.getsid(pid) == leader


def on_hang_up(handle: Callable[[], None]) -> None:
    """When the terminal is closed, unless `nohup` has seen to that."""
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: handle())


def discard_typed_input() -> None:
    import termios

    termios.tcflush(0, termios.TCIFLUSH)
