"""Find out whether an index has a newer version than the one that was resolved, and why."""

import re
import shlex

from packaging.version import Version

from moorage_versions.base.home import Home
from moorage_versions.base.index_settings import Indexes
from moorage_versions.sources import interpreter, python_downloads, uv
from moorage_versions.sources.interpreter import Interpreter


def newest(
    home: Home, python: Interpreter, indexes: Indexes, requirement: str, *options: str
) -> Version | None:
    """On this Python or any later one, whatever it depends on. Without those, uv builds nothing."""
    arguments = ["--universal", "--no-deps", "--no-annotate", *options]
    try:
        printed = uv.compile(home, "", requirement, python.path, indexes, *arguments)
    except uv.UvFailure:
        return None
    return max(map(Version, re.findall(r"^[\w.-]+==(\S+)", printed, re.M)), default=None)


def python_needed(failure: uv.UvFailure) -> str:
    """The range of Pythons that uv's words ask for, or nothing."""
    clause = r"[<>=!~]=?[\d.*]*[\d*]"
    text = " ".join(failure.output.split())
    if ranges := re.findall(rf"(?:requires|depends on) Python ?((?:{clause}(?:, ?)?)+)", text):
        return str(ranges[-1]).replace(" ", "").rstrip(",")
    tags = re.findall(r"`cp3(\d+)`", text.partition("only found wheels")[2])
    return f"==3.{max(map(int, tags))}.*" if tags else ""


def python_advice(home: Home, needed: str, command: str = "") -> str:
    """Without a `command`, the user is to add to the one that failed."""
    python = interpreter.find(home, needed)
    lead = "use the one that is here" if python else "fetch such a Python"
    if must_install := not python and bool(python_downloads.forbidden_by()):
        lead = "install such a Python, then"
    option = f"--python {shlex.quote(python.path if python else needed)}"
    if command:
        return f"{lead}:  {command} {option}"
    return f"{lead}{':' * (not must_install)} run the command again with {option}"


def reason(failure: uv.UvFailure) -> str:
    """uv's own, on one line."""
    text = " ".join(failure.output.partition("\nhint:")[0].split())
    return text.partition("cause: ")[2][:400] or failure.what
