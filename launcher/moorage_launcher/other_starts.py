"""The ways into the launcher, besides a command's file."""

import os
import re
import shlex
import sys

from . import Refusal, build_folder, system
from .launch import APPS, Launch, enter


def as_a_script() -> None:
    """`launcher.py [--source | --chosen BUILD REASON LEASE] APP COMMAND [+VERSION] [ARGUMENTS]`"""
    words = sys.argv[1:]
    if words[0] == "--source":
        return _print_for_a_shell(Launch(words[1], words[2], []))
    if words[0] != "--chosen":
        return Launch(words[0], words[1], words[2:]).run(None)
    launch = Launch(words[4], words[5], words[6:])
    launch.has_moved = True
    return launch.run((words[1], words[2]))


def as_a_subinterpreter(name: str) -> None:
    """It begins in `start/` as its process did, and enters the build that the process holds."""
    del sys.path[0], sys.modules["launcher"]
    for lease, build in list(system.open_leases(app := os.path.join(APPS, name)).items())[:1]:
        vars(sys)["_moorage_lease"] = lease
        enter(build_folder(app, build))


def as_a_pruned_interpreter(name: str, flavour: str) -> None:
    """`flavour` is the name of the active build's interpreter that takes its place."""
    build = system.active_build(app := os.path.join(APPS, name))
    system.become([system.script(build_folder(app, build or ""), flavour), *sys.argv[1:]])


def shell_code(script: str, target: str) -> bytes:
    """What a shell runs when it sources this command. Empty if it is not made for that."""
    if target == "script":
        with open(script, "rb") as file:  # Python with shell code in its docstring, as in ranger
            both = re.search(rb'^"{3,4}:"?\n(.*?\n)(?="""$)', file.read(), re.M | re.S)
        return both[1] if both else b""
    is_shell = target == "binary" and system.is_text(script)
    return os.fsencode(f". {shlex.quote(script)}\n") if is_shell else b""


def _print_for_a_shell(launch: Launch) -> None:
    try:
        launch.hold(None)
        sys.stdout.buffer.write(shell_code(launch.script, launch.target))
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")
