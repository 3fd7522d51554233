"""Why a version cannot be had, from uv's words, and what to do about it."""

import re

from moorage_versions.base import system
from moorage_versions.base.home import Home
from moorage_versions.sources import interpreter, python_downloads, uv


def python_needed(failure: uv.UvFailure) -> str:
    """The range of Pythons that uv's words ask for, or nothing."""
    clause = r"[<>=!~]=?[\d.*]*[\d*]"
    text = " ".join(failure.output.split())
    if ranges := re.findall(
        rf"(?:requires|depends on|not satisfy) Python ?((?:{clause}(?:, ?)?)+)", text
    ):
        return str(ranges[-1]).replace(" ", "").rstrip(",")
    tags = re.findall(r"`cp3(\d+)`", text.partition("only found wheels")[2])
    return f"==3.{max(map(int, tags))}.*" if tags else ""


def python_advice(home: Home, needed: str, command: str = "") -> str:
    """Without a `command`, the user is to add to the one that failed."""
    python = interpreter.find(home, needed)
    lead = "use the one that is here" if python else "fetch such a Python"
    if must_install := not python and bool(python_downloads.forbidden_by()):
        lead = "install such a Python, then"
    option = f"--python {system.quote(python.path if python else needed)}"
    if command:
        return f"{lead}:  {command} {option}"
    return f"{lead}{':' * (not must_install)} run the command again with {option}"


def reason(failure: uv.UvFailure) -> str:
    """uv's own, on one line."""
    text = " ".join(failure.output.partition("\nhint:")[0].split())
    return text.partition("cause: ")[2][:400] or failure.what
