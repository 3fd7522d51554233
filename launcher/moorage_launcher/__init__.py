"""Look a build up, lease it, enter it. Standard library only, for Python 3.9 and later.

The launcher decides nothing: for anything that is no lookup, `asking` calls on Moorage. A plain
launch reads only `launch`, the module for its system and this file, which has the little that it
must know of the store. Each further module would cost it a third of a millisecond. The home has a
copy of this package under a name that carries its revision, so all imports are relative.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    if sys.platform == "win32":
        from . import windows

        system = windows
    else:
        from . import unix

        system = unix
else:

    def __getattr__(name: str) -> object:
        """Not before it is used: `import moorage` runs this file before the package has a name."""
        if name != "system":
            raise AttributeError(name)
        module = "windows" if sys.platform == "win32" else "unix"
        return getattr(__import__(f"{__name__}.{module}"), module)


LAUNCHER_REVISION = 7  # raise it with any change here, since a home only takes a higher one
STORE_FORMAT = 2
PIN_FILE, MAX_PIN_BYTES = ".moorage.toml", 64 * 1024
GUEST_PINS = "guest-pins"  # the one folder of an app in which other users write

# Why a build was chosen.
ACTIVE, ARGUMENT, VARIABLE, FOLDER = "active", "argument", "variable", "folder"
REPEATED, RESUMED, FALLBACK = "repeated", "resumed", "fallback"


class Refusal(Exception):
    """No build can be started. The text says why, and what to do."""

    def __str__(self) -> str:
        return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in self.args[0])


def build_folder(app: str, build: str) -> str:
    return f"{app}{os.sep}versions{os.sep}{build}"


def read_manifest(build: str) -> "dict[str, str]":
    with open(build + "/manifest", "rb", 0) as file:
        lines = file.read().decode(errors="replace").split("\n")
    return {key: value for key, _, value in (line.partition(" ") for line in lines if line)}


def names_version(word: str) -> bool:
    """`+1.2`, `+3fa9c2d1` and `+current` are ours. Any other `+word` is the program's."""
    rest = word[1:]
    is_build = len(rest) == 8 and not rest.strip("0123456789abcdef")
    return word[:1] == "+" and (rest.lstrip("v")[:1].isdigit() or is_build or rest == "current")


def pin_files(folder: str = "") -> "list[str]":
    """The pin files of a folder, by default the working one, and those above it, nearest first."""
    try:
        folders = [folder or os.getcwd()]
    except OSError:
        return []
    while (parent := os.path.dirname(folders[-1])) != folders[-1]:
        folders.append(parent)
    paths = [os.path.join(each, PIN_FILE) for each in folders]
    return [path for path in paths if os.access(path, os.F_OK)]


def lock_beside(pin_file: str, name: str) -> str:
    return os.path.join(os.path.dirname(pin_file), f"pylock.moorage-{name}.toml")


def record_of(app: str, owner: str) -> str:
    """Where Moorage notes that the file `owner` pins a build, for this user."""
    import hashlib

    from . import system

    name = hashlib.sha256(os.fsencode(os.path.normcase(owner))).hexdigest()[:32]
    guest = system.guest_in(app)
    return f"{app}/{GUEST_PINS}/{name}.{guest}" if guest else f"{app}/pins/{name}"
