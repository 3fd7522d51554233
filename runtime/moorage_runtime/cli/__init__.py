"""The agent's commands. `main` names them to the installer, which loads only the one at hand.

`root` is `moorage` with no command, and `start_conversation` picks its session, version and
surface. `sessions`, `agents`, `config` and `servers` each have a typer `app`.
"""

from typing import Annotated

import typer

ProfileName = Annotated[
    str | None,
    typer.Option("--profile", metavar="NAME", help="Use this profile's sessions and config."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionName = Annotated[
    str, typer.Argument(metavar="ID", help="An id, a unique start or end of one, or last.")
]
