"""Cancel a turn, but only where it waits.

Turns run on the main thread, where signals arrive. A call that may block for long goes through
`wait_for`. Outside that and `with interrupts:` a cancel is only noted, so no record is ever left
half written.
"""

import signal
import threading
import time
from collections.abc import Callable
from typing import TypeVar

from moorage_runtime.base import system

T = TypeVar("T")


class Cancelled(BaseException):
    """Not an Exception, so that no library takes it for a fault of its own."""

    output: str | None = None  # What the command that was running had printed.
    by_user = True


class Interrupts:
    def __init__(self) -> None:
        self.requested = False
        self._waiting = False
        self._by_user = True

    def install(self, on_terminate: Callable[[], None]) -> None:
        def handle(number: int, _frame: object) -> None:
            if number in system.ENDING_SIGNALS:
                on_terminate()
            if number not in system.WAKING_SIGNALS:
                self.requested, self._by_user = True, number == signal.SIGINT
            if self._waiting:
                self._check()

        for number in signal.SIGINT, *system.ENDING_SIGNALS, *system.WAKING_SIGNALS:
            if (
                number in system.WAKING_SIGNALS or signal.getsignal(number) != signal.SIG_IGN
            ):  # nohup
                signal.signal(number, handle)

    def request(self, *, by_user: bool = True) -> None:
        """Cancel from another thread."""
        if not self.requested:
            self._by_user = by_user
        self.requested = True
        threading.Thread(target=self._wake, daemon=True).start()

    def sleep(self, seconds: float) -> None:
        self.wait_for(lambda: time.sleep(seconds))

    def wait_for(self, call: Callable[[], T]) -> T:
        """After a cancel, the call may go on until what it waits for is closed."""
        with self:
            return system.interruptibly(call, self._check)

    def _wake(self) -> None:
        # More than once: a signal that lands just before a blocking call does not break it.
        while self.requested:
            system.wake_main_thread()
            time.sleep(0.05)

    def __enter__(self) -> None:
        self._waiting = True
        self._check()

    def __exit__(self, *_: object) -> None:
        self._waiting = False

    def _check(self) -> None:
        if self.requested:
            self._waiting = False
            cancelled = Cancelled()
            cancelled.by_user = self._by_user
            raise cancelled
