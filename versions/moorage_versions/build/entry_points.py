"""Which commands an app provides: those of its own package, and of the plugins named for that."""

import configparser
import os
import re
import sys
from pathlib import Path

from moorage_versions.base import system, urls
from moorage_versions.base.messages import Failure, notice
from moorage_versions.base.names import normalize
from moorage_versions.sources.pylock import WheelList
from moorage_versions.store.records import File


def split_off_links(commands: dict[str, str]) -> tuple[dict[str, str], list[str]]:
    links = [
        n
        for n, kind in commands.items()
        if kind == "binary" and n.endswith(system.FOR_OTHER_SHELLS)
    ]
    others = {name: target for name, target in commands.items() if name not in links}
    return (others, links) if others else (commands, [])


def find(build: Path, wheels: WheelList, files: list[File]) -> dict[str, str]:
    """Each command's `module:function`, or `script` or `binary`. The main command comes first."""
    app, in_bin = wheels.app, dict[str, list[File]]()
    scripts = f"{system.scripts(build)}{os.sep}"
    for file in files:
        if file.path.startswith(scripts):
            in_bin.setdefault(file.name, []).append(file)
    commands: dict[str, str] = {}
    for package in dict.fromkeys(plugin.name for plugin in wheels.plugins if plugin.commands):
        if package not in in_bin:
            notice(f"warning: {package} has no command to expose")
        commands |= _of_package(build, in_bin.pop(package, []))
    commands |= (own := _of_package(build, in_bin.pop(app, [])))
    others = {
        package: [system.command_name(Path(f.path).name) for f in in_bin[package]]
        for package in in_bin
    }
    likeliest = sorted(others, key=lambda p: (app not in others[p], app not in p, p))
    if not commands:
        raise _nothing_to_launch(app, {package: others[package] for package in likeliest})
    if app not in commands and likeliest and app in others[likeliest[0]]:
        notice(
            f"note: the command {app} belongs to the dependency {likeliest[0]}\n"
            f"  expose its commands:  moorage update {app} --with-executables-from {likeliest[0]}"
        )
    order = sorted(commands, key=lambda n: (normalize(n) != app, n not in own, len(n), n))
    return {name: commands[name] for name in order}


def _of_package(build: Path, in_bin: list[File]) -> dict[str, str]:
    parser = configparser.RawConfigParser(delimiters=("=",), strict=False)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    for file in in_bin[:1]:
        parser.read(system.site_packages(build) / file.package / "entry_points.txt", "utf-8")
    declared = {
        system.command_name(name): "".join(target.partition("[")[0].split())
        for section in ("gui_scripts", "console_scripts")
        if parser.has_section(section)
        for name, target in parser.items(section)
    }
    commands = {}
    for path in (Path(file.path) for file in in_bin):
        name = system.command_name(path.name)
        is_usable = re.fullmatch(r"\w[\w.+-]*", name) and not system.why_unreachable(name)
        if path.parent != system.scripts(build) or not is_usable:
            notice(f"warning: {path.name!r} is no usable name for a command, and is left out")
        elif (kind := declared.get(name) or _kind(path, build)) != "binary" or system.can_be_run(
            path.name
        ):
            commands[name] = kind
    return commands


def _nothing_to_launch(app: str, others: dict[str, list[str]]) -> Failure:
    what = f"{app} has no command, so there is nothing to launch"
    if not others:
        return Failure(
            what, "Moorage manages programs; a library belongs in a project's own environment"
        )
    again = ["moorage", *sys.argv[1:], "--with-executables-from", first := next(iter(others))]
    return Failure(
        what,
        "these dependencies have some:",
        *(f"  {p} has {', '.join(n[:4])}{' and more' * bool(n[4:])}" for p, n in others.items()),
        f"expose those of {first}:  {urls.masked(system.join(again))}",
    )


def _kind(path: Path, build: Path) -> str:
    with open(path, "rb") as file:
        start = file.read(4096)
    is_python = (
        start.startswith(b"#!") and bytes(system.scripts(Path(build.name)) / "python") in start
    )
    return "script" if is_python else "binary"
