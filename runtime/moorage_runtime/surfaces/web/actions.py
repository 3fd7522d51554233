"""The routes that change something, and their bodies."""

from typing import Annotated

import msgspec

from moorage_runtime.client import background_agents, pins, single_request
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, operations
from moorage_runtime.sessions.merge import merged
from moorage_runtime.sessions.questions import NO, permission_verdict
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.surfaces.web import listings
from moorage_versions.base.messages import Failure, WrongCall

Key = Annotated[str, msgspec.Meta(pattern=r"^[\w-]{1,100}$")] | None


class Body(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    """A misspelt field must not be taken for one that was left out."""

    key: Key = None


class Start(Body):
    text: str
    project: str | None = None


class Prompt(Body):
    text: str


class Answer(Body):
    question: int
    text: str
    exact: bool = False
    refuse: bool = False


class Title(Body):
    title: str


class Pin(Body):
    version: str | None = None


class Branch(Body):
    message_index: int
    prompt_override: str | None = None


class Edit(Body):
    message_index: int
    text: str


class Memory(Body):
    text: str
    previous: str | None = None
    merge: bool = False


class Begun(msgspec.Struct):
    id: str
    notices: list[str]


def start(profile: Profile, body: Start) -> Begun:
    directory = None
    if body.project is not None:
        directory = listings.find_project(profile, body.project).directory
    with single_request.new_session(profile, directory, body.key) as live:
        request = p.Prompt(text=body.text, key=body.key)
        return Begun(live.status.session, background_agents.begin_turn(live, request))


def prompt(profile: Profile, name: str, body: Prompt) -> Begun:
    commands = {"/retry": p.Retry(), "/compact": p.Compact(), "/refresh": p.Refresh()}
    request = commands.get(body.text.strip(), p.Prompt(text=body.text))
    request.key = body.key
    return _begin(profile, catalog.find(profile, name), request)


def edit(profile: Profile, name: str, body: Edit) -> Begun:
    row = catalog.find(profile, name)
    message = operations.prompt_at(Session.open(profile, row.id, save=False), body.message_index)
    request = p.Prompt(text=body.text, replace=message.seq, mentions=True, key=body.key)
    return _begin(profile, row, request)


def branch(profile: Profile, name: str, body: Branch) -> catalog.Row:
    source = catalog.find(profile, name).id
    made = operations.branch(profile, source, body.message_index, body.prompt_override, body.key)
    return catalog.find(profile, made)


def answer(profile: Profile, name: str, body: Answer) -> None:
    text = (
        NO
        if body.refuse and (permission_verdict(body.text) or not body.text.strip())
        else body.text
    )
    session = catalog.find(profile, name).id
    single_request.answer(profile, session, body.question, text, exact=body.exact)


def rename(profile: Profile, name: str, body: Title) -> None:
    single_request.rename(profile, catalog.find(profile, name).id, body.title)


def delete(profile: Profile, name: str) -> None:
    session = catalog.find(profile, name).id
    try:
        operations.delete(profile, session)
    except Busy as busy:
        raise Busy(busy.what, "stop its turn and its jobs, or leave it in its terminal") from None


def stop(profile: Profile, name: str) -> dict[str, bool]:
    return {"stopped": background_agents.stop(profile, catalog.find(profile, name).id)}


def pin(profile: Profile, name: str, body: Pin) -> dict[str, str | None]:
    pinned = pins.pin(profile, catalog.find(profile, name), body.version)
    return {"version": pinned.version, "build": pinned.build}


def unpin(profile: Profile, name: str) -> None:
    pins.unpin(profile, catalog.find(profile, name))


def write_memory(profile: Profile, name: str, body: Memory) -> dict[str, str]:
    saved = {"memory": body.text} if body.merge else {}

    def replace(present: str) -> str:
        if body.previous is None or body.previous == present:
            return body.text
        if not body.merge:
            raise Failure("the memory has changed since you read it")
        saved["memory"] = merged(body.previous, body.text, present)
        return saved["memory"]

    if "\0" in body.text:
        raise WrongCall("a memory cannot hold NUL")
    listings.find_project(profile, name).change_memory(replace)
    return saved


def _begin(profile: Profile, row: catalog.Row, request: p.Request) -> Begun:
    with single_request.open_session(profile, row) as live:
        return Begun(row.id, background_agents.begin_turn(live, request))
