"""Run a command, and turn what went wrong into a message and an exit status."""

import io
import os
import sys
from collections.abc import Callable

from moorage_launcher import system as launcher
from moorage_versions.base import full_disk, secret_keys, system
from moorage_versions.base.messages import Failure, notice


def reported(command: Callable[[], object], *, manages: bool) -> int:
    """`manages` is for the commands that manage versions."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=launcher.ENCODING, errors="backslashreplace", newline="\n")
    try:
        if manages:
            system.end_children_with_us()
            secret_keys.take()
        command()
    except Failure as failure:
        notice(f"error: {failure}")
        return failure.exit_code
    except UnicodeEncodeError as error:
        notice(f"error: this is not valid UTF-8: {error.object[-200:]}")
        return 2
    except OSError as error:
        notice(f"error: {full_disk.as_failure(error)}")
        return 1
    return 0
