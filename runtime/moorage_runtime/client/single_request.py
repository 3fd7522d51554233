"""Connect to a conversation for one request and leave, as the web page and chats do.

A process that is started here goes through the launcher, and exits once it has no turn and no job.
"""

import contextlib
import os

from moorage_runtime.client import connection, spawn
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, operations, projects
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.questions import open_question, resolve_choice
from moorage_runtime.settings import Options
from moorage_versions.base.messages import Failure

ClosingClient = contextlib.closing[connection.Client]
_OPTIONS = Options(between_requests=True)


def new_session(
    profile: Profile, directory: str | None = None, key: str | None = None
) -> ClosingClient:
    """A new session, by default in the workspace."""
    request = p.Create(directory=directory or _workspace(profile), options=_OPTIONS, key=key)
    return contextlib.closing(spawn.start(profile, request, version="its own"))


def open_session(profile: Profile, row: Row) -> ClosingClient:
    directory = None if row.directory else _workspace(profile)
    request = p.Create(session=row.id, directory=directory, last=0, options=_OPTIONS)
    return contextlib.closing(spawn.connect_or_start(profile, request, version="its own"))


def answer(
    profile: Profile, session: str, question: int, text: str, *, exact: bool = False
) -> None:
    """Unless it is `exact`, the label of a choice stands for that choice."""
    with connection.attached(profile, session) as live:
        if live and (asked := open_question(live.received())) and asked.seq == question:
            text = text if exact else resolve_choice(asked, text)
            live.call(p.Answer(question=question, text=text))
            return
    raise Failure("that question is not open; someone may have answered it")


def rename(profile: Profile, session: str, title: str) -> None:
    """It needs no process, so it also works where the session's directory or version is gone."""
    with connection.attached(profile, session) as live:
        if live:
            live.call(p.Rename(title=title))
        else:
            operations.rename(profile, session, title)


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
