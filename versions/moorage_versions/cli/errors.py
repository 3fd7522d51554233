"""Run a command, and turn what went wrong into a message and an exit status."""

import io
import os
import sys
from collections.abc import Callable

from moorage_versions.base import children, full_disk, secret_keys
from moorage_versions.base.messages import Failure, notice


def reported(command: Callable[[], object], *, manages: bool) -> int:
    """`manages` is for the commands that manage versions."""
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if manages:
            children.end_with_this_process()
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
