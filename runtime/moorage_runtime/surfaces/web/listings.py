"""The routes that only read. None starts a process."""

import functools
import os
from collections import Counter
from typing import Annotated, Any

import msgspec

from moorage_runtime import __version__
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, pinning, projects
from moorage_runtime.sessions.questions import open_question
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.turn_end import DIED, STOPPED
from moorage_runtime.surfaces.export import as_markdown
from moorage_versions.base.names import MOORAGE
from moorage_versions.store import listing
from moorage_versions.store.apps import App

Fields = dict[str, Any]

_MORE = 50
_MAX_NEEDING_THE_USER = 500


class Search(msgspec.Struct):
    q: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    project: str | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 100
    each: Annotated[int, msgspec.Meta(ge=1, le=1000)] | None = None
    more: str = ""


def sessions(profile: Profile, search: Search) -> Fields:
    """Those that have a process are never cut off, since one may be waiting for the user."""
    directory = find_project(profile, search.project).directory if search.project else None
    every = catalog.rows(profile, directory=directory)
    rows = catalog.matching(profile, every, search.q)
    settings = profile.settings()
    workspace = projects.workspace(settings)
    totals = Counter(row.directory or workspace for row in rows)
    if search.each:
        shown = _from_each_directory(rows, search, workspace)
    else:
        shown = rows[: search.limit] + [row for row in rows[search.limit :] if row.pid]
    project_of = functools.cache(lambda place: place and projects.find(profile, settings, place))
    return {
        "sessions": [_row(row, project_of(row.directory)) for row in shown],
        "total": len(rows),
        "needing": sum(need_of(row) is not None for row in every),
        "directories": len(totals),
        "totals": {(place := row.directory or workspace): totals[place] for row in shown},
        "workspace": workspace,
        "version": __version__,
    }


def _from_each_directory(rows: list[catalog.Row], search: Search, home: str) -> list[catalog.Row]:
    """So that a busy project hides no other, and nothing hides what needs the user."""
    more, each = Counter(search.more.split("\n")), search.each or 0
    room: dict[str, int] = {}
    shown, needing = [], 0
    for row in rows:
        if (place := row.directory or home) not in room and len(room) < search.limit:
            room[place] = each + _MORE * more[place]
        if room.get(place):
            room[place] -= 1
            shown.append(row)
        elif row.pid or (need_of(row) and (needing := needing + 1) <= _MAX_NEEDING_THE_USER):
            shown.append(row)
    return shown


def need_of(row: catalog.Row) -> str | None:
    """Why the session needs the user, if it does."""
    if row.state == "stopped":
        return "killed" if row.detail == DIED else None if row.detail == STOPPED else "cut short"
    return row.state if row.state not in ("running", "done") else None


def export(profile: Profile, name: str) -> Fields:
    opened = Session.open(profile, catalog.find(profile, name).id, save=False)
    return {"markdown": as_markdown(opened)}


def session(profile: Profile, name: str) -> Fields:
    row = catalog.find(profile, name)
    opened = Session.open(profile, row.id, save=False)
    project = projects.find(profile, profile.settings(), row.directory) if row.directory else None
    return _row(row, project) | {
        "messages": [
            {"role": x.role, "is_prompt": x.is_prompt, "text": x.text, "blocks": x.blocks}
            for x in opened.history.messages
        ],
        "question": open_question(opened.pending),
        "totals": opened.history.totals,
    }


def all_projects(profile: Profile) -> Fields:
    settings = profile.settings()
    found = [project_fields(project) for project in projects.list_all(profile, settings)]
    mode = settings.permissions.mode
    return {"projects": found, "workspace": projects.workspace(settings), "permissions": mode}


def project(profile: Profile, name: str) -> Fields:
    found = find_project(profile, name)
    return project_fields(found) | {
        "gone": not os.path.isdir(found.directory),
        "memory": found.memory(),
        "memory_file": str(found.memory_file),
    }


def versions(profile: Profile) -> Fields:
    app = App(profile.home, MOORAGE)
    rows = listing.rows(app, profile.settings().updates.keep) if app.active else []
    held = [row for row in catalog.rows(profile) if row.pid or row.runs_on]
    return {
        "version": __version__,
        "build": pinning.running_build(),
        "versions": [row._asdict() for row in rows],
        "sessions": [msgspec.structs.asdict(row) | {"need": need_of(row)} for row in held],
    }


def find_project(profile: Profile, name: str) -> projects.Project:
    if not (found := projects.by_id(profile, name)):
        raise catalog.NotFound(f"there is no project {name[:100]!r}")
    return found


def project_fields(project: projects.Project) -> Fields:
    return {"id": project.id, "name": project.name, "directory": project.directory}


def _row(row: catalog.Row, project: projects.Project | None) -> Fields:
    more = {"project": project_fields(project) if project else None, "need": need_of(row)}
    return msgspec.structs.asdict(row) | more
