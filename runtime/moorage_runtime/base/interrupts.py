"""Cancel a turn, but only where it waits.

Turns run on the main thread, where a signal breaks any blocking call. Outside `with interrupts:`
a cancel is only noted, so no record is ever left half written.
"""

import signal
import threading
import time
from collections.abc import Callable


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
            if number in (signal.SIGTERM, signal.SIGHUP):
                on_terminate()
            if number != signal.SIGUSR1:
                self.requested, self._by_user = True, number == signal.SIGINT
            if self._waiting:
                self._check()

        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1:
            if number == signal.SIGUSR1 or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, handle)

    def request(self, *, by_user: bool = True) -> None:
        """Cancel from another thread."""
        if not self.requested:
            self._by_user = by_user
        self.requested = True
        threading.Thread(target=self._wake, daemon=True).start()

    def sleep(self, seconds: float) -> None:
        with self:
            time.sleep(seconds)

    def _wake(self) -> None:
        # More than once: a signal that lands just before a blocking call does not break it.
        while self.requested:
            signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGUSR1)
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
