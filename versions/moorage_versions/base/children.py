"""A command that is told to end takes uv, git and its other children along."""

import contextlib
import os
import signal


def end_with_this_process() -> None:
    def end(number: int, _: object) -> None:
        import psutil

        for child in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                child.kill()
        signal.signal(number, signal.SIG_DFL)
        os.kill(os.getpid(), number)

    for number in signal.SIGTERM, signal.SIGHUP:
        if signal.getsignal(number) == signal.SIG_DFL:  # not under nohup
            signal.signal(number, end)
