"""`moorage --ask APP_FOLDER QUESTION [WORDS]`: what a launcher asks.

Each answer is one JSON object. Launchers of other revisions ask too, so both only ever gain parts.
"""

import contextlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from moorage_launcher import FOLDER
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure
from moorage_versions.store import choice, folder_pins, pins
from moorage_versions.store.apps import App


def app_at(folder: str) -> App:
    """Its home is ours from here on, whatever the caller's variables name."""
    home = Home(Path(folder).parents[1].resolve())
    if Home.locate() != home:
        os.environ["MOORAGE_HOME"] = str(home.root)
    return App(home, Path(folder).name)


def answer(app: App, question: str, *words: str) -> int:
    questions: dict[str, Callable[..., dict[str, Any]]]
    questions = {"choose": _choose, "failed": _failed, "pin": _pin, "resume": _resume}
    try:
        said = questions[question](app, *words)
    except Failure as failure:
        said = {"refusal": str(failure)}
    except OSError as error:
        if question != "pin":
            raise
        said = {"refusal": f"cannot pin: {error.strerror}: {error.filename}"}
    print(json.dumps(said))
    return 0


def _choose(app: App, plus: str, *command_line: str) -> dict[str, Any]:
    chosen = choice.choose(app, plus, words=command_line)
    # A home that cannot be written keeps no answer, and is not pruned either.
    with contextlib.suppress(Failure, OSError):
        if not (app.path / "answers").exists():
            with app.lock(wait=False):
                pass  # which leaves that folder behind
    said: dict[str, Any] = {"build": chosen.build, "reason": chosen.reason}
    if chosen.reason == FOLDER:  # a file that came with a clone now protects its version
        try:
            said["used"] = folder_pins.register(
                app, Path(chosen.origin), chosen.build, chosen.asked
            )
        except (Failure, OSError):
            said["ask_again"] = True
    return said


def _failed(app: App, report: str) -> dict[str, Any]:
    from moorage_versions.install import fallback

    return fallback.judge(app, json.loads(report))


def _pin(app: App, owner: str, build: str) -> dict[str, Any]:
    return {"build": pins.add(app, Path(owner), build)}


def _resume(app: App, owner: str) -> dict[str, Any]:
    return {"build": pins.build_for(app, Path(owner))}
