"""Which commands an app's own package provides."""

import configparser
import re
from pathlib import Path

from moorage_launcher.pin_file import normalize
from moorage_versions.base.messages import Failure, notice
from moorage_versions.build import contents
from moorage_versions.build.contents import File


def find(build: Path, app: str, files: list[File]) -> dict[str, str]:
    """Each command's `module:function`, or `script` or `binary`. The main command comes first."""
    own = [file for file in files if normalize(file.package.partition("-")[0]) == app]
    parser = configparser.RawConfigParser(delimiters=("=",), strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    if own:
        parser.read(contents.site_packages(build) / own[0].package / "entry_points.txt", "utf-8")
    declared = {
        name: "".join(target.partition("[")[0].split())
        for section in ("gui_scripts", "console_scripts")
        if parser.has_section(section)
        for name, target in parser.items(section)
    }
    commands = {}
    for path in (Path(file.path) for file in own if file.path.startswith(f"{build}/bin/")):
        if path.parent == build / "bin" and re.fullmatch(r"\w[\w.+-]*", path.name):
            commands[path.name] = declared.get(path.name) or _kind(path, build)
        else:
            notice(f"warning: {path.name!r} is no usable name for a command, and is left out")
    if not commands:
        raise Failure(
            f"{app} has no command, so there is nothing to launch",
            "Moorage manages programs; a library belongs in a project's own environment",
        )
    order = sorted(commands, key=lambda name: (normalize(name) != app, len(name), name))
    return {name: commands[name] for name in order}


def _kind(path: Path, build: Path) -> str:
    with open(path, "rb") as file:
        start = file.read(4096)
    is_python = start.startswith(b"#!") and f"{build.name}/bin/python".encode() in start
    return "script" if is_python else "binary"
