"""Paste the commands that a message advises into a real shell.

A message sets a command off with a colon and two spaces, and the command ends its line:

    error: toy 2.0 is not installed
      install it:  moorage install toy==2.0
"""

import os
import re
import shlex
import shutil
import subprocess

from support import places
from support.machine import CHECKOUT_MOORAGE

COMMAND = re.compile(r"^.*?: {2,}(\S.*)$", re.M)


def commands(said):
    """`said` is a finished command, or text."""
    return COMMAND.findall(said if isinstance(said, str) else f"{said.stdout}\n{said.stderr}")


def paste(machine, line, inside=(), **options):
    """Run a line of shell, under the command `inside`. The options are those of `Machine.run`."""
    env = machine.env | options.pop("env", {})
    # Last on PATH, so that it serves only until Moorage is installed.
    (fallback := machine.root / "checkout-bin").mkdir(exist_ok=True)
    if not (fallback / CHECKOUT_MOORAGE.name).exists():
        link = shutil.copy if places.IS_WINDOWS else os.symlink
        link(CHECKOUT_MOORAGE, fallback / CHECKOUT_MOORAGE.name)
    env["PATH"] += f"{os.pathsep}{fallback}"
    if places.IS_WINDOWS:
        return powershell(machine, "-Command", line, env=env, **options)
    return machine.run(*inside, "bash", "-c", line, env=env, **options)


def powershell(machine, *words, **options):
    """Under Wine it needs a console."""
    shell = "pwsh" if shutil.which("pwsh", path=machine.env["PATH"]) else "powershell"
    words = shell, "-NoProfile", "-ExecutionPolicy", "Bypass", *words
    return machine.run(*words, creationflags=subprocess.CREATE_NO_WINDOW, **options)


def follow(machine, said, containing="", *, fill=None, **options):
    """Paste the one advised command that holds `containing`, and check that it succeeds.

    `fill` gives the user's own values for the placeholders, such as {"SOURCE": wheel}.
    """
    fitting = {command for command in commands(said) if containing in command}
    assert len(fitting) == 1, f"not one command with {containing!r}, but {fitting}, in:\n{said}"
    (line,) = fitting
    for placeholder, value in (fill or {}).items():
        assert placeholder in line, line
        line = line.replace(placeholder, shlex.quote(str(value)))
    return paste(machine, line, **options)
