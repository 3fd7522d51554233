"""The reference of commands and settings, made from the code that parses them."""

import inspect
import json

import typer
from msgspec import NODEFAULT
from msgspec import inspect as types

from moorage_runtime.main import Agent
from moorage_runtime.settings import Settings
from moorage_versions.cli import dispatch
from support.wheels import CHECKOUT

MARK = "<!-- generated: "


def page():
    """The page's path, and its text with the reference up to date."""
    path = CHECKOUT / "docs/reference.md"
    settings = "\n".join(_settings(types.type_info(Settings), ""))
    parts = [
        f"{path.read_text().partition(MARK)[0]}{MARK}scripts/reference -->",
        "## Settings",
        "Settings are stored in `config.toml`. Change one with `moorage config set KEY VALUE`. "
        "In a key, `NAME` stands for the name of an app, a model or an MCP server.",
        f"| Key | Default | Meaning |\n|---|---|---|\n{settings}",
        "## Commands",
        "This is the text that each command prints for `--help`. "
        "An argument in braces is required, and one in square brackets is optional.",
        *_commands(typer.main.get_command(dispatch.build(Agent(["--help"]))), "moorage"),
    ]
    return path, "\n\n".join(parts) + "\n"


def _commands(command, name):
    context = command.context_class(command, info_name=name)
    usage = [piece for piece in command.collect_usage_pieces(context) if piece != "[OPTIONS]"]
    yield f"### `{' '.join([name, *usage])}`"
    if command.help:
        yield " ".join(inspect.cleandoc(command.help).split())
    records = filter(None, (parameter.get_help_record(context) for parameter in command.params))
    if rows := [_row(f"`{flag}`", text.replace("  ", " ")) for flag, text in records]:
        yield "\n".join(["| Argument or flag | Meaning |", "|---|---|", *rows])
    for word, subcommand in getattr(command, "commands", {}).items():
        if not subcommand.hidden:
            yield from _commands(subcommand, f"{name} {word}")


def _row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _settings(struct, prefix):
    for field in struct.fields:
        kind, key = field.type, prefix + field.name
        if isinstance(kind, types.StructType):
            yield from _settings(kind, f"{key}.")
        elif isinstance(getattr(kind, "value_type", None), types.StructType):
            yield from _settings(kind.value_type, f"{key}.NAME.")
        else:
            default = "" if field.default in (None, NODEFAULT) else f"`{json.dumps(field.default)}`"
            choices = ", ".join(f"`{value}`" for value in _choices(kind.type))
            text = kind.extra_json_schema["description"]
            yield _row(f"`{key}`", default, text + f" One of {choices}." * ("," in choices))


def _choices(kind):
    options = getattr(kind, "types", [kind])
    return [value for option in options for value in getattr(option, "values", ())]


if __name__ == "__main__":
    file, content = page()
    file.write_text(content)
