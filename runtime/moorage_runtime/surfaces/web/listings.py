"""The routes that only read. None starts a process."""

import functools
import os
from typing import Annotated, Any

import msgspec

from moorage_runtime import __version__
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, pinning, projects
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.turn_end import open_question
from moorage_versions.base.home import MOORAGE
from moorage_versions.store import listing
from moorage_versions.store.apps import App

Fields = dict[str, Any]


class Search(msgspec.Struct):
    q: Annotated[str, msgspec.Meta(max_length=1000)] = ""
    project: str | None = None
    limit: Annotated[int, msgspec.Meta(ge=1, le=1_000_000)] = 100


def sessions(profile: Profile, search: Search) -> Fields:
    """Those that have a process are never cut off, since one may be waiting for the user."""
    directory = find_project(profile, search.project).directory if search.project else None
    rows = catalog.rows(profile, directory=directory)
    for word in set(search.q.casefold().split()):
        rows = [x for x in rows if word in f"{x.title} {x.directory or ''} {x.id}".casefold()]
    shown = rows[: search.limit] + [row for row in rows[search.limit :] if row.pid]
    settings = profile.settings()
    project_of = functools.cache(lambda place: place and projects.of(profile, settings, place))
    return {
        "sessions": [_row(row, project_of(row.directory)) for row in shown],
        "total": len(rows),
        "workspace": projects.workspace(settings),
        "version": __version__,
    }


def session(profile: Profile, name: str) -> Fields:
    row = catalog.find(profile, name)
    opened = Session.open(profile, row.id, save=False)
    project = projects.of(profile, profile.settings(), row.directory) if row.directory else None
    return _row(row, project) | {
        "messages": [
            {"role": x.role, "is_prompt": x.is_prompt, "text": x.text, "blocks": x.blocks}
            for x in opened.history.messages
        ],
        "question": open_question(opened.pending),
        "totals": opened.history.totals,
    }


def every_project(profile: Profile) -> Fields:
    settings = profile.settings()
    found = [described(project) for project in projects.every(profile, settings)]
    return {"projects": found, "workspace": projects.workspace(settings)}


def project(profile: Profile, name: str) -> Fields:
    found = find_project(profile, name)
    return described(found) | {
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
        "build": pinning.own_turn().build,
        "versions": [row._asdict() for row in rows],
        "sessions": held,
    }


def find_project(profile: Profile, name: str) -> projects.Project:
    if not (found := projects.named(profile, name)):
        raise catalog.NotFound(f"there is no project {name[:100]!r}")
    return found


def described(project: projects.Project) -> Fields:
    return {"id": project.id, "name": project.name, "directory": project.directory}


def _row(row: catalog.Row, project: projects.Project | None) -> Fields:
    return msgspec.structs.asdict(row) | {"project": described(project) if project else None}
