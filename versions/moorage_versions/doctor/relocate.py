"""After a home has moved: bring the paths that an app remembers, and its commands, along.

Every step can be done twice. The builds are made anew afterwards, and until then they still tell
where the home was.
"""

import os
from pathlib import Path

from moorage_versions.base import system
from moorage_versions.base.messages import notice
from moorage_versions.install import command_files, launcher_copy, stubs
from moorage_versions.store import pins
from moorage_versions.store.apps import App, State
from moorage_versions.store.moves import Moves, is_still_there


def relocate(app: App, state: State, moves: Moves) -> None:
    """The caller holds the app's lock."""
    pins.follow_move(app)
    if "python" in state:
        state["python"] = moves.follow(state["python"])
    if "source" in state:
        state["source"]["location"] = moves.follow(state["source"]["location"])
    if "bin" in state:
        old, new = Path(state["bin"]), _bin_folder(app, state["bin"], moves)
        with launcher_copy.lock(app.home):
            for name in stubs.noted_names(state):
                files = system.command_file(old, name), system.command_file(new, name)
                _take_from_former_home(app, state, *files, moves)
        state["bin"] = str(new)
    app.save(state)


def _bin_folder(app: App, remembered: str, moves: Moves) -> Path:
    if named := os.environ.get("MOORAGE_BIN_DIR"):
        return stubs.require_lasting(app.home, Path(named).expanduser().absolute())
    folder = Path(moves.follow(remembered))
    is_usable = os.access(folder if os.path.exists(folder) else folder.parent, os.W_OK)
    return folder if is_usable else system.bin_folder()


def _take_from_former_home(app: App, state: State, old: Path, new: Path, moves: Moves) -> None:
    def former_home(path: Path) -> Path | None:
        found = command_files.origin(path)
        return (
            found.home if found and found.app == app.name and found.home in moves.former else None
        )

    if home := former_home(new):
        stubs.write(app, state, new)
        if is_still_there(app, home):
            notice(f"{new} now starts the {app.name} in {app.home.root}, not the one in {home}")
    # The original of a copy keeps its commands. Dead ones could hide the new ones on PATH.
    if (
        (home := former_home(old))
        and not is_still_there(app, home)
        and os.access(old.parent, os.W_OK)
    ):
        command_files.delete(old)
