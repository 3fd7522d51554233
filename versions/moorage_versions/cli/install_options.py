"""The options that setup, install and update share."""

import re
from pathlib import Path
from typing import Annotated

import typer

from moorage_versions.base.messages import WrongCall
from moorage_versions.install.decisions import Goal
from moorage_versions.sources import plugins, requirements_file, spec
from moorage_versions.sources.plugins import PluginChanges

From = Annotated[
    str | None, typer.Option("--from", metavar="SOURCE", help="Use this source, and remember it.")
]
Python = Annotated[
    str | None,
    typer.Option(
        "--python", metavar="PYTHON", help="The interpreter: a path, or a version to find or fetch."
    ),
]
Channel = Annotated[
    str | None, typer.Option(metavar="NAME", help="Follow this channel of a release repository.")
]
ExtraIndexes = Annotated[
    list[str] | None,
    typer.Option(
        "--index",
        metavar="URL",
        help="Ask this index before the default one, and remember it. It can be repeated.",
    ),
]
DefaultIndex = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Ask this index in place of the public one, and remember it."),
]
With = Annotated[
    list[str] | None,
    typer.Option(
        "--with",
        "-w",
        metavar="REQUIREMENT",
        help="Add this plugin, from any source, and remember it. It can be repeated.",
    ),
]
WithRequirements = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Add each plugin that this file names.")
]
WithExecutablesFrom = Annotated[
    list[str] | None, typer.Option(metavar="PACKAGE", help="Expose this package's commands too.")
]
Locked = Annotated[
    bool | None,
    typer.Option(
        "--locked/--no-locked",
        help="Use the uv.lock or pylock.toml of the folder or git URL, and remember that.",
    ),
]
ExcludeNewer = Annotated[
    str | None,
    typer.Option(
        metavar="DATE", help="Take nothing uploaded after this, and remember it. `false` lifts it."
    ),
]


def _hexadecimal(text: str | None) -> str | None:
    if text is not None and not re.fullmatch("[0-9a-f]{64}", text := text.strip().lower()):
        raise WrongCall("a fingerprint has 64 hexadecimal digits")
    return text


Fingerprint = Annotated[
    str | None,
    typer.Option(
        metavar="HASH",
        help="Trust a release repository only if it has this.",
        callback=_hexadecimal,
    ),
]
Force = Annotated[
    bool,
    typer.Option("--force", "--yes", help="Move aside whatever has a command's place, unasked."),
]


def with_source(goal: Goal, source: str | None) -> Goal:
    if not source:
        return goal
    request = spec.parse(source)
    return goal._replace(source=request.source, version=goal.version or request.version)


def plugin_changes(
    named: list[str] | None,
    files: list[Path] | None,
    exposed: list[str] | None,
    dropped: list[str] | None = None,
) -> PluginChanges:
    def each(options: list[str] | None) -> list[str]:
        if any(not option.strip(" ,") for option in options or ()):
            raise WrongCall("a plugin's name is empty")
        return [text for option in options or () for text in plugins.split(option)]

    added = [plugin for file in files or () for plugin in requirements_file.read(file)]
    added += map(plugins.parse, each(named))
    added += (plugins.parse(text, commands=True) for text in each(exposed))
    return PluginChanges(tuple(added), tuple(map(str.strip, each(dropped))))
