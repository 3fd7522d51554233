"""From a command line to a conversation: which session, on which version, in which form."""

import contextlib
import os
import sys
import threading
from typing import NamedTuple

import msgspec

from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.agent.turn_start import MAX_PROMPT
from moorage_runtime.base import system, this_process
from moorage_runtime.models import selection
from moorage_runtime.profile import Profile
from moorage_runtime.records import storable
from moorage_runtime.sessions import catalog, pinning
from moorage_runtime.settings import Options
from moorage_versions.base.messages import Failure, WrongCall, notice, result


class Flags(NamedTuple):
    profile: Profile
    options: Options
    prompt: str | None
    resume: str | None  # Empty for a bare `-r`.
    background: bool
    as_json: bool
    first_input: str = ""  # For the terminal.


def start(flags: Flags, arguments: list[str]) -> int:
    interactive = flags.prompt is None and system.is_terminal(0)
    if interactive and (flags.background or flags.as_json):
        raise WrongCall(f"{'--bg' if flags.background else '--json'} needs a prompt; add -p PROMPT")
    directory, session = catalog.real_directory(), None
    if flags.resume is not None:
        if not (row := _choose_session(flags, directory, interactive=interactive)):
            return 0
        if interactive and row.background and row.pid and not flags.options.no_session:
            return _attach_terminal(flags, row)
        _exec_required_version(flags.profile, row, arguments)  # Before any piped input is consumed.
        session = row.id
    settings = flags.profile.settings()
    prompt = "" if interactive else _read_prompt(flags)
    try:
        if not session:
            selection.choose(flags.options, None, settings.model, os.environ, flags.profile.name)
    except selection.NoModel as missing:
        if prompt:
            raise
        notice(str(missing))
        return 0
    if interactive:
        return _run_terminal(flags, session, directory)
    if not prompt:
        notice("nothing to do: there is no terminal and no prompt\n  give one with -p PROMPT")
        return 0
    if flags.background:
        return _start_background_agent(flags, session, directory, prompt)
    from moorage_runtime.surfaces.stdio import one_shot

    conversation = Conversation.open(flags.profile, settings, flags.options, session, directory)
    is_typed = prompt == (flags.prompt or "").strip("\r\n")
    return one_shot.run(conversation, prompt, as_json=flags.as_json, is_typed=is_typed)


def _choose_session(flags: Flags, directory: str, *, interactive: bool) -> catalog.Row | None:
    tidy = not flags.options.no_session
    if not flags.resume and interactive and system.is_terminal(1):
        rows = catalog.rows(flags.profile, directory=directory, tidy=tidy)
        if rows := [row for row in rows if row.directory]:
            from moorage_runtime.surfaces.terminal.picker import pick

            return pick(rows)
    return catalog.find_to_resume(flags.profile, flags.resume or "last", directory, tidy=tidy)


def _exec_required_version(profile: Profile, row: catalog.Row, arguments: list[str]) -> None:
    """Go through the launcher again if the session is held to another version than this."""
    if row.runs_on is None or this_process.has_explicit_version():
        return
    build = pinning.required_build(profile, row.id, row.runs_on, row.pin)
    if build and build != pinning.running_build():
        this_process.resume_on(profile.home, build, [*arguments, f"--resume={row.id}"])


def _read_prompt(flags: Flags) -> str:
    piped = b""
    if sys.stdin and not sys.stdin.isatty():
        advice = f"waiting for standard input to end; if there is none, {system.TO_GIVE_NO_INPUT}"
        (patience := threading.Timer(3, notice, [advice])).daemon = True
        patience.start()
        piped = sys.stdin.buffer.read(1)
        patience.cancel()
        piped += sys.stdin.buffer.read(MAX_PROMPT)
    if len(piped) > MAX_PROMPT:
        raise WrongCall(
            "the piped input is larger than 4 MiB", "name the file in the prompt instead"
        )
    parts = flags.prompt or "", piped.decode("utf-8-sig", "replace")
    prompt = "\n\n".join(part.strip("\r\n") for part in parts if part.strip())
    if not prompt and (flags.prompt is not None or flags.background):
        raise WrongCall("the prompt is empty", "give one with -p PROMPT")
    return storable(prompt)


def _require_a_screen() -> None:
    if not system.is_terminal(1):
        raise WrongCall(
            "a conversation needs a terminal for its output", "in a pipe, add -p PROMPT"
        )


def _run_terminal(flags: Flags, session: str | None, directory: str) -> int:
    _require_a_screen()
    from concurrent.futures import ThreadPoolExecutor

    from moorage_runtime.client import handover, spawn
    from moorage_runtime.control import protocol
    from moorage_runtime.surfaces.terminal.state import REPLAYED_MESSAGES, ConversationState

    kept = handover.received()
    request = protocol.Create(
        session=session,
        directory=directory,
        options=msgspec.structs.replace(flags.options, granted=kept.granted, jobs=kept.jobs),
        last=REPLAYED_MESSAGES,
        keeps_turn=True,
    )
    # The process starts and reads its session while the terminal's libraries load.
    with ThreadPoolExecutor() as pool:
        state = pool.submit(
            ConversationState,
            lambda receive: spawn.start(flags.profile, request, receive, version="ours"),
        )
        from moorage_runtime.surfaces.terminal.interactive import Terminal
    terminal = Terminal(flags.profile, state.result(), flags.options, is_own=True)
    return terminal.run(kept, storable(flags.first_input))


def _attach_terminal(flags: Flags, row: catalog.Row) -> int:
    """An agent that is at work has its process, so to resume it is to join it."""
    _require_a_screen()
    from moorage_runtime.surfaces.terminal.interactive import Terminal
    from moorage_runtime.surfaces.terminal.state import open_session

    state = open_session(flags.profile, row, flags.options)
    terminal = Terminal(flags.profile, state, flags.options, is_own=False)
    return terminal.run(first_input=storable(flags.first_input))


def _start_background_agent(flags: Flags, session: str | None, directory: str, prompt: str) -> int:
    from moorage_runtime.client import background_agents, spawn
    from moorage_runtime.control import protocol
    from moorage_runtime.surfaces import commands

    is_typed = prompt == flags.prompt
    if prompt != "/retry" and (command := commands.in_script(prompt, is_typed=is_typed)):
        raise Failure(f"{command[0]} cannot run in the background")
    request = protocol.Create(session=session, directory=directory, options=flags.options, last=0)
    turn = (
        protocol.Retry(background=True)
        if prompt == "/retry"
        else protocol.Prompt(text=prompt, background=True, mentions=is_typed)
    )
    with contextlib.closing(spawn.start(flags.profile, request, version="ours")) as live:
        for text in background_agents.begin_turn(live, turn):
            notice(text)
    result(session := live.status.session)
    if live.status.permissions == "ask":
        notice(
            "it will block at the first change or command that is not allowed already\n"
            f"  answer it:  {flags.profile.command(f'agents attach {session}')}\n"
            "  or next time, add --allow PATTERN or --permissions auto"
        )
    return 0
