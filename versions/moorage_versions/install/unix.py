"""An app's commands on Linux and macOS: their files, and the `start/` environment that they run in.

`start/` is an empty virtual environment on the active build's base Python. Its interpreter and its
`pyvenv.cfg` lead through one link, `base`, so that both change in one step.
"""

import ast
import contextlib
import hashlib
import os
import re
import shlex
import sys
from pathlib import Path
from typing import NamedTuple

from moorage_launcher.other_starts import shell_code
from moorage_versions.base import shell, system
from moorage_versions.base.files import make_folder, names_in, remove, replace_file, replace_link
from moorage_versions.base.names import MOORAGE
from moorage_versions.store.apps import App

_CALL = (
    "import sys; sys.dont_write_bytecode = True; sys.path.insert(0, {home!a}); "
    '__import__("launcher").start({app!a}, {command!a})  # Written by Moorage\n'
)
_CALLED = re.compile(
    r"insert\(0, (.+)\); __import__\(\"launcher\"\)\.start\('([a-z0-9-]+)', .*e\n\Z"
)

# sitecustomize may need the build's packages, so the launcher imports it once it has entered.
_PTH = 'import sys; sys.modules.setdefault("sitecustomize", None)\n'
_PTH_WITH_SUBINTERPRETERS = (
    'import sys, _thread; sys.modules.setdefault("sitecustomize", None) '
    "if _thread._is_main_interpreter() else "
    '(sys.path.insert(0, {home!a}), __import__("launcher").enter({app!a}))\n'
)


class Origin(NamedTuple):
    home: Path
    app: str


def origin(path: Path) -> Origin | None:
    """Whose command `path` is, if some home of Moorage wrote it."""
    with contextlib.suppress(OSError, ValueError, SyntaxError):
        if path.is_symlink():
            link = rf"(.+)/apps/([a-z0-9-]+)/current/bin/{re.escape(path.name)}"
            found = re.fullmatch(link, os.readlink(path), re.S)
            return Origin(Path(found[1]), found[2]) if found else None
        if path.is_file():
            with open(path, "rb") as file:
                if found := _CALLED.search(os.fsdecode(file.read(65536))):
                    return Origin(Path(str(ast.literal_eval(found[1]))), found[2])
    return None


def link_target(app: App, name: str) -> str:
    return str(system.scripts(app.path / "current") / name)


def command_file(app: App, script: Path, target: str) -> bytes:
    """Two lines of Python. Where a shell is needed too, its lines are a string to Python."""
    python = str(system.python(_reached(app) / "start"))
    flags = ["-I"] if app.name == MOORAGE else ["-IS"] if target == "binary" else []
    first = shell.line_for(python, flags) if app.name != MOORAGE else None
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
    body = ("" if first else shell.RESTORE_LOCALE) + "".join(f"{line}\n" for line in lines)
    call = _CALL.format(home=str(app.home.root), app=app.name, command=script.name)
    return os.fsencode(
        (first or shell.line_for_a_script()) + (body and f"''':'\n{body}'''\n") + call
    )


def start_files(app: App) -> dict[Path, bytes | str]:
    """What `start/` should hold: the content of each file, and the text of each link, in order.

    Nothing, if the active build is too damaged to say.
    """
    active, start = app.path / "current", app.path / "start"
    try:
        python, settings = os.readlink(system.python(active)), (active / "pyvenv.cfg").read_bytes()
        minor = int(app.active_manifest["python"][2:])
    except (OSError, LookupError, ValueError):
        return {}
    base = "base-" + hashlib.sha256(os.fsencode(python) + settings).hexdigest()[:8]
    pth = _PTH_WITH_SUBINTERPRETERS if minor >= 12 else _PTH
    packages = start / system.site_packages(active).relative_to(active)
    alias: dict[Path, bytes | str] = {_reached(app).parents[1]: str(app.home.root)}
    return (alias if _reached(app) != app.path else {}) | {
        packages / "moorage.pth": pth.format(home=str(app.home.root), app=app.name).encode(),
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
        replace_link(path, wanted) if isinstance(wanted, str) else replace_file(path, wanted)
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
