"""A stub that a shell has sourced asks here which file to source in its place."""

from __future__ import annotations

import os
import re
import shlex
import sys

from .binary import is_text
from .launch import Launch, Refusal


def print_command(launch: Launch) -> None:
    target = launch.target_in(launch.hold(None)[1])
    script = f"{launch.path}/bin/{launch.command}"
    if not os.path.exists(script):
        raise Refusal(f"{script} is missing\n  repair it:  moorage doctor --fix")
    if target == "script":
        with open(script, "rb") as file:
            # Python that has shell code in its docstring, as ranger does.
            if both := re.search(rb'^"{3,4}:"?$.*?\n(?="""$)', file.read(), re.M | re.S):
                sys.stdout.buffer.write(both[0].partition(b"\n")[2])
                return
    if target != "binary" or not is_text(script):
        raise Refusal(f"{launch.command} is no shell script\n  run it:  {launch.command}")
    sys.stdout.buffer.write(os.fsencode(f". {shlex.quote(script)}\n"))
