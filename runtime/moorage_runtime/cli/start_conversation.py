"""From a command line to a conversation: which session, on which version, in which form."""

import contextlib
import os
import select
import sys
from typing import NamedTuple

from moorage_runtime.agent.conversation import MAX_PROMPT, Conversation
from moorage_runtime.base import secrets
from moorage_runtime.models import selection as server
from moorage_runtime.profile import Profile
from moorage_runtime.records import storable
from moorage_runtime.sessions import catalog, pinning
from moorage_runtime.settings import Options, Settings
from moorage_versions.base.messages import Failure, WrongCall, notice, result
from moorage_versions.store import this_process as launching


class Call(NamedTuple):
    profile: Profile
    options: Options
    prompt: str | None
    resume: str | None  # Empty for a bare `-r`.
    background: bool
    as_json: bool


def start(call: Call, arguments: list[str]) -> int:
    interactive = call.prompt is None and os.isatty(0)
    if interactive and (call.background or call.as_json):
        raise WrongCall(f"{'--bg' if call.background else '--json'} needs a prompt:  -p PROMPT")
    directory, session = catalog.real_directory(), None
    if call.resume is not None:
        if not (row := _choose(call, directory, interactive=interactive)):
            return 0
        _go_to_its_version(call.profile, row, arguments)  # Before any piped input is consumed.
        session = row.id
    settings = call.profile.settings()
    prompt = "" if interactive else _prompt(call)
    try:
        if not session:
            server.choose(call.options, None, settings.model, os.environ)
    except server.NoModel as missing:
        if prompt:
            raise
        notice(str(missing))
        return 0
    if interactive:
        return _converse(call, settings, session, directory)
    if not prompt:
        notice("nothing to do: there is no terminal and no prompt\n  give one:  -p PROMPT")
        return 0
    if call.background:
        return _launch_agent(call, session, directory, prompt)
    from moorage_runtime.surfaces.stdio import one_shot as oneshot

    conversation = Conversation.open(call.profile, settings, call.options, session, directory)
    return oneshot.run(conversation, prompt, as_json=call.as_json)


def _choose(call: Call, directory: str, *, interactive: bool) -> catalog.Row | None:
    tidy = not call.options.no_session
    if not call.resume and interactive and os.isatty(1):
        rows = catalog.rows(call.profile, directory=directory, tidy=tidy)
        if rows := [row for row in rows if row.directory]:
            from moorage_runtime.surfaces.terminal.picker import pick

            return pick(rows)
    return catalog.find_here(call.profile, call.resume or "last", directory, tidy=tidy)


def _go_to_its_version(profile: Profile, row: catalog.Row, arguments: list[str]) -> None:
    """Go through the launcher again if the session is held to another version than this."""
    if row.runs_on is None or launching.was_explicit():
        return
    build = pinning.required_build(profile, row.id, row.runs_on, row.pin)
    if build != pinning.own_turn().build:
        command = [*launching.command(profile.home, build), *arguments, f"--resume={row.id}"]
        os.execv(command[0], command)


def _prompt(call: Call) -> str:
    piped = b""
    if sys.stdin and not sys.stdin.isatty():
        if not select.select([sys.stdin], [], [], 3)[0]:
            notice("waiting for standard input to end; if there is none, add:  </dev/null")
        piped = sys.stdin.buffer.read(MAX_PROMPT + 1)
    if len(piped) > MAX_PROMPT:
        raise WrongCall(
            "the piped input is larger than 4 MiB", "name the file in the prompt instead"
        )
    parts = call.prompt or "", piped.decode("utf-8-sig", "replace")
    prompt = "\n\n".join(part.strip("\r\n") for part in parts if part.strip())
    if not prompt and (call.prompt is not None or call.background):
        raise WrongCall("the prompt is empty", "give one:  -p PROMPT")
    return storable(prompt)


def _converse(call: Call, settings: Settings, session: str | None, directory: str) -> int:
    if not os.isatty(1):
        raise WrongCall("a conversation needs a terminal for its output", "in a pipe:  -p PROMPT")
    from concurrent.futures import ThreadPoolExecutor

    from moorage_runtime.client import connection as client
    from moorage_runtime.control import protocol
    from moorage_runtime.surfaces.terminal.state import REPLAYED, View

    request = protocol.Create(
        session=session, directory=directory, options=call.options, last=REPLAYED, foreground=True
    )
    # The process starts and reads its session while the terminal's libraries load.
    with ThreadPoolExecutor() as pool:
        view = pool.submit(
            View, lambda receive: client.start(call.profile, request, receive, version="ours")
        )
        from moorage_runtime.surfaces.terminal.interactive import Terminal
    keys = secrets.known(settings)
    return Terminal(call.profile, view.result(), keys, call.options).run()


def _launch_agent(call: Call, session: str | None, directory: str, prompt: str) -> int:
    from moorage_runtime.client import background_agents as agents
    from moorage_runtime.client import connection as client
    from moorage_runtime.control import protocol

    if prompt in ("/compact", "/refresh"):
        raise Failure(f"{prompt} cannot run in the background")
    request = protocol.Create(session=session, directory=directory, options=call.options, last=0)
    turn = (
        protocol.Retry(background=True)
        if prompt == "/retry"
        else protocol.Prompt(text=prompt, background=True)
    )
    with contextlib.closing(client.start(call.profile, request, version="ours")) as live:
        for text in agents.begin(live, turn):
            notice(text)
    result(session := live.status.session)
    if live.status.permissions == "ask":
        notice(
            "it will block at the first change or command that is not allowed already\n"
            f"  answer it:    {call.profile.command(f'agents attach {session}')}\n"
            "  or next time: --allow PATTERN, or --permissions auto"
        )
    return 0
