"""Remove what killed processes and deleted session files have left behind."""

import contextlib

from moorage_runtime.base import system
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import index, pinning, search, writer_lock
from moorage_runtime.sessions.writer_lock import Busy, Holder, WriterLock
from moorage_versions.base.files import delete, names_in, remove

_CANCEL = b'{"jsonrpc":"2.0","method":"session.cancel"}\n'


def sweep(profile: Profile, listed: list[str] | None = None) -> None:
    """Afterwards nothing is left of a session whose file is gone, however it went.

    `listed` is what the caller has just found in the sessions' folder.
    """
    try:
        listed = listed or names_in(profile.sessions)
        ids = {name[:-6] for name in listed if name.endswith(".jsonl")}
        names = [name for name in listed if not name.endswith(".jsonl")]
        beside = {x.rpartition(".")[0] for x in names if x.endswith((".journal", ".typed"))}
        _release_abandoned(profile, {*beside, *names_in(profile.backups)} - ids)
        search.keep_only(profile, ids, after_a_deletion=index.keep_only(profile, ids))
        # Other versions' caches and 0.2.0's input history are copies, which we cannot edit.
        copies = {name for name in names if name.startswith((".index-", ".said-"))}
        ours = index.NAME, search.cache_of(profile).name
        for path in [profile.sessions / name for name in copies if not name.startswith(ours)]:
            path.unlink(missing_ok=True)
        (profile.root / "history").unlink(missing_ok=True)
    except OSError:  # A read-only home still lists and opens its sessions.
        return


def remove_files(profile: Profile, session: str) -> None:
    """The caller holds the writer lock."""
    for path in profile.session_file(session), profile.journal(session):
        delete(path)
        pinning.release(profile, path)
    delete(profile.typed(session))
    remove(profile.backups / session)


def _release_abandoned(profile: Profile, maybe_deleted: set[str]) -> None:
    """The locks of killed processes, and the files of deleted sessions."""
    locked = {name[:-5] for name in names_in(profile.live) if name.endswith(".lock")}
    for session in filter(str.isprintable, maybe_deleted | locked):
        with contextlib.suppress(Busy, OSError):
            if holder := writer_lock.holder(profile, session):
                if session in maybe_deleted and not profile.session_file(session).exists():
                    _cancel(holder)
                continue
            lock = WriterLock(profile, session, patience=0)
            try:
                if not profile.session_file(session).exists():
                    remove_files(profile, session)
            finally:
                lock.release()


def _cancel(holder: Holder) -> None:
    """No command can name an agent whose file is gone, so a blocked one would wait for ever."""
    with system.connect(holder.socket or "", 1) as connection:
        connection.sendall(_CANCEL)
