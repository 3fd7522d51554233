"""Replace this process with another start of an app."""

import contextlib
import os
import sys

from . import build_folder, system


def new_start(app: str, command: str, arguments: "list[str]") -> "list[str]":
    """The command line of a launch that chooses its build as the app's command would."""
    environment = os.path.join(app, "start" if os.path.isdir(app + "/start") else "current")
    return _through_the_launcher(app, environment, os.path.basename(app), command, *arguments)


def become(app: str, build: str, reason: str, command: str, arguments: "list[str]") -> None:
    """Go on in a new interpreter of that build, with no gap in its lease."""
    lease = system.take_lease(path := build_folder(app, build))
    words = ["--chosen", build, reason, str(lease), os.path.basename(app), command, "+current"]
    replace_process(app, _through_the_launcher(app, path, *words, *arguments), lease)


def replace_process(app: str, words: "list[str]", kept_lease: int = -1) -> None:
    """The other leases on the app end here."""
    for stream in sys.stdout, sys.stderr:
        with contextlib.suppress(AttributeError, OSError, ValueError):
            stream.flush()
    for lease in {*system.open_leases(app), kept_lease} - {-1}:
        os.set_inheritable(lease, lease == kept_lease)
    system.become(words)


def _through_the_launcher(app: str, environment: str, *words: str) -> "list[str]":
    launcher = os.path.join(os.path.dirname(os.path.dirname(app)), "launcher.py")
    isolated = ["-I"] if os.path.basename(app) == "moorage" else []
    return [system.interpreter(environment), *isolated, launcher, *words]
