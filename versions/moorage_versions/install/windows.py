"""An app's commands on Windows: their files, and the `start/` environment that they run in.

A running .exe cannot be replaced. So a command names only `start/`, whose python.exe is CPython's
own redirector: it starts the Python that `pyvenv.cfg` names, and only that file ever changes.
"""

import contextlib
import filecmp
import os
import re
import sys
from pathlib import Path

from moorage_launcher import system as launcher
from moorage_versions.base import system
from moorage_versions.base.files import make_folder, rename, replace_file
from moorage_versions.base.names import MOORAGE, TEMPORARY
from moorage_versions.base.windows import exe
from moorage_versions.store import command_text
from moorage_versions.store.apps import App
from moorage_versions.store.command_text import Origin

assert sys.platform == "win32"

_TAIL_BYTES = 8192
_REDIRECTORS = {"python": "venvlauncher", "pythonw": "venvwlauncher"}  # as 3.13 calls them
_LINKED = re.compile(r"Written by Moorage for (.+)\\apps\\([a-z0-9-]+)\r\n\Z")


def origin(path: Path) -> Origin | None:
    """Whose command `path` is, if some home of Moorage wrote it."""
    with contextlib.suppress(OSError), open(path, "rb") as file:
        file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
        if path.suffix == ".exe":
            return command_text.origin_in(file.read(), before=b"PK")
        if found := _LINKED.search(file.read().decode(_encoding(path), "replace")):
            return Origin(Path(found[1]), found[2])
    return None


def is_current(app: App, path: Path, script: Path, target: str) -> bool:
    """Whichever release of distlib its launcher is from. `target` is empty for a shell's script."""
    if not path.is_file():
        return False
    if not target:
        return path.read_bytes() == _forwarder(app, path)
    content, tail = path.read_bytes(), exe.tail(*_recipe(app, script))
    return content.startswith(b"MZ") and content.endswith(tail)


def write(app: App, path: Path, script: Path, target: str) -> None:
    _put(path, exe.running(*_recipe(app, script)) if target else _forwarder(app, path))


def put_back(aside: Path, path: Path) -> None:
    delete(path)
    rename(aside, path)


def delete(path: Path) -> None:
    system.remove_though_in_use(path)


def link_into(path: Path, environment: Path) -> str:
    """The command of that environment which `path` is a copy of or a link to, if any."""
    with contextlib.suppress(OSError):
        if filecmp.cmp(path, original := system.scripts(environment) / path.name, shallow=False):
            return str(original)
    return ""


def restore_link(path: Path, target: str) -> None:
    _put(path, Path(target).read_bytes())


def python_of(command: Path) -> Path | None:
    """The interpreter that another installer's command starts."""
    with contextlib.suppress(OSError):
        if command.stat().st_size < 1 << 20:
            named = rb'(?:[A-Za-z]:|\\\\)[^\0\r\n":]*?\\pythonw?\.exe'
            return next(
                (Path(os.fsdecode(p)) for p in re.findall(named, command.read_bytes())), None
            )
    return None


def outdated_start_files(app: App) -> dict[Path, bytes]:
    """Nothing, if the active build is too damaged to say."""
    active, start = app.active_path, app.path / "start"
    try:
        pth = command_text.pth(app, app.active_manifest["python"])
        wanted = {system.site_packages(start) / "moorage.pth": pth}
        wanted[start / "pyvenv.cfg"] = (active / "pyvenv.cfg").read_bytes()
        for name in _REDIRECTORS:
            if not _read(python := system.script(start, name)).startswith(b"MZ"):
                wanted[python] = _redirector(active, name).read_bytes()
    except (FileNotFoundError, NotADirectoryError, PermissionError, LookupError, ValueError):
        return {}
    return {path: content for path, content in wanted.items() if _read(path) != content}


def renew_start(app: App) -> None:
    """The caller holds the app's lock."""
    for path, content in outdated_start_files(app).items():
        make_folder(path.parent)
        replace_file(path, content)


def _redirector(build: Path, name: str) -> Path:
    """uv may have given the build one of its own, which is tied to one Python."""
    folder = Path(launcher.base_python(str(system.python(build)))).parent / "Lib/venv/scripts/nt"
    found = (folder / f"{stem}.exe" for stem in (_REDIRECTORS[name], name))
    return next(filter(Path.exists, found), system.script(build, name))


def _recipe(app: App, script: Path) -> tuple[str, Path, *tuple[str, ...]]:
    python = system.script(app.path / "start", "python" + "w" * exe.has_no_console(script))
    flags = ["-I"] if app.name == MOORAGE else []
    return command_text.call(app, system.command_name(script.name)), python, *flags


def _forwarder(app: App, path: Path) -> bytes:
    """Without `call`, cmd never returns to it, so it can be rewritten at each switch."""
    script = str(system.scripts(app.active_path) / path.name)
    if path.suffix == ".ps1":
        lines = [f". {system.quote(script)} @args", "# "]
    else:
        lines = [f'@"{script.replace("%", "%%")}" %*', "@rem "]
    text = "\r\n".join(lines) + f"Written by Moorage for {app.path}\r\n"
    return text.encode(_encoding(path), "replace")


def _encoding(script: Path) -> str:
    return "utf-8-sig" if script.suffix == ".ps1" else "oem"


def _put(path: Path, content: bytes) -> None:
    """One that is running gives way in two steps. No update of its own app needs that."""
    replace_file(draft := path.with_name(f".{os.urandom(6).hex()}{TEMPORARY}"), content)
    try:
        os.replace(draft, path)
    except PermissionError:
        delete(path)
        rename(draft, path)
    system.flush(path.parent)


def _read(path: Path) -> bytes:
    with contextlib.suppress(FileNotFoundError):
        return path.read_bytes()
    return b""
