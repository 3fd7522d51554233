"""`moorage serve`, `control` and `acp`: conversations for a browser, a chat or a program."""

import sys
from typing import Annotated

import typer

from moorage_runtime.cli import ProfileName
from moorage_runtime.profile import Profile

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="N", help="The port; 0 for any free one.")
    ] = 7420,
    profile: ProfileName = None,
) -> None:
    """Open the conversations in a browser and in Telegram."""
    from moorage_runtime.surfaces.chat import bridge
    from moorage_runtime.surfaces.web import server

    where = Profile.locate(profile)
    settings = where.settings()
    chat_apps = bridge.configured_apps(settings)
    server.serve(where, settings, port, on_listening=lambda: bridge.start(where, chat_apps))


@app.command()
def control(profile: ProfileName = None) -> None:
    """Serve the control protocol on standard input and output."""
    from moorage_runtime.surfaces.stdio.relay import Relay

    Relay(Profile.locate(profile), sys.stdout.buffer).serve(sys.stdin.buffer)


@app.command()
def acp(profile: ProfileName = None) -> None:
    """Serve the Agent Client Protocol, for editors."""
    from moorage_runtime.surfaces.editor import acp_agent

    acp_agent.serve(Profile.locate(profile))
