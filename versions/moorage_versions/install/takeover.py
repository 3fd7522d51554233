"""With the user's consent, clear the place of a command that something else has taken."""

import contextlib
import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from moorage_versions.base import system
from moorage_versions.base.files import rename
from moorage_versions.base.home import uv_binary
from moorage_versions.base.messages import Failure, confirm, notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.install import command_files, stubs
from moorage_versions.store import handing_on, kept, prune
from moorage_versions.store.apps import App


class Installer(NamedTuple):
    """The tool that put a copy there. Its next upgrade or uninstall would take our command."""

    name: str
    uninstall: list[str]
    environment: dict[str, str]
    deletes: Path | None = None  # a whole virtual environment


@contextlib.contextmanager
def making_room(app: App, build: str, *, force: bool) -> Iterator[None]:
    """Ask before the block that commits `build`, and write the app's commands after it."""
    in_the_way = _ask(app, build, force)
    yield
    _clear(app, in_the_way)
    stubs.sync(app)


def _ask(app: App, build: str, force: bool) -> list[Path]:
    """The files that must give way, be they another app's commands or no app's.

    Once an app has its commands, only --force asks about foreign files again. Which of two apps
    gets a name is asked once, and an update with --force does not undo that choice.
    """
    state = app.state()
    folder, names = stubs.bin_folder(app, state), stubs.names_of(app.builds()[build])
    is_new = "commands" not in state
    in_the_way = stubs.in_the_way(app, folder, names) if is_new or force else []
    try:
        _require_consent(app, in_the_way, force)
        for path in (
            system.command_file(folder, name)
            for name in names
            if name not in stubs.noted_names(state)
        ):
            # Moorage keeps its own name, or the command that changes a choice would be gone.
            if (other := stubs.holder(app, path)) not in (app.name, MOORAGE):
                question = f"{path.name} is a command of {other} too. Shall it start {app.name}?"
                in_the_way += [path] * (force or confirm(question))
    except BaseException:
        if not app.is_managed:
            prune.uncommit(app.versions / build)
            prune.sweep(app)
        raise
    return in_the_way


def _require_consent(app: App, paths: list[Path], force: bool) -> None:
    for path in paths[:1]:
        if installer := _installer(app, path):
            what = f"{path} belongs to a copy of {app.name} that {installer.name} installed"
            remedy = f"have {installer.name} uninstall that copy"
        else:
            what = f"{', '.join(map(str, paths))} exists and is not Moorage's"
            if elsewhere := command_files.origin(path):
                what = f"{path} starts {elsewhere.app} from another home, {elsewhere.home}"
            remedy = f"rename it to end in {stubs.ASIDE}"
        if not (force or confirm(f"{what}. Shall Moorage {remedy}?")):
            raise Failure(
                what,
                f"to {remedy}, run this again with --force",
                "or choose another folder for the commands with MOORAGE_BIN_DIR",
            )


def _clear(app: App, paths: list[Path]) -> None:
    """This may delete the copy that is running, so nothing is imported after it."""
    for path in paths:
        if other := stubs.owner(app.home, path):
            stubs.take(app, path)
            notice(
                f"{path.name} now starts {app.name}\n"
                f"  give it back to {other}:  {stubs.give_command(stubs.name_of(path), other)}"
            )
            continue
        if os.path.lexists(path) and (installer := _installer(app, path)):
            if installer.deletes:
                handing_on.copy(app, installer.deletes, str(app.active))
                kept.rescue_foreign(app, installer.deletes, installer.name)
            notice(f"Having {installer.name} uninstall its copy")
            environment = os.environ | installer.environment
            try:
                subprocess.run(installer.uninstall, env=environment, stdout=sys.stderr, check=True)
            except (OSError, subprocess.CalledProcessError):
                repair = [str(system.script(app.active_path, MOORAGE)), "doctor", "--fix"]
                raise Failure(
                    f"{installer.name} did not uninstall its copy of {app.name}",
                    f"do it yourself:  {system.join(installer.uninstall)}",
                    f"then:  {system.join(repair)}"
                    if app.name == "moorage"
                    else f"then:  moorage update {app.name}",
                ) from None
        if os.path.lexists(path):
            numbers = [int(f.name.rpartition(stubs.ASIDE)[2] or 0) for f in stubs.set_aside(path)]
            aside = f"{path}{stubs.ASIDE}{max(numbers, default=-1) + 1 or ''}"
            rename(path, aside)
            notice(f"Kept the file that was in the way as {aside}")


def _installer(app: App, path: Path) -> Installer | None:
    if not (python := command_files.python_of(path)):
        return None
    environment = python.parent.parent
    if environment.name == app.name and command_files.link_into(path, environment):
        if (environment / "uv-receipt.toml").exists():
            folders = {"UV_TOOL_DIR": str(environment.parent), "UV_TOOL_BIN_DIR": str(path.parent)}
            command = [uv_binary(), "tool", "uninstall", app.name]
            return Installer("uv", command, folders, environment)
        if (environment / "pipx_metadata.json").exists():
            folders = {"PIPX_HOME": str(environment.parents[1]), "PIPX_BIN_DIR": str(path.parent)}
            return Installer(
                "pipx",
                [system.find_program("pipx") or "pipx", "uninstall", app.name],
                folders,
                environment,
            )
    info = f"site-packages/{app.name.replace('-', '_')}-*.dist-info/RECORD"
    prefix = path.parent.parent
    for record in (f for at in ("lib/python*/", "Lib/", "") for f in prefix.glob(at + info)):
        if f"/{path.parent.name}/{path.name}," in record.read_text("utf-8", "replace"):
            command = [str(python), "-m", "pip", "uninstall", "--yes", app.name]
            return Installer("pip", command, {"PIP_BREAK_SYSTEM_PACKAGES": "1"})
    return None
