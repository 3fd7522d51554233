"""`moorage config`."""

import os
import shlex
import subprocess
from collections.abc import Iterator
from typing import Annotated

import msgspec
import typer

from moorage_runtime.cli import AsJson, ProfileName
from moorage_runtime.profile import Profile
from moorage_runtime.settings import Settings
from moorage_runtime.surfaces.terminal import tables
from moorage_versions.base import config
from moorage_versions.base.files import make_folder
from moorage_versions.base.messages import Failure, result

app = typer.Typer()
group = typer.Typer(help="Read and change settings.", no_args_is_help=True)
app.add_typer(group, name="config")

_KEY_HELP = "A dotted key, such as model.name."
_SECRET = {"api_key", "token", "headers", "env"}


@group.command()
def get(
    key: Annotated[str | None, typer.Argument(help=_KEY_HELP)] = None,
    as_json: AsJson = False,
    profile: ProfileName = None,
) -> None:
    """Print a setting, or all that are in force. A key or a token is shown only by name."""
    where = Profile.locate(profile, only_reading=True)
    value = _masked(config.get(where.config_file, Settings, key))
    if as_json:
        tables.print_json(value)
    elif isinstance(value, dict):
        result("\n".join(_assignments(value, f"{key}." if key else "")))
    else:
        result(value if isinstance(value, str) else msgspec.json.encode(value).decode())


@group.command("set", context_settings={"ignore_unknown_options": True})
def set_(
    key: Annotated[str, typer.Argument(help=_KEY_HELP)], value: str, profile: ProfileName = None
) -> None:
    """Change a setting. The file's comments stay."""
    config.set_value(Profile.locate(profile).config_file, Settings, key, value)


@group.command()
def edit(profile: ProfileName = None) -> None:
    """Open the config file in $VISUAL or $EDITOR, then check it."""
    where = Profile.locate(profile)
    path, editor = where.config_file, os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    make_folder(path.parent)
    if not path.exists():
        path.touch(0o600)
    if status := subprocess.call(f"{editor} {shlex.quote(str(path))}", shell=True):
        raise Failure(f"the editor {editor!r} ended with status {status}", f"the file is {path}")
    where.settings()


def _masked(value: object) -> object:
    if not isinstance(value, dict):
        return value
    return {k: _hidden(v) if k in _SECRET and v else _masked(v) for k, v in value.items()}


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
