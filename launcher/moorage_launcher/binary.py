"""Start a command that is no Python program, in place of this process."""

import _signal  # type: ignore[import-not-found]
import errno
import os
import sys


def execute(path: str, lease: int) -> None:
    # Python ignores these for itself, and an ignored signal would outlast the exec.
    for number in _signal.SIGPIPE, _signal.SIGXFSZ:
        _signal.signal(number, _signal.SIG_DFL)
    os.set_inheritable(lease, True)
    try:
        os.execv(path, sys.argv)
    except OSError as error:
        if error.errno != errno.ENOEXEC or not is_text(path):
            raise
    os.execv("/bin/sh", ["sh", *sys.argv])  # as a shell treats a script with no #! line


def is_text(path: str) -> bool:
    with open(path, "rb") as file:
        return b"\0" not in file.read(256)
