"""Put the command line together from its modules, run it, and report what went wrong."""

import importlib
import os
import pkgutil

import typer

from moorage_versions.commands import MODULES as VERSION_MODULES
from moorage_versions.messages import Failure, notice

MODULES = {**VERSION_MODULES}

# An updater of any age runs `moorage --trial` on a new build, so this flag is for ever.
TRIAL = "--trial"


def run(arguments: list[str]) -> int:
    try:
        if arguments == [TRIAL]:
            return _trial()
        build(arguments)(arguments, prog_name="moorage")
    except Failure as failure:
        notice(f"error: {failure}")
        return failure.exit_code
    except OSError as error:
        notice(f"error: {error.strerror or error}" + (f": {error.filename}" * bool(error.filename)))
        return 1
    return 0


def build(arguments: list[str]) -> typer.Typer:
    """The command tree, with only the modules that `arguments` can reach."""
    root = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
    if arguments and arguments[0] in MODULES:
        root.callback()(lambda: None)
        modules = [MODULES[arguments[0]]]
    else:
        root.callback(invoke_without_command=True)(lambda: None)
        everything = "--help" in arguments or "_MOORAGE_COMPLETE" in os.environ
        modules = list(dict.fromkeys(MODULES.values())) if everything else []
    for module in modules:
        root.add_typer(importlib.import_module(module).app)
    return root


def _trial() -> int:
    """Load all that the agent and the updater need, since `--version` loads nearly nothing."""
    for package in map(importlib.import_module, ["moorage_versions", "moorage_runtime"]):
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            importlib.import_module(module.name)
    typer.main.get_command(build(["--help"]))
    return 0
