"""The commands in the bin folder. A file that is not ours is never overwritten unasked."""

import contextlib
import os
import re
import shlex
from collections.abc import Iterable
from pathlib import Path

from moorage_versions.base.files import make_folder, replace_file
from moorage_versions.base.home import MOORAGE, Home
from moorage_versions.base.messages import notice
from moorage_versions.install import launcher_copy
from moorage_versions.store.apps import App, State, commands_of


def bin_folder(app: App, state: State) -> Path:
    """Where the app's commands are already, else where the user wants them."""
    if known := state.get("bin") or os.environ.get("MOORAGE_BIN_DIR"):
        return Path(known).expanduser().absolute()
    if known := App(app.home, MOORAGE).state().get("bin"):
        return Path(known)
    import platformdirs

    return platformdirs.user_bin_path()


def owner(home: Home, path: Path) -> str | None:
    """The app of this home whose stub `path` is."""
    with contextlib.suppress(OSError):
        if path.is_file() and not path.is_symlink():
            with open(path, "rb") as file:
                text = os.fsdecode(file.read(16384))
            found = re.match(r"#!.*\n# Written by Moorage.* of the app ([a-z0-9-]+)\.\n", text)
            if found and f" {shlex.quote(str(home.root))}/apps/{found[1]}/" in text:
                return found[1]
    return None


def in_the_way(app: App, folder: Path, commands: Iterable[str]) -> list[Path]:
    paths = (folder / command for command in commands)
    return [path for path in paths if os.path.lexists(path) and owner(app.home, path) != app.name]


def wanted(app: App) -> list[str]:
    """The commands of all its builds, since `+VERSION` and pins can reach any of them."""
    return sorted({name for manifest in app.builds().values() for name in commands_of(manifest)})


def sync(app: App, state: State) -> None:
    """Make the bin folder match the app's builds. The caller holds the app's lock."""
    folder, commands = bin_folder(app, state), wanted(app)
    with launcher_copy.lock(app.home):
        for command in set(state.get("commands", [])) - set(commands):
            if owner(app.home, folder / command) == app.name:
                (folder / command).unlink()
        # Noted first, so that no stub is ever left that nothing knows of.
        if (state.get("bin"), state.get("commands")) != (str(folder), commands):
            state |= {"bin": str(folder), "commands": commands}
            app.save(state)
        taken = in_the_way(app, folder, commands)
        for path in taken:
            notice(f"warning: {path} is not {app.name}'s, so that command was not written")
        make_folder(folder)
        for command in commands:
            if folder / command not in taken:
                _write(app, folder / command)


def renew_all(home: Home) -> None:
    """Bring every stub up to the launcher's revision. Older ones work in the meantime."""
    with launcher_copy.lock(home):
        for app in App.all(home):
            state = app.state()
            for command in state.get("commands", []):
                if owner(home, Path(state["bin"], command)) == app.name:
                    _write(app, Path(state["bin"], command))


def is_current(app: App, path: Path) -> bool:
    expected = launcher_copy.stub(app.home, app.name, path.name)
    return os.access(path, os.X_OK) and path.read_bytes() == expected


def _write(app: App, path: Path) -> None:
    if not is_current(app, path):
        replace_file(path, launcher_copy.stub(app.home, app.name, path.name), 0o777)


def path_troubles(folder: Path, commands: Iterable[str]) -> list[str]:
    """Why typing a command would not reach its stub, and what to do."""
    import shutil

    if folder.resolve() not in (Path(entry).resolve() for entry in os.get_exec_path()):
        return [f"{folder} is not on PATH\n  add it:  {_path_command(folder)}"]
    found = {command: shutil.which(command) for command in commands}
    return [
        f"{first} comes before {folder / command} on PATH\n"
        f"  remove that copy, or put this folder first:  {_path_command(folder)}"
        for command, first in found.items()
        if first and Path(first).resolve() != (folder / command).resolve()
    ]


def _path_command(folder: Path) -> str:
    shell = os.path.basename(os.environ.get("SHELL", ""))
    if shell == "fish":
        return f"fish_add_path -m {shlex.quote(str(folder))}"
    profile = {"zsh": "~/.zshrc", "bash": "~/.bashrc"}.get(shell, "~/.profile")
    line = f'export PATH={shlex.quote(str(folder))}:"$PATH"'
    return f"echo {shlex.quote(line)} >> {profile}    (then open a new terminal)"
