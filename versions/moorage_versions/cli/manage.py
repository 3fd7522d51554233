"""`moorage.manage`: five of the real commands, for one app and under its program's name."""

import functools
from typing import Any

import typer

from moorage_versions.base import advice
from moorage_versions.cli import uninstall, update, use, versions
from moorage_versions.store.apps import App

# These could name another app, or take another app's command.
_LEFT_OUT = {
    "name",
    "names",
    "app_option",
    "everything",
    "command",
    "force",
    "with_executables_from",
}


def run(app: App, program: str, *arguments: str) -> None:
    advice.speak_as(program, app.name)
    root = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    root.command("update")(update.update_command)
    root.command("uninstall")(uninstall.uninstall_command)
    for function in use.rollback, versions.versions, use.use:
        root.command()(function)
    group: Any = typer.main.get_command(root)
    for command in group.commands.values():
        command.params = [p for p in command.params if p.name not in _LEFT_OUT and not p.hidden]
        command.callback = functools.partial(command.callback, app_option=app.name)
    group.commands["use"].params[0].required = True
    group(list(arguments), prog_name=program)
