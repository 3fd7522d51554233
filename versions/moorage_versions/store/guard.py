"""Keep a program from installing packages into its own build, as `llm install PLUGIN` would.

A build that contains an installer has a copy of this file, which a .pth line calls. Nothing is
watched until that installer is loaded, and it may still install anywhere else.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any

_LOADED_BEFORE_ANY_CHANGE = "pip._internal.req", "installer"
_INSTALLERS = "pip._internal.", "installer.", "poetry.installation."
# Audit events, and how many of their first arguments are paths that change.
_CHANGES = {"open": 1, "os.mkdir": 1, "os.remove": 1, "os.rmdir": 1, "os.rename": 2}


class _Tripwire:
    is_watching = False

    def find_spec(self, name: str, *_: object) -> None:
        if name in _LOADED_BEFORE_ANY_CHANGE and not self.is_watching:
            self.is_watching = True
            sys.addaudithook(_refuse_changes)


def prepare() -> None:
    if not any(isinstance(finder, _Tripwire) for finder in sys.meta_path):
        sys.meta_path.insert(0, _Tripwire())


def _refuse_changes(event: str, arguments: "tuple[Any, ...]") -> None:
    if event not in _CHANGES or (event == "open" and not arguments[2] & (os.O_WRONLY | os.O_RDWR)):
        return
    build = os.path.realpath(__file__)
    while os.path.basename(os.path.dirname(build)) != "versions":
        build = os.path.dirname(build)
    named = (path for path in arguments[: _CHANGES[event]] if not isinstance(path, int))
    paths = (os.path.realpath(os.fsdecode(path)) for path in named)
    if not any(path.startswith(build + os.sep) for path in paths):
        return
    if "importlib" in sys._getframe(1).f_code.co_filename:  # it is only writing bytecode
        return
    frames = {}
    frame: FrameType | None = sys._getframe()
    while frame:
        module = str(frame.f_globals.get("__name__"))
        if module not in frames or frame.f_code.co_name == "run":  # pip's has the parsed arguments
            frames[module] = frame
        frame = frame.f_back
    if any(name.startswith(_INSTALLERS) for name in frames):
        pip = sys.modules.get("pip._internal.exceptions")
        by_pip = pip and any(name.startswith("pip.") for name in frames)
        # pip prints no traceback for its own. After an OSError, poetry would install elsewhere.
        error = pip.InstallationError if pip and by_pip else RuntimeError
        raise error(_message(build.split(os.sep)[-3], frames))


def _message(app: str, frames: "dict[str, FrameType]") -> str:
    import re
    import shlex

    verbs = {"install": "--with", "add": "--with", "uninstall": "--without", "remove": "--without"}
    at = next((index for index, word in enumerate(sys.argv) if word in verbs), None)
    option = verbs[sys.argv[at]] if at else "--with"
    names = [word for word in sys.argv[at + 1 :] if word[:1] != "-"] if at else []
    files: list[str] = []
    for verb in "install", "uninstall":
        if command := frames.get("pip._internal.commands." + verb):
            options, option = command.f_locals.get("options"), verbs[verb]
            names = [*command.f_locals.get("args", names), *getattr(options, "editables", [])]
            files = getattr(options, "requirements", []) if verb == "install" else []
    words = [word for file in files for word in ("--with-requirements", file)]
    for name in names if names or files else ["PACKAGE"]:
        if re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", name)[0]).lower() != app:
            words += [option, name]
    return (
        f"Moorage installed {app}, and a build that may be in use never changes\n"
        f"  make a new one:  {shlex.join(['moorage', 'update', app, *words])}"
    )
