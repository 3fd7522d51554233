"""Put the command line together from its modules, run it, and report what went wrong."""

import importlib
import os
import pkgutil

import typer

from moorage_runtime.cli import MODULES as AGENT_MODULES
from moorage_runtime.cli import errors
from moorage_versions.base.home import Home
from moorage_versions.cli import MODULES as VERSION_MODULES

MODULES = {**AGENT_MODULES, **VERSION_MODULES, "doctor": "moorage_runtime.cli.doctor"}

# An updater of any age runs `moorage --trial` on a new build, so this flag is for ever.
TRIAL = "--trial"
# Their libraries are slow to load, and neither a conversation nor an update needs them.
_NOT_IN_TRIAL = {
    f"moorage_runtime.{name}"
    for name in (
        "surfaces.editor.acp_agent",
        "surfaces.editor.updates",
        "surfaces.web.routes",
        "surfaces.web.server",
    )
}

FIRST = "--first-prompt"
_RESUME = {"-r", "-c", "--resume", "--continue"}
_TAKE_A_VALUE = {"-p", "--prompt", "--profile", "--model", "--base-url", "--allow", FIRST}


def run(arguments: list[str]) -> int:
    if arguments == [TRIAL]:
        return _trial()
    arguments = _normalised(arguments)
    name = "".join(arguments[:1])

    def command() -> None:
        if (home := Home.locate()).is_behind:
            from moorage_versions import migration

            migration.run(home, is_setup=name == "setup")
        build(arguments)(arguments, prog_name="moorage", obj=arguments)

    return errors.reported(command, manages=name in VERSION_MODULES)


def build(arguments: list[str]) -> typer.Typer:
    """The command tree, with only the modules that `arguments` can reach."""
    root = typer.Typer(pretty_exceptions_enable=False, rich_markup_mode=None)
    if arguments and arguments[0] in MODULES:
        root.callback()(lambda: None)
        modules = [MODULES[arguments[0]]]
    else:
        from moorage_runtime.cli.root import root_command

        root.callback(invoke_without_command=True)(root_command)
        everything = "--help" in arguments or "_MOORAGE_COMPLETE" in os.environ
        modules = list(dict.fromkeys(MODULES.values())) if everything else []
    for module in modules:
        root.add_typer(importlib.import_module(module).app)
    return root


def _normalised(arguments: list[str]) -> list[str]:
    """What typer cannot parse: `--profile` before a command, a bare `-r`, and a bare prompt."""
    for start in 0, 1:
        option = arguments[start] if len(arguments) > start else ""
        end = start + (2 if option == "--profile" else option.startswith("--profile="))
        rest = arguments[:start] + arguments[end:]
        if start < end < len(arguments) and rest[0] in AGENT_MODULES:
            at = rest.index("--") if "--" in rest else len(rest)
            return [*rest[:at], *arguments[start:end], *rest[at:]]
    if arguments and arguments[0] in MODULES:
        return arguments
    normalised, is_value = [], False
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        if is_value:
            normalised.append(argument)
        elif argument in _RESUME and (following.startswith("-") or _is_prompt(following)):
            normalised.append("--resume=")
        else:
            normalised.append(f"{FIRST}={argument}" if _is_prompt(argument) else argument)
        is_value = argument in _TAKE_A_VALUE and not is_value
    return normalised


def _is_prompt(argument: str) -> bool:
    """One word is more likely a mistyped command."""
    return len(argument.split()) > 1 and not argument.startswith("-")


def _trial() -> int:
    """Load all that the agent and the updater need, since `--version` loads nearly nothing."""
    for package in map(
        importlib.import_module, ["moorage_launcher", "moorage_versions", "moorage_runtime"]
    ):
        for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
            if module.name not in _NOT_IN_TRIAL:
                importlib.import_module(module.name)
    typer.main.get_command(build(["--help"]))
    return 0
