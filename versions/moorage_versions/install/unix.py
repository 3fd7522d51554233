"""An app's commands on Linux and macOS: their files, and the `start/` environment that they run in.

`start/` is an empty virtual environment on the active build's base Python. Its interpreter and its
`pyvenv.cfg` lead through one link, `base`, so that both change in one step.
"""

import contextlib
import errno
import hashlib
import os
import re
import shlex
import sys
from pathlib import Path

from moorage_launcher.other_starts import shell_code
from moorage_versions.base import files, system
from moorage_versions.base.files import make_folder, names_in, remove, replace_file, replace_pointer
from moorage_versions.base.names import MOORAGE
from moorage_versions.base.unix import shebangs
from moorage_versions.store import command_text
from moorage_versions.store.apps import App
from moorage_versions.store.command_text import Origin

assert sys.platform != "win32"

_OF_DAMAGE = errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EINVAL, errno.ELOOP, errno.EACCES


def origin(path: Path) -> Origin | None:
    """Whose command `path` is, if some home of Moorage wrote it."""
    with contextlib.suppress(OSError):
        if path.is_symlink():
            link = rf"(.+)/apps/([a-z0-9-]+)/current/bin/{re.escape(path.name)}"
            found = re.fullmatch(link, os.readlink(path), re.S)
            return Origin(Path(found[1]), found[2]) if found else None
        if path.is_file():
            with open(path, "rb") as file:
                return command_text.origin_in(file.read(65536))
    return None


def is_current(app: App, path: Path, script: Path, target: str) -> bool:
    """`target` is empty for a script that a shell must source, which gets a link."""
    if not target:
        return path.is_symlink() and os.readlink(path) == _link_target(app, path.name)
    return os.access(path, os.X_OK) and path.read_bytes() == command_file(app, script, target)


def write(app: App, path: Path, script: Path, target: str) -> None:
    if target:
        replace_file(path, command_file(app, script, target), 0o777)
    else:
        replace_pointer(path, _link_target(app, path.name))


def link_into(path: Path, environment: Path) -> str:
    """The text of `path`, if it is a link to a command of that environment."""
    text = os.readlink(path) if path.is_symlink() else ""
    is_into = (path.parent / text).parent.resolve() == system.scripts(environment.resolve())
    return text if is_into else ""


restore_link, put_back, delete = replace_pointer, files.rename, files.delete


def python_of(command: Path) -> Path | None:
    """The interpreter that another installer's command starts."""
    if command.is_symlink():
        return command.resolve().with_name("python")
    with contextlib.suppress(OSError), open(command, "rb") as script:
        if (line := script.readline(4096)).startswith(b"#!"):
            return Path(os.fsdecode(line[2:]).strip())
    return None


def _link_target(app: App, name: str) -> str:
    return str(system.scripts(app.path / "current") / name)


def command_file(app: App, script: Path, target: str) -> bytes:
    """Two lines of Python. Where a shell is needed too, its lines are a string to Python."""
    python = str(system.python(_reached(app) / "start"))
    flags = ["-I"] if app.name == MOORAGE else ["-IS"] if target == "binary" else []
    first = shebangs.line_for(python, flags) if app.name != MOORAGE else None
    run, lines = " ".join(["exec", _quoted(python), *flags, '"$0" "$@"']), []
    is_sourced = script.exists() and bool(shell_code(str(script), target))
    if app.name == MOORAGE:
        repair = shlex.quote(str(app.home.root / "repair.sh"))
        gone = f"its base Python is gone\n  repair it:  sh {repair}"
        say = f"printf 'error: moorage cannot start: %s\\n' {_quoted(gone)} >&2"
        lines.append(f"[ -x {_quoted(python)} ] || {{ {say}; exit 1; }}")
    if not first and is_sourced:  # an exec would end the shell that sources it
        lines.append(f'[ "${{BASH_SOURCE-}}" = "$0" ] && {run}')
    elif not first:
        lines.append(run)
    if is_sourced:
        ask = [python, "-IS", str(app.home.launcher), "--source", app.name, script.name]
        lines.append(f'eval "$({" ".join(map(_quoted, ask))} || echo false)"')
        lines.append('eval "return $? 2>/dev/null || exit $?"')
    body = ("" if first else shebangs.RESTORE_LOCALE) + "".join(f"{line}\n" for line in lines)
    call = command_text.call(app, script.name)
    return os.fsencode(
        (first or shebangs.line_for_a_script()) + (body and f"''':'\n{body}'''\n") + call
    )


def start_files(app: App) -> dict[Path, bytes | str]:
    """What `start/` should hold: the content of each file, and the text of each link, in order.

    Nothing, if the active build is too damaged to say.
    """
    active, start = app.path / "current", app.path / "start"
    try:
        python, settings = os.readlink(system.python(active)), (active / "pyvenv.cfg").read_bytes()
        pth = command_text.pth(app, app.active_manifest["python"])
    except (LookupError, ValueError):
        return {}
    except OSError as error:
        if error.errno in _OF_DAMAGE:
            return {}
        raise  # it may pass, and no command may be written without its `start/`
    base = "base-" + hashlib.sha256(os.fsencode(python) + settings).hexdigest()[:8]
    packages = start / system.site_packages(active).relative_to(active)
    alias: dict[Path, bytes | str] = {_reached(app).parents[1]: str(app.home.root)}
    return (alias if _reached(app) != app.path else {}) | {
        packages / "moorage.pth": pth,
        start / base / "pyvenv.cfg": settings,
        start / base / "python": python,
        start / "base": base,
        start / "pyvenv.cfg": "base/pyvenv.cfg",
        system.python(start): "../base/python",
    }


def outdated_start_files(app: App) -> dict[Path, bytes | str]:
    def is_there(path: Path, wanted: bytes | str) -> bool:
        with contextlib.suppress(OSError):
            return wanted == (os.readlink(path) if isinstance(wanted, str) else path.read_bytes())
        return False

    return {path: wanted for path, wanted in start_files(app).items() if not is_there(path, wanted)}


def renew_start(app: App) -> None:
    """The caller holds the app's lock."""
    for path, wanted in (outdated := outdated_start_files(app)).items():
        make_folder(path.parent)
        replace_pointer(path, wanted) if isinstance(wanted, str) else replace_file(path, wanted)
    for name in names_in(start := app.path / "start") if outdated else ():
        if name.startswith("base-") and name != os.readlink(start / "base"):
            remove(start / name)


def _reached(app: App) -> Path:
    """The app's folder as a #! line names it. macOS would strip DYLD_* on a way through `env`."""
    if sys.platform != "darwin" or " " not in str(app.path):
        return app.path
    alias = "moorage-" + hashlib.sha256(bytes(app.home.root)).hexdigest()[:8]
    return Path.home() / ".local/share" / alias / "apps" / app.name


def _quoted(text: str) -> str:
    """For the shell, in a way that does not upset the Python string around it."""
    return shlex.quote(text).replace("\\", "'\\\\'")
