"""Steer conversations from `serve`, which connects for one request and leaves.

A process that is started here goes through the launcher, runs its turn alone, and exits.
"""

import contextlib
import os

from moorage_runtime.client import connection as client
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, projects
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.turn_end import open_question
from moorage_runtime.surfaces import labels as wording
from moorage_versions.base.messages import Failure

Visit = contextlib.closing[client.Client]


def create(profile: Profile, directory: str | None = None) -> Visit:
    """A new session, by default in the workspace."""
    request = p.Create(directory=directory or _workspace(profile))
    return contextlib.closing(client.start(profile, request, version="its own"))


def visit(profile: Profile, row: Row) -> Visit:
    directory = None if row.directory else _workspace(profile)
    request = p.Create(session=row.id, directory=directory, last=0)
    return contextlib.closing(client.reach(profile, request, version="its own"))


def request_for(text: str, key: str | None = None) -> p.Request:
    """What the user typed, as in a terminal."""
    commands = {"/retry": p.Retry(key=key), "/compact": p.Compact(), "/refresh": p.Refresh()}
    return commands.get(text.strip(), p.Prompt(text=text, key=key))


def answer(profile: Profile, session: str, question: int, text: str) -> None:
    """The number of a choice stands for that choice."""
    if live := client.connect(profile, session, p.Attach(last=0)):
        with contextlib.closing(live):
            if (asked := open_question(live.received())) and asked.seq == question:
                live.call(p.Answer(question=question, text=wording.answer(asked, text)))
                return
    raise Failure("that question is not open; someone may have answered it")


def _workspace(profile: Profile) -> str:
    path = projects.workspace(profile.settings())
    try:
        os.makedirs(path, exist_ok=True)
    except OSError as error:
        raise Failure(
            f"cannot make the workspace {path}: {error.strerror}",
            f"choose another:  {profile.command('config set workspace_dir DIRECTORY')}",
        ) from None
    return catalog.real_directory(path)
