"""The agent's commands. Start at `dispatch`, which loads only the module of the command at hand.

`root` is `moorage` with no command, and `start_conversation` picks its session, version and
surface. `sessions`, `agents`, `config` and `servers` each have a typer `app`.
"""

from typing import Annotated

import typer

MODULES = {
    "sessions": f"{__name__}.sessions",
    "agents": f"{__name__}.agents",
    "config": f"{__name__}.config",
    "serve": f"{__name__}.servers",
    "control": f"{__name__}.servers",
    "acp": f"{__name__}.servers",
}

ProfileName = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="Use this profile's sessions and config."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionName = Annotated[
    str, typer.Argument(metavar="ID", help="An id, a unique start or end of one, or last.")
]
