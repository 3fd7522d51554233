"""Remove what killed processes and deleted session files have left behind."""

import contextlib

from moorage_runtime.profile import Profile
from moorage_runtime.sessions import pinning, search
from moorage_runtime.sessions.writer_lock import Busy, Holder, WriterLock
from moorage_versions.base.files import names_in, remove

_CANCEL = b'{"jsonrpc":"2.0","method":"session.cancel"}\n'


def remove_leftovers(
    profile: Profile, holders: dict[str, Holder | None], journals: set[str]
) -> None:
    owners = {*journals, *names_in(profile.backups)}
    orphans = {session for session in owners if not profile.session_file(session).exists()}
    for session in orphans | {session for session, holder in holders.items() if not holder}:
        with contextlib.suppress(Busy, OSError):
            if holder := holders.get(session):
                _cancel(holder)
                continue
            lock = WriterLock(profile, session, patience=0)
            try:
                if not profile.session_file(session).exists():
                    remove_files(profile, session)
            finally:
                lock.release()


def remove_files(profile: Profile, session: str) -> None:
    """The caller holds the writer lock."""
    for path in profile.session_file(session), profile.journal(session):
        path.unlink(missing_ok=True)
        pinning.release(profile, path)
    remove(profile.backups / session)
    if search.cache_of(profile).exists():
        search.forget(profile, session)


def _cancel(holder: Holder) -> None:
    """No command can name an agent whose file is gone, so a blocked one would wait for ever."""
    import socket

    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(1)
        connection.connect(holder.socket or "")
        connection.sendall(_CANCEL)
