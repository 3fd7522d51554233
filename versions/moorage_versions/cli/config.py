"""`moorage config`."""

import functools
import inspect
import os
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from typing import Annotated, Any

import msgspec
import typer

from moorage_versions.base import config, ownership, settings, system
from moorage_versions.base.files import make_folder
from moorage_versions.base.home import Home
from moorage_versions.base.messages import Failure, result

File = config.File[Any]

_KEY_HELP = "A dotted key, such as updates.keep."


def commands(locate: Callable[..., File]) -> typer.Typer:
    """For the file that `locate` gives. Its parameters become further options of each command."""
    options = inspect.signature(locate).parameters

    def located(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def call(**given: Any) -> None:
            command(locate(**{name: given.pop(name) for name in options}), **given)

        _, *own = inspect.signature(command).parameters.values()
        vars(call)["__signature__"] = inspect.Signature([*own, *options.values()])
        return call

    root, group = typer.Typer(), typer.Typer(help="Read and change settings.", no_args_is_help=True)
    group.command("get")(located(_get))
    group.command("set", context_settings={"ignore_unknown_options": True})(located(_set))
    group.command("edit")(located(_edit))
    root.add_typer(group, name="config")
    return root


def _get(
    file: File,
    key: Annotated[str | None, typer.Argument(help=_KEY_HELP)] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print a setting, or all that are in force. A key or a token is shown only by name."""
    value = _masked(config.get(file, key), file.schema.SECRET)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(value) + b"\n")
    elif isinstance(value, dict):
        result("\n".join(_assignments(value, f"{key}." if key else "")))
    else:
        result(value if isinstance(value, str) else msgspec.json.encode(value).decode())


def _set(file: File, key: Annotated[str, typer.Argument(help=_KEY_HELP)], value: str) -> None:
    """Change a setting. The file's comments stay."""
    ownership.require_own(Home.locate())
    config.set_value(file, key, value)


def _edit(file: File) -> None:
    """Open the config file in $VISUAL or $EDITOR, then check it."""
    ownership.require_own(Home.locate())
    path, editor = file.path, os.environ.get("VISUAL") or os.environ.get("EDITOR") or system.EDITOR
    make_folder(path.parent)
    if not path.exists():
        path.touch(0o600)
    if status := subprocess.call(system.in_a_shell(editor, str(path))):
        raise Failure(f"the editor {editor!r} ended with status {status}", f"the file is {path}")
    config.load(file)


def _masked(value: object, secret: Collection[str]) -> object:
    if not isinstance(value, dict):
        return value
    return {k: _hidden(v) if k in secret and v else _masked(v, secret) for k, v in value.items()}


def _hidden(value: object) -> object:
    return dict.fromkeys(value, "(hidden)") if isinstance(value, dict) else "(hidden)"


def _assignments(table: dict[str, object], prefix: str) -> Iterator[str]:
    import tomlkit

    for name, value in table.items():
        key = prefix + tomlkit.key(name).as_string()
        if isinstance(value, dict):
            yield from _assignments(value, f"{key}.")
        elif value is not None:
            yield f"{key} = {msgspec.json.encode(value).decode()}"


app = commands(lambda: settings.file_of(Home.locate()))
