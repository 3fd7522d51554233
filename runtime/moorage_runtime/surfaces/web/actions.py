"""The routes that change something, and their bodies."""

import msgspec

from moorage_runtime.client import background_agents as agents
from moorage_runtime.client import pins as repinning
from moorage_runtime.client import single_request as steering
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, changes
from moorage_runtime.sessions.session import Session
from moorage_runtime.surfaces.web import listings
from moorage_versions.base.messages import Failure, WrongCall


class _Body(msgspec.Struct, forbid_unknown_fields=True):
    """A misspelt field must not be taken for one that was left out."""


class Start(_Body):
    text: str
    project: str | None = None


class Prompt(_Body):
    text: str


class Answer(_Body):
    question: int
    text: str


class Pin(_Body):
    version: str | None = None


class Branch(_Body):
    message_index: int
    prompt_override: str | None = None


class Edit(_Body):
    message_index: int
    text: str


class Memory(_Body):
    text: str
    previous: str | None = None


class Begun(msgspec.Struct):
    id: str
    notices: list[str]


def start(profile: Profile, body: Start) -> Begun:
    directory = None
    if body.project is not None:
        directory = listings.find_project(profile, body.project).directory
    with steering.create(profile, directory) as live:
        return Begun(live.status.session, agents.begin(live, p.Prompt(text=body.text)))


def prompt(profile: Profile, name: str, body: Prompt) -> Begun:
    return _begin(profile, catalog.find(profile, name), steering.request_for(body.text))


def edit(profile: Profile, name: str, body: Edit) -> Begun:
    row = catalog.find(profile, name)
    message = changes.prompt_at(Session.open(profile, row.id, save=False), body.message_index)
    return _begin(profile, row, p.Prompt(text=body.text, replace=message.seq))


def branch(profile: Profile, name: str, body: Branch) -> catalog.Row:
    source = catalog.find(profile, name).id
    return catalog.find(
        profile, changes.branch(profile, source, body.message_index, body.prompt_override)
    )


def answer(profile: Profile, name: str, body: Answer) -> None:
    steering.answer(profile, catalog.find(profile, name).id, body.question, body.text)


def stop(profile: Profile, name: str) -> dict[str, bool]:
    return {"stopped": agents.stop(profile, catalog.find(profile, name).id)}


def pin(profile: Profile, name: str, body: Pin) -> dict[str, str | None]:
    pinned = repinning.pin(profile, catalog.find(profile, name), body.version)
    return {"version": pinned.version, "build": pinned.build}


def unpin(profile: Profile, name: str) -> None:
    repinning.unpin(profile, catalog.find(profile, name))


def write_memory(profile: Profile, name: str, body: Memory) -> None:
    def replace(present: str) -> str:
        if body.previous not in (None, present):
            raise Failure("the memory has changed since you read it")
        return body.text

    if "\0" in body.text:
        raise WrongCall("a memory cannot hold NUL")
    listings.find_project(profile, name).change_memory(replace)


def _begin(profile: Profile, row: catalog.Row, request: p.Request) -> Begun:
    with steering.visit(profile, row) as live:
        return Begun(row.id, agents.begin(live, request))
