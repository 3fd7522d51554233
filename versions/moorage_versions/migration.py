"""Convert a home of store format 1, as 0.1.0 and 0.2.0 left it. No other code knows of that format.

Their updaters leave the home's launcher alone, so the first command of ours does this. Every step
can be done twice, and the file `migrating` stays until the last is done. Commands of both formats
start their app at every point in between.
"""

import ast
import contextlib
import json
import os
import re
import shlex
from pathlib import Path

from moorage_launcher import PIN_FILE, lock_beside
from moorage_versions.base import full_disk, ownership, system
from moorage_versions.base.files import flush, names_in, remove, replace_file
from moorage_versions.base.home import MIGRATING, Home
from moorage_versions.base.locks import locked
from moorage_versions.base.messages import notice
from moorage_versions.base.names import MOORAGE
from moorage_versions.build import environment, sharing
from moorage_versions.install import launcher_copy, stubs
from moorage_versions.sources import provenance
from moorage_versions.sources.pylock import WheelList
from moorage_versions.sources.spec import INDEX
from moorage_versions.store import moves, processes, recent_pins, records
from moorage_versions.store.apps import App, able_to_manage, note_format


def run(home: Home, *, is_setup: bool) -> None:
    """Not if that would leave the home's own Moorage unable to manage it, unless we replace it."""
    moorage, mark = App(home, MOORAGE), home.root / MIGRATING
    is_wanted = is_setup or not moorage.active or moorage.active in able_to_manage(moorage)
    if not (ownership.is_own(home) and (is_wanted or mark.exists())):
        return
    try:
        with contextlib.ExitStack() as held:
            held.enter_context(ownership.writing(home))
            # An older Moorage looks at the format again once it has an app's lock.
            names = {*names_in(home.root / "locks"), *names_in(home.apps)}
            for name in sorted(name for name in names if not name.startswith(".")):
                other = f"another command that is changing {name}"
                held.enter_context(locked(home.root / "locks" / name, waiting_for=other))
            if home.is_behind:
                _convert(home, mark)
    except OSError as error:  # a full disk or a read-only home must not stop the command
        notice(f"warning: {home.root} is yet to be converted: {full_disk.as_failure(error)}")


def _convert(home: Home, mark: Path) -> None:
    replace_file(mark, b"")
    note_format(home)
    with contextlib.suppress(FileNotFoundError):
        home.cache.chmod(0o700)
    launcher_copy.upgrade(home, force=True)
    for app in App.all(home):
        _builds(app)
        _own_copies(app)
        _records(app)
        _commands(app)
    mark.unlink()
    flush(home.root)


def _builds(app: App) -> None:
    """They may show keys. Those of 0.1.0 are read-only, and name their home only in a .pth."""
    for name, manifest in app.builds().items():
        build = app.versions / name
        with contextlib.suppress(FileNotFoundError, PermissionError, IndexError):
            environment.hide_keys(build)
            if "home" not in manifest:
                line = (system.site_packages(build) / "!moorage-lease.pth").read_text()
                lease = Path(ast.literal_eval(re.findall(r"os\.open\((.*), 0\)", line)[0]))
                # The cache shares these files, and programs copy a template's mode.
                for path in filter(os.path.exists, (f.path for f in records.of_build(str(build)))):
                    os.chmod(path, os.stat(path).st_mode | 0o200)
                first, _, rest = (build / "manifest").read_bytes().partition(b"\n")
                home = f"\nhome {json.dumps(str(lease.parents[4]))}\n".encode()
                replace_file(build / "manifest", first + home + rest, 0o444)


def _own_copies(app: App) -> None:
    """Builds shared all their files with each other and with the cache."""
    for name in app.builds():
        with contextlib.suppress(FileNotFoundError, PermissionError):
            sharing.unshare_in_use(app.versions / name, processes.open_files(app.versions, name))
        if wheels := WheelList.of_build(app.versions / name):
            environment.note_unpacked(app.home, wheels)


def _records(app: App) -> None:
    remove(app.path / "shortcuts")
    for record in app.path.glob("pins/*"):
        with contextlib.suppress(ValueError, LookupError, TypeError, PermissionError):
            owner = (pin := json.loads(record.read_bytes()))["owner"]
            if owner == lock_beside(owner, app.name):  # it had one beside its pin file's
                record.unlink()
            elif os.path.basename(owner) == PIN_FILE:  # its last use was not noted
                recent_pins.note(app, Path(owner), pin["build"])
    state = app.state_if_readable()
    with contextlib.suppress(FileNotFoundError, ValueError, LookupError, TypeError):
        # 0.1.0 did not note where each package came from.
        if "origins" not in state and (wheels := WheelList.of_build(app.path / "current")):
            found = provenance.origins(wheels)
            if state["source"]["kind"] != INDEX:
                found.pop(app.name, None)
            origins = {name: at for name, at in found.items() if "/cache/wheels" not in at}
            state["origins"] = origins
    if "source" in state:
        app.save(state)  # with its copy for other users


def _commands(app: App) -> None:
    """The original of a home that was copied keeps its own."""
    stubs.renew(app)
    state, moved = app.state_if_readable(), moves.of(app, app.builds())
    folders = {state["bin"], moved.follow(state["bin"])} if "bin" in state else _usual_folders(app)
    names = {name for manifest in app.builds().values() for name in stubs.names_of(manifest)}
    with launcher_copy.lock(app.home):
        for path in (Path(folder, name) for folder in folders for name in names):
            if (home := _home_of_stub(app, path)) and not moves.is_still_there(app, home):
                stubs.write(app, state, path)


def _usual_folders(app: App) -> set[str]:
    """For an app whose state is damaged."""
    known = os.environ.get("MOORAGE_BIN_DIR"), App(app.home, MOORAGE).state_if_readable().get("bin")
    return {str(system.bin_folder()), *filter(None, known)}


def _home_of_stub(app: App, path: Path) -> Path | None:
    if not path.is_file() or path.is_symlink():
        return None
    with open(path, "rb") as file:
        text = os.fsdecode(file.read(65536))
    is_stub = re.match(rf"#!.*\n# Written by Moorage.* of the app {app.name}\.\n", text)
    home = is_stub and re.search(rf" ((?:'[^']*'|\"'\")+|[\w@%+=:,./-]+)/apps/{app.name}/", text)
    return Path(shlex.split(home[1])[0]) if home else None
