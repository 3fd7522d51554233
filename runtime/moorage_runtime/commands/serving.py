"""`moorage control` and `moorage acp`: conversations for other programs, on stdio."""

import sys

import typer

from moorage_runtime.commands import ProfileName
from moorage_runtime.profile import Profile

app = typer.Typer()


@app.command()
def control(profile: ProfileName = None) -> None:
    """Serve the control protocol on standard input and output."""
    from moorage_runtime.control.relay import Relay

    Relay(Profile.locate(profile), sys.stdout.buffer).serve(sys.stdin.buffer)


@app.command()
def acp(profile: ProfileName = None) -> None:
    """Serve the Agent Client Protocol, for editors."""
    from moorage_runtime.control import editor

    editor.serve(Profile.locate(profile))
