"""The #! lines of the files that stand between a caller and a program.

They must hand on the caller's environment unchanged, and say nothing.
"""

import functools
import os
import re
from collections.abc import Sequence

_BASH = next(filter(os.path.exists, ["/bin/bash", "/usr/bin/bash"]), None)
_MAX_LINE = 255  # what Linux reads of a #! line

# A script that begins with `line_for_a_script` puts LC_ALL back with these lines.
RESTORE_LOCALE = """\
case ${_MOORAGE_LC_ALL-kept} in
    kept) ;;
    "") export -n LC_ALL ;;
    *) { LC_ALL=$_MOORAGE_LC_ALL; } 2>/dev/null ;;
esac
unset _MOORAGE_LC_ALL
"""


def line_for(interpreter: str, flags: Sequence[str]) -> str | None:
    """One that starts it with no shell, if there can be one."""
    words = [interpreter, *flags]
    if re.search(r"\s", interpreter):
        if not (re.fullmatch(r"[\w /.,@+-]+", interpreter) and _env_can_split()):
            return None
        words = ["/usr/bin/env -S", '"' + interpreter.replace(" ", r"\_") + '"', *flags]
    line = f"#!{' '.join(words)}\n"
    return line if len(os.fsencode(line)) <= _MAX_LINE else None


def line_for_a_script() -> str:
    """dash drops variables like `A.B` and exported functions, so it is bash.

    -p keeps bash from reading start-up files. It would warn of an absent LC_ALL before its first
    line, so `env` sets that aside if it can.
    """
    if _BASH and _env_can_split():
        return f"#!/usr/bin/env -S _MOORAGE_LC_ALL=${{LC_ALL}} LC_ALL=C {_BASH} -p\n"
    return f"#!{_BASH} -p\n" if _BASH else "#!/bin/sh\n"


@functools.cache
def _env_can_split() -> bool:
    import subprocess

    check = ["/usr/bin/env", "-S /bin/sh -c :"]
    return os.path.exists(check[0]) and not subprocess.run(check, capture_output=True).returncode
