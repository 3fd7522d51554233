"""Pin or unpin a session from outside: through its process if it has one, else in its file."""

import contextlib

from moorage_runtime import records as r
from moorage_runtime.base import this_process
from moorage_runtime.client import connection
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import pinning
from moorage_runtime.sessions.catalog import Row
from moorage_runtime.sessions.session import Session
from moorage_versions.base.messages import Failure
from moorage_versions.base.names import version_of


def pin(profile: Profile, row: Row, version: str | None) -> r.Pin:
    with connection.attached(profile, row.id) as live:
        if live:
            return live.call_for(r.Pin, p.Pin(version=version))
    if (
        not version
        and row.build
        and not (version := this_process.installed(profile.home, row.build))
    ):
        raise Failure(
            f"session {row.id} last ran on {row.version}, which is no longer installed",
            *pinning.advice_to_pin(profile, row.id, version_of(row.build)),
            f"or name another:  {profile.command(f'sessions pin {row.id} VERSION')}",
        )
    with contextlib.closing(Session.open(profile, row.id, save=True)) as session:
        return session.pin(version)


def unpin(profile: Profile, row: Row) -> None:
    with connection.attached(profile, row.id) as live:
        if live:
            live.call(p.Unpin())
        elif row.pin:
            with contextlib.closing(Session.open(profile, row.id, save=True)) as session:
                session.unpin()
