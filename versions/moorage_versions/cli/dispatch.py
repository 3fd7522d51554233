"""Put the command line together from its modules, run it, and report what went wrong."""

import importlib
import os
from collections.abc import Callable

import typer

from moorage_versions.base.home import Home
from moorage_versions.cli import MODULES, errors
from moorage_versions.cli.program import Program

# An updater of any age runs `moorage --trial` on a new build, so this flag is for ever.
TRIAL = "--trial"
# The others first judge an update that was killed. Going back and mending a setting never wait
# for that, and `update` does it itself.
_NOT_JUDGING = {"rollback", "use", "uninstall", "config", "release", "update", "upgrade"}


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
        if program.command in MODULES.keys() - _NOT_JUDGING and any(home.apps.glob("*/unproven")):
            from moorage_versions.install import health

            health.catch_up(home)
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
    for package in program.packages:
        _import_all(package, program.not_in_trial)
    typer.main.get_command(build(type(program)(["--help"])))
    return 0


def _import_all(name: str, left_out: tuple[str, ...]) -> None:
    """A system's modules load only there, and by way of those that use them."""
    import pkgutil

    for module in pkgutil.iter_modules(getattr(importlib.import_module(name), "__path__", [])):
        if module.name not in ("unix", "windows") and f"{name}.{module.name}" not in left_out:
            _import_all(f"{name}.{module.name}", left_out)
