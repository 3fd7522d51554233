"""What the agent adds to the installer's command line. It imports nothing before it is needed."""

import gc
import os
import sys

from moorage_versions.cli import entry
from moorage_versions.cli.program import Program

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from moorage_versions.base import config
    from moorage_versions.base.home import Home

_MODULES = {name: f"moorage_runtime.cli.{name}" for name in ("sessions", "agents", "config")}
_MODULES |= dict.fromkeys(["serve", "control", "acp"], "moorage_runtime.cli.servers")

_FIRST = "--first-prompt"
_RESUME = {"-r", "-c", "--resume", "--continue"}
_TAKE_A_VALUE = {"-p", "--prompt", "--profile", "--model", "--base-url", "--allow", _FIRST}


class Agent(Program):
    modules = _MODULES | Program.modules | _MODULES  # ours come first in the help, and win
    root_module = "moorage_runtime.cli.root"
    packages = *Program.packages, "moorage_runtime"
    # Their libraries are slow to load, and neither a conversation nor an update needs them.
    not_in_trial = tuple(
        f"moorage_runtime.surfaces.{name}"
        for name in ("editor.acp_agent", "editor.updates", "web.routes", "web.server")
    )

    def __init__(self, arguments: list[str]) -> None:
        super().__init__(arguments if arguments[:1] == ["--conversation"] else _parsable(arguments))

    def own_work(self) -> "Callable[[], int] | None":
        if self.arguments[:1] != ["--conversation"]:
            return None
        from moorage_runtime.control import process

        _prepare_for_a_turn()
        return lambda: process.main(self.arguments[1:])

    def prepare(self) -> None:
        if not self.command:
            __import__("moorage_runtime.cli.start_conversation")
            _prepare_for_a_turn()

    def config_files(self, home: "Home") -> "list[config.File[Any]]":
        from moorage_runtime.profile import Profile

        return [profile.settings_file for profile in Profile.all(home)]


def main() -> int:
    return entry.main(Agent)


def _prepare_for_a_turn() -> None:
    gc.freeze()  # Or loading httpx sets off a search of all that is loaded so far.
    if not any(value.lower().startswith("socks") for value in os.environ.values()):
        sys.modules.setdefault("socksio", None)  # type: ignore[arg-type]  # httpx would load it.


def _parsable(arguments: list[str]) -> list[str]:
    """What typer cannot parse: `--profile` before a command, a bare `-r`, and a bare prompt."""
    for start in 0, 1:
        option = arguments[start] if len(arguments) > start else ""
        end = start + (2 if option == "--profile" else option.startswith("--profile="))
        rest = arguments[:start] + arguments[end:]
        if start < end < len(arguments) and rest[0] in _MODULES:
            at = rest.index("--") if "--" in rest else len(rest)
            return [*rest[:at], *arguments[start:end], *rest[at:]]
    if arguments and arguments[0] in Agent.modules:
        return arguments
    parsable, is_value = [], False
    for argument, following in zip(arguments, [*arguments[1:], "-"], strict=False):
        if is_value:
            parsable.append(argument)
        elif argument in _RESUME and (following.startswith("-") or _is_prompt(following)):
            parsable.append("--resume=")
        else:
            parsable.append(f"{_FIRST}={argument}" if _is_prompt(argument) else argument)
        is_value = argument in _TAKE_A_VALUE and not is_value
    return parsable


def _is_prompt(argument: str) -> bool:
    """One word is more likely a mistyped command."""
    return len(argument.split()) > 1 and not argument.startswith("-")
