"""The agent's commands. Each module has a typer `app`, loaded only when it is used."""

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
SessionName = Annotated[str, typer.Argument(metavar="ID", help="An id, or a unique start of one.")]
