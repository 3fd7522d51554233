"""All that the agent needs of Linux and macOS, beyond what the installer needs."""

import os

from moorage_versions.base.unix import signal_group, start_group

__all__ = ["discard_typed_input", "is_in_group", "signal_group", "start_group"]


def is_in_group(pid: int, leader: int) -> bool:
    """By its session, which holds the group's orphans too. Raises OSError if it has ended."""
    return os.getsid(pid) == leader


def discard_typed_input() -> None:
    import termios

    termios.tcflush(0, termios.TCIFLUSH)
