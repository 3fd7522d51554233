"""The #! line of the scripts that stand between a caller and a program.

It must hand on the caller's environment unchanged, and say nothing. dash drops variables like
`A.B` and exported functions, so it is bash, and -p keeps bash from reading start-up files.
"""

import functools
import os
import subprocess

_BASH = next(filter(os.path.exists, ["/bin/bash", "/usr/bin/bash"]), None)

PLAIN = f"{_BASH} -p" if _BASH else "/bin/sh"

# The script's first lines put LC_ALL back. The launcher's stub.sh.in has the same ones.
RESTORE_LOCALE = """\
case ${_MOORAGE_LC_ALL-kept} in
    kept) ;;
    '') export -n LC_ALL ;;
    *) { LC_ALL=$_MOORAGE_LC_ALL; } 2>/dev/null ;;
esac
"""


@functools.cache
def silent() -> str:
    """bash warns of an absent LC_ALL before it reads a line, so `env` sets that aside if it can."""
    words = ["/usr/bin/env", f"-S _MOORAGE_LC_ALL=${{LC_ALL}} LC_ALL=C {PLAIN}"]
    if not (_BASH and os.path.exists(words[0])):
        return PLAIN
    check = [*words, "-c", '[ "$_MOORAGE_LC_ALL" = probe ]']
    works = not subprocess.run(check, env={"LC_ALL": "probe"}, capture_output=True).returncode
    return " ".join(words) if works else PLAIN
