"""Call on Moorage, as `moorage --ask APP_FOLDER QUESTION [WORDS]`."""

from __future__ import annotations

import contextlib
import os
from typing import Any

from . import STORE_FORMAT, Refusal, build_folder, read_manifest, system


def installers(app: str) -> list[list[str]]:
    """The commands that start a Moorage which knows this store, in the order to try them.

    That is the active build, then the others from the newest, then a copy that pip or uv made.
    """
    moorage, builds = os.path.join(os.path.dirname(app), "moorage"), []
    for name in os.listdir(moorage + "/versions") if os.path.isdir(moorage + "/versions") else ():
        with contextlib.suppress(OSError, LookupError, ValueError):
            manifest = read_manifest(path := build_folder(moorage, name))
            if int(manifest["store-format"]) >= STORE_FORMAT:
                builds.append((name == system.active_build(moorage), manifest["created"], path))
    found = [[system.script(b), system.script(b, "moorage")] for *_, b in sorted(builds)[::-1]]
    home = os.path.dirname(os.path.dirname(app))
    with contextlib.suppress(OSError), open(home + "/installer", "rb") as file:
        found.append(os.fsdecode(file.read()).split("\0"))
    return [[paths[0], "-EP", paths[-1]] for paths in found if all(map(os.path.exists, paths))]


def ask(app: str, question: str, *words: str) -> dict[str, Any] | None:
    """The first answer that any gives. Raises Refusal if that answer is no."""
    import json
    import subprocess

    for installer in installers(app):
        with contextlib.suppress(OSError, ValueError):
            command = [*installer, "--ask", app, question, *words]
            said = subprocess.run(
                command,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                creationflags=system.NO_WINDOW,
            ).stdout
            if "refusal" in (answer := dict(json.loads(said))):
                raise Refusal(answer["refusal"])
            return answer
    return None


def become_moorage(app: str, arguments: list[str]) -> None:
    """For a command that the active Moorage is too old for. Returns if there is no newer one."""
    for installer in installers(app):
        system.become([*installer, "--ask", app, "run", *arguments])


def repair_advice(app: str) -> str:
    return f"repair it:  {system.repair_command(os.path.dirname(os.path.dirname(app)))}"
