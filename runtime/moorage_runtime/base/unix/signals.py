"""Signals, and the terminal."""

import os
import signal
import sys
import threading
from collections.abc import Callable
from typing import TypeVar

assert sys.platform != "win32"

Result = TypeVar("Result")

ENDING_SIGNALS, WAKING_SIGNALS = (signal.SIGTERM, signal.SIGHUP), (signal.SIGUSR1,)


def wake_main_thread() -> None:
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)


def interruptibly(call: Callable[[], Result], check: Callable[[], None]) -> Result:
    """A signal breaks any blocking call here, and its handler does the `check`."""
    return call()


def on_hang_up(handle: Callable[[], None]) -> None:
    """When the terminal is closed, unless `nohup` has seen to that."""
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, lambda *_: handle())


def discard_typed_input() -> None:
    import termios

    termios.tcflush(0, termios.TCIFLUSH)


def read_typed_input() -> str:
    return os.read(0, 1 << 16).decode(errors="replace")
