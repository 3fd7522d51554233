"""`moorage agents`."""

import contextlib
import os
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from moorage_runtime import records as r
from moorage_runtime.agent import broadcast as feed
from moorage_runtime.base import secrets
from moorage_runtime.cli import AsJson, ProfileName, SessionName
from moorage_runtime.client import background_agents as agents
from moorage_runtime.client import connection as client
from moorage_runtime.control import protocol
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Options
from moorage_runtime.surfaces.terminal import tables
from moorage_versions.base.messages import Failure, notice, result

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="agents")

_EXIT_CODES = {"done": 0, "blocked": 3}


@group.callback(invoke_without_command=True)
def list_agents(
    context: typer.Context, as_json: AsJson = False, profile: ProfileName = None
) -> None:
    """List and steer background agents."""
    if context.invoked_subcommand:
        return
    rows = agents.listed(Profile.locate(profile))
    if as_json:
        tables.print_json(rows)
    elif rows:
        tables.print_lines(tables.agents(rows))
    else:
        notice("no background agents\n  start one:  moorage --bg -p PROMPT")


@group.command()
def attach(name: SessionName, profile: ProfileName = None) -> None:
    """Watch and answer an agent, or any open conversation. Ctrl-D leaves it running."""
    if not (os.isatty(0) and os.isatty(1)):
        logs(name, follow=True, profile=profile)
        return
    from moorage_runtime.surfaces.terminal.interactive import Terminal
    from moorage_runtime.surfaces.terminal.state import REPLAYED, View

    where = Profile.locate(profile)
    keys = secrets.known(where.settings())
    request = agents.resumption(where, catalog.find(where, name), REPLAYED)
    view = View(lambda receive: client.reach(where, request, receive))
    raise typer.Exit(Terminal(where, view, keys, Options()).run())


@group.command()
def logs(
    name: SessionName,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Until the turn ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events, one a line.")] = False,
    profile: ProfileName = None,
) -> None:
    """Print what an agent has done."""
    from moorage_runtime.surfaces.terminal import print_events as transcript

    where = Profile.locate(profile)
    session = catalog.find(where, name).id
    show = transcript.stream_json if as_json else transcript.show
    if follow and (live := client.connect(where, session, protocol.Attach())):
        with contextlib.closing(live):
            show(_until_end(live, session) if live.status.busy else live.received())
    else:
        show(feed.replay(Session.open(where, session, save=False))[0])


@group.command()
def reply(
    name: SessionName,
    text: Annotated[list[str], typer.Argument(help="For a permission: yes, no or always.")],
    profile: ProfileName = None,
) -> None:
    """Answer a blocked agent, or give one that has ended more to do."""
    where = Profile.locate(profile)
    _tell(agents.reply(where, catalog.find(where, name), r.storable(" ".join(text))))


@group.command()
def wait(
    name: SessionName,
    timeout: Annotated[float | None, typer.Option(min=0, max=10**8, metavar="SECONDS")] = None,
    profile: ProfileName = None,
) -> None:
    """Wait for an agent. Exit with 0 if it is done, 3 if it is blocked, and else 1."""
    where = Profile.locate(profile)
    row = agents.wait(where, catalog.find(where, name).id, timeout)
    if row.state == "running":
        raise Failure(f"agent {row.id} is still running after {timeout:g} s")
    result(f"{row.state}: {row.detail}" if row.detail else row.state)
    raise typer.Exit(_EXIT_CODES.get(row.state, 1))


@group.command()
def stop(name: SessionName, profile: ProfileName = None) -> None:
    """Stop an agent and its commands. It keeps its finished rounds and its version."""
    where = Profile.locate(profile)
    session = catalog.find(where, name).id
    result(f"stopped {session}" if agents.stop(where, session) else f"{session} was not running")


@group.command("continue")
def continue_(name: SessionName, profile: ProfileName = None) -> None:
    """Let a stopped, failed or killed agent go on, on its own version."""
    where = Profile.locate(profile)
    row = catalog.find(where, name)
    _tell(agents.go_on(where, row))
    result(f"continuing {row.id}")


def _until_end(live: client.Client, session: str) -> Iterator[r.Record]:
    for event in live.events():
        yield event
        if isinstance(event, r.End) and event.seq > live.status.seq:
            return
    raise Failure(f"lost the process of {session} before its turn ended")


def _tell(notices: Iterable[str]) -> None:
    for text in notices:
        notice(text)
