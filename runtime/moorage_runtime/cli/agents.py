"""`moorage agents`."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Annotated

import typer

from moorage_runtime import records as r
from moorage_runtime.base import system
from moorage_runtime.cli import AsJson, ProfileName, SessionName
from moorage_runtime.client import background_agents, connection
from moorage_runtime.control import protocol
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.replay import replay
from moorage_runtime.sessions.session import Session
from moorage_runtime.settings import Mode, Options
from moorage_runtime.surfaces.terminal import tables
from moorage_versions.base.messages import Failure, notice, result

app = typer.Typer()
group = typer.Typer()
app.add_typer(group, name="agents")

_EXIT_CODES = {"done": 0, "blocked": 3}


@group.callback(invoke_without_command=True)
def agents(context: typer.Context, as_json: AsJson = False, profile: ProfileName = None) -> None:
    """List and steer background agents."""
    if not context.invoked_subcommand:
        list_(as_json, profile)


@group.command("list")
def list_(as_json: AsJson = False, profile: ProfileName = None) -> None:
    """List background agents, newest first."""
    where = Profile.locate(profile)
    rows = background_agents.list_all(where)
    if as_json:
        tables.print_json(rows)
    elif rows:
        tables.print_lines(tables.agents(rows))
    else:
        notice(f"no background agents\n  start one:  {where.command('--bg -p PROMPT')}")


@group.command()
def attach(
    name: SessionName,
    permissions: Annotated[
        Mode | None,
        typer.Option(help="The widest mode for what you type here; else the config's."),
    ] = None,
    profile: ProfileName = None,
) -> None:
    """Watch and answer an agent, or any open conversation. Ctrl-D leaves it running."""
    if not (system.is_terminal(0) and system.is_terminal(1)):
        logs(name, follow=True, profile=profile)
        return
    from moorage_runtime.surfaces.terminal.interactive import Terminal
    from moorage_runtime.surfaces.terminal.state import open_session

    where = Profile.locate(profile)
    row, options = catalog.find_agent(where, name), Options(permissions=permissions)
    state = open_session(where, row, options, chosen_for_it=True)
    raise typer.Exit(Terminal(where, state, options, is_own=not row.pid).run())


@group.command()
def logs(
    name: SessionName,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Until the turn ends.")] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the events, one a line.")] = False,
    profile: ProfileName = None,
) -> None:
    """Print what an agent has done."""
    from moorage_runtime.surfaces.terminal import print_events

    where = Profile.locate(profile)
    session = catalog.find_agent(where, name).id
    show = print_events.stream_json if as_json else print_events.show
    if follow and (live := connection.connect(where, session, protocol.Attach())):
        with contextlib.closing(live):
            show(_until_end(live, session) if live.status.busy else live.received())
    else:
        show(replay(Session.open(where, session, save=False))[0])


@group.command()
def reply(
    name: SessionName,
    text: Annotated[list[str], typer.Argument(help="For a permission: yes, no, always or save.")],
    profile: ProfileName = None,
) -> None:
    """Answer a blocked agent, steer a running one, or give one that has ended more to do."""
    where = Profile.locate(profile)
    _tell(
        background_agents.reply(where, catalog.find_agent(where, name), r.storable(" ".join(text)))
    )


@group.command()
def wait(
    name: SessionName,
    timeout: Annotated[float | None, typer.Option(min=0, max=10**8, metavar="SECONDS")] = None,
    profile: ProfileName = None,
) -> None:
    """Wait for an agent. Exit with 0 if it is done, 3 if it is blocked, and else 1."""
    where = Profile.locate(profile)
    row = background_agents.wait(where, catalog.find_agent(where, name).id, timeout)
    if row.state == "running":
        raise Failure(f"agent {row.id} is still running after {timeout:g} s")
    result(f"{row.state}: {row.detail}" if row.detail else row.state)
    raise typer.Exit(_EXIT_CODES.get(row.state, 1))


@group.command()
def stop(name: SessionName, profile: ProfileName = None) -> None:
    """Stop an agent, its commands and its jobs. It keeps its finished rounds and its version."""
    where = Profile.locate(profile)
    session = catalog.find_agent(where, name).id
    result(
        f"stopped {session}"
        if background_agents.stop(where, session, jobs_too=True)
        else f"{session} was not running"
    )


@group.command("continue")
def continue_(name: SessionName, profile: ProfileName = None) -> None:
    """Let a stopped, failed or killed agent go on, on its own version."""
    where = Profile.locate(profile)
    row = catalog.find_agent(where, name)
    _tell(background_agents.continue_turn(where, row))
    result(f"continuing {row.id}")


def _until_end(live: connection.Client, session: str) -> Iterator[r.Record]:
    for event in live.events():
        yield event
        if isinstance(event, r.End) and event.seq > live.status.seq:
            return
    raise Failure(f"lost the process of {session} before its turn ended")


def _tell(notices: Iterable[str]) -> None:
    for text in notices:
        notice(text)
