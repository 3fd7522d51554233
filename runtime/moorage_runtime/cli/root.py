"""`moorage` with no command: a conversation."""

from typing import Annotated, Literal

import typer

from moorage_runtime.base import system
from moorage_runtime.cli import ProfileName
from moorage_versions.base.messages import WrongCall


def root_command(
    context: typer.Context,
    prompt: Annotated[
        str | None,
        typer.Option(
            "-p", "--prompt", metavar="PROMPT", help="Run one turn. Piped input is added."
        ),
    ] = None,
    resume: Annotated[
        str | None,
        typer.Option(
            *("-r", "-c", "--resume", "--continue"),
            metavar="[ID|last]",
            help="Resume a session of this directory. With no id, choose one.",
        ),
    ] = None,
    background: Annotated[
        bool, typer.Option("--bg", help="Run in the background, and print the id.")
    ] = False,
    pin: Annotated[bool, typer.Option("--pin", help="Keep the session on this version.")] = False,
    no_session: Annotated[bool, typer.Option("--no-session", help="Save nothing.")] = False,
    profile: ProfileName = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events, one a line.")] = False,
    base_url: Annotated[str | None, typer.Option(metavar="URL", help="The model's server.")] = None,
    api: Annotated[
        Literal["openai", "anthropic", "responses"] | None,
        typer.Option(help="The server's protocol."),
    ] = None,
    model: Annotated[str | None, typer.Option(metavar="NAME", help="The model.")] = None,
    permissions: Annotated[
        Literal["ask", "auto", "strict"] | None,
        typer.Option(help="Ask before changes and commands (the default), run them, or refuse."),
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Run without asking, like 'shell(pytest *)'."),
    ] = None,
    max_rounds: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="End a turn after N model requests.")
    ] = None,
    first_prompt: Annotated[list[str] | None, typer.Option(hidden=True)] = None,
) -> None:
    """An AI agent that can be updated while it works.

    With no command, start a conversation, perhaps with a prompt: moorage "fix the tests".
    +VERSION, as the first argument, runs that version.
    """
    if context.invoked_subcommand:
        return
    if no_session and (background or pin):
        raise WrongCall(f"--no-session cannot go with {'--bg' if background else '--pin'}")
    if len(first_prompt or []) + (prompt is not None) > 1:
        raise WrongCall(
            "there is more than one prompt", "put all of its words in one pair of quotes"
        )
    first = "".join(first_prompt or [])
    if first and (background or as_json or not (system.is_terminal(0) and system.is_terminal(1))):
        prompt, first = first, ""
    from moorage_runtime.cli import start_conversation
    from moorage_runtime.profile import Profile
    from moorage_runtime.settings import Options

    options = Options(
        model=model,
        api=api,
        base_url=base_url,
        permissions=permissions,
        allow=allow or [],
        max_rounds=max_rounds,
        pin=pin,
        no_session=no_session,
    )
    flags = start_conversation.Flags(
        Profile.locate(profile), options, prompt, resume, background, as_json, first
    )
    raise typer.Exit(start_conversation.start(flags, context.obj.arguments))
