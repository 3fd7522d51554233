"""An .exe that runs a few lines of Python: distlib's launcher, a #! line, and a zip file."""

import io
import sys
import sysconfig
from pathlib import Path

from moorage_versions.base.messages import Failure

assert sys.platform == "win32"

_MAX_LINE = 259  # what the launcher reads of it
_GUI = 2


def running(code: str, python: Path, *flags: str) -> bytes:
    """With pythonw.exe it has no console."""
    from importlib.resources import files

    kind = {"win-amd64": "64", "win-arm64": "64-arm"}.get(sysconfig.get_platform(), "32")
    name = f"{'w' if python.stem == 'pythonw' else 't'}{kind}.exe"
    return files("distlib").joinpath(name).read_bytes() + tail(code, python, *flags)


def tail(code: str, python: Path, *flags: str) -> bytes:
    """All that follows the launcher. The same arguments give the same bytes."""
    import zipfile

    if len(line := " ".join([f'#!"{python}"', *flags]).encode() + b"\n") > _MAX_LINE:
        raise Failure(
            f"{python} is too long a path for a command to start",
            "name a shorter folder in MOORAGE_HOME",
        )
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("__main__.py"), code)
    return line + content.getvalue()


def has_no_console(program: Path) -> bool:
    try:
        with open(program, "rb") as file:
            start = file.read(4096)
    except FileNotFoundError:
        return False
    at = int.from_bytes(start[60:64], "little") + 92  # of the subsystem, in its PE header
    return start.startswith(b"MZ") and int.from_bytes(start[at : at + 2], "little") == _GUI
