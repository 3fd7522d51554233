"""Put the command line together from its modules, run it, and report what went wrong."""

import importlib
import os
import pkgutil
from collections.abc import Callable

import typer

from moorage_versions.base.home import Home
from moorage_versions.cli import MODULES, errors
from moorage_versions.cli.program import Program

# An updater of any age runs `moorage --trial` on a new build, so this flag is for ever.
TRIAL = "--trial"


def load(program: Program) -> Callable[[], int]:
    """Gives the call that does the work. A failure before that may mean a broken build."""
    if program.arguments == [TRIAL]:
        return lambda: _trial(program)
    tree = build(program)
    program.prepare()

    def command() -> None:
        if (home := Home.locate()).is_behind:
            from moorage_versions import migration

            migration.run(home, is_setup=program.command == "setup")
        tree(program.arguments, prog_name="moorage", obj=program)

    manages = program.command in MODULES.keys() - {"config"}  # an editor is the user's own
    return lambda: errors.reported(command, manages=manages)


def build(program: Program) -> typer.Typer:
    """The command tree, with only the modules that its arguments can reach."""
    root = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
    if program.command:
        root.callback()(lambda: None)
        modules = [program.modules[program.command]]
    else:
        bare = importlib.import_module(program.root_module).root_command
        root.callback(invoke_without_command=True)(bare)
        everything = "--help" in program.arguments or "_MOORAGE_COMPLETE" in os.environ
        modules = list(dict.fromkeys(program.modules.values())) if everything else []
    for module in modules:
        root.add_typer(importlib.import_module(module).app)
    return root


def _trial(program: Program) -> int:
    """Load all that it needs, since `--version` loads nearly nothing."""
    for package in map(importlib.import_module, program.packages):
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            if module.name not in program.not_in_trial:
                importlib.import_module(module.name)
    typer.main.get_command(build(type(program)(["--help"])))
    return 0
