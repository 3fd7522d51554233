"""The routes behind the page's message box. Its text means the same as in a terminal."""

import contextlib
from typing import Annotated, Any

import msgspec

from moorage_runtime.client import background_agents, connection, single_request
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, projects
from moorage_runtime.sessions.changes import ChangedFile
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.settings import Mode
from moorage_runtime.surfaces import commands, mentions
from moorage_runtime.surfaces.web import listings
from moorage_runtime.surfaces.web.actions import Body
from moorage_versions.base.messages import Failure, WrongCall, inert

_OWN_HELP = {
    "/new": "start another session here",
    "!COMMAND": "run it yourself; the model sees the output",
    "@FILE": "attach a file",
}
_OWN = "/help", "/new"


class Typed(Body):
    text: str
    session: str | None = None
    project: str | None = None  # Of a new session.
    permissions: Mode | None = None  # Likewise.


class Withdraw(Body):
    queued: int | None = None


class Resend(Body):
    aside: int | None = None


class JobNumber(msgspec.Struct):
    job: int


class Word(msgspec.Struct):
    word: Annotated[str, msgspec.Meta(max_length=1000)]
    session: str | None = None
    project: str | None = None


class Sent(msgspec.Struct):
    id: str | None
    notices: list[str] = []
    queued: bool = False
    text: str = ""
    files: list[ChangedFile] = []
    draft: str = ""
    turn: int = 0


def send(profile: Profile, body: Typed) -> Sent:
    command = commands.parse(body.text, _OWN)
    if command and command[0] in _OWN:
        return Sent(body.session, text=commands.help_text(_OWN_HELP))
    if body.session:
        opened = single_request.open_session(profile, catalog.find(profile, body.session))
    elif command:
        raise WrongCall(f"{command[0]} is for a session that has begun")
    else:
        place = listings.find_project(profile, body.project).directory if body.project else None
        opened = single_request.new_session(profile, place, body.key)
    with opened as live:
        if body.permissions and not body.session:
            live.call(p.Permissions(mode=body.permissions, key=body.key))
        if command:
            outcome = commands.run(
                commands.Link(profile, live.status, live.call, body.key), *command
            )
        elif typed := commands.shell_command(body.text):
            request = p.Shell(command=typed, key=body.key)
            outcome = commands.Outcome(begun=live.call_for(p.Begun, request))
        else:
            outcome = commands.Outcome(
                begun=live.send(body.text, is_busy=live.status.busy, key=body.key)
            )
        files = [msgspec.structs.replace(file, diff=inert(file.diff)) for file in outcome.files]
        queued = bool(outcome.begun and outcome.begun.queued)
        notices = background_agents.notices(live) * (not queued)
        told = outcome.text, files, outcome.draft, outcome.turn
        return Sent(live.status.session, notices, queued, *told)


def withdraw(profile: Profile, name: str, body: Withdraw) -> p.Withdrawn:
    with connection.attached(profile, catalog.find(profile, name).id) as live:
        if live:
            return live.call_for(p.Withdrawn, p.Withdraw(queued=body.queued, key=body.key))
    raise Failure("no message is waiting; the model may have it already")


def resend(profile: Profile, name: str, body: Resend) -> Sent:
    with single_request.open_session(profile, catalog.find(profile, name)) as live:
        notices = background_agents.begin_turn(live, p.Resend(aside=body.aside, key=body.key))
        return Sent(live.status.session, notices)


def completions(profile: Profile, query: Word) -> dict[str, list[dict[str, str]]]:
    if query.word.startswith("/"):
        helps = {name: x.help for name, x in commands.COMMANDS.items()}
        helps |= {"/new": _OWN_HELP["/new"], "/help": "list the commands"}
        found = [(name, help_) for name, help_ in helps.items() if name.startswith(query.word)]
    else:
        place = query.session and catalog.find(profile, query.session).directory
        place = place or (query.project and listings.find_project(profile, query.project).directory)
        names = mentions.complete(place or projects.workspace(profile.settings()), query.word[1:])
        found = [(mentions.as_typed(name), "") for name in names]
    return {"completions": [{"text": text, "help": help_} for text, help_ in found]}


def process(profile: Profile, name: str) -> dict[str, Any]:
    """What only a session's process knows. It starts none."""
    with connection.attached(profile, catalog.find(profile, name).id) as live:
        if not live:
            return {"pid": None, "permissions": None, "jobs": []}
        jobs = live.call_for(p.JobList, p.Jobs()).jobs if live.status.jobs else []
    running = [job for job in jobs if job.state == "running"]
    return {"pid": live.status.pid, "permissions": live.status.permissions, "jobs": running}


def job_log(profile: Profile, name: str, query: JobNumber) -> p.Job:
    """It starts no process either."""
    session = catalog.find(profile, name).id
    with connection.attached(profile, session) as live:
        if live:
            with contextlib.suppress(connection.Disconnected, Busy):  # It ended with its last job.
                return live.call_for(p.JobList, p.Jobs(log=query.job)).jobs[0]
    if not (job := Session.open(profile, session, save=False).history.jobs.get(query.job)):
        raise catalog.NotFound(f"there is no job {query.job}")
    state = "stopped" if job.state == "running" else job.state
    return p.Job(job.number, job.command, state, job.seconds, job.log)
