"""Signals, and the console."""

import msvcrt
import signal
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from moorage_versions.base.windows import api

assert sys.platform == "win32"

Result = TypeVar("Result")

ENDING_SIGNALS = (signal.SIGBREAK,)
WAKING_SIGNALS: tuple[int, ...] = ()


def wake_main_thread() -> None:
    """It never blocks for long."""


def interruptibly(call: Callable[[], Result], check: Callable[[], None]) -> Result:
    """Nothing breaks a blocking call here. So another thread makes it, and may be left behind."""
    outcome, has_ended = Future[Result](), threading.Event()

    def work() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)
        has_ended.set()

    threading.Thread(target=work, daemon=True).start()
    while not has_ended.wait(0.03):
        check()
    return outcome.result()


def on_hang_up(handle: Callable[[], None]) -> None:
    """No process outlives its console."""


def discard_typed_input() -> None:
    api.kernel.FlushConsoleInputBuffer(api.Handle(msvcrt.get_osfhandle(0)))


def read_typed_input() -> str:
    with open(0, "rb", 0, closefd=False) as console:  # which gives UTF-8, whatever its code page
        return (console.read(1 << 12) or b"").decode(errors="replace")
