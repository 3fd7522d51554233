"""What a listing needs of each session file.

The files are the truth. The index only saves reading those whose size and time are unchanged.
"""

import contextlib
import os

import msgspec

from moorage_runtime import records as r
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import jsonl
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.session import describe_damage
from moorage_versions.base.files import replace_file

NAME = ".index-2"  # `Summary` may grow at its end. Any other change takes another name.
_STAMPED = 10**15  # A lower `seq` is a count, and no time.
_STATES = {"done": "done", "waiting": "waiting", "failed": "failed"}


class Summary(msgspec.Struct, array_like=True, gc=False):
    size: int
    changed: int
    title: str = ""
    directory: str | None = None
    state: str = "damaged"
    detail: str = ""
    problem: str | None = None
    version: str | None = None
    build: str | None = None
    pin: str | None = None
    pinned_build: str | None = None
    background: bool = False
    branched_from: str | None = None
    active: int = 0  # When it last had a turn, in nanoseconds. A pin or a new name is none.
    key: str | None = None


def summaries(profile: Profile, ids: list[str], prefix: str, *, save: bool) -> dict[str, Summary]:
    index = profile.sessions / NAME
    try:
        known = msgspec.msgpack.decode(index.read_bytes(), type=dict[str, Summary])
    except (OSError, ValueError):
        known = {}
    folder = f"{profile.sessions}/"
    found, stale = {}, False
    for session in ids:
        try:
            status = os.stat(f"{folder}{session}.jsonl")
        except OSError:
            continue
        summary = known.get(session)
        if not summary or summary.size != status.st_size or summary.changed != status.st_mtime_ns:
            summary, stale = _summarise(profile, session, status), True
        found[session] = summary
    if save and (stale or (not prefix and len(known) != len(found))):
        with contextlib.suppress(OSError):  # A full or read-only disk still lists.
            content = msgspec.msgpack.encode(known | found if prefix else found)
            replace_file(index, content, 0o600)
    return found


def keep_only(profile: Profile, ids: set[str]) -> bool:
    """Whether it held any other session, or may have."""
    index = profile.sessions / NAME
    try:
        known = msgspec.msgpack.decode(index.read_bytes(), type=dict[str, msgspec.Raw])
        if known.keys() <= ids:
            return False
        kept = {session: summary for session, summary in known.items() if session in ids}
        replace_file(index, msgspec.msgpack.encode(kept), 0o600)
    except (OSError, ValueError):  # Also on a full disk, nothing of a deleted session stays.
        index.unlink(missing_ok=True)
    return True


def _summarise(profile: Profile, session: str, status: os.stat_result) -> Summary:
    path = profile.session_file(session)
    try:
        if not path.is_file():
            return Summary(0, status.st_mtime_ns, problem=f"{path} is not a file")
        contents = jsonl.read(path, latest=True)
    except OSError as error:
        # The size matches no file, so it is tried again once its mode is mended.
        return Summary(-1, status.st_mtime_ns, problem=f"{error.strerror}: {path}")
    history = History(contents.records)
    problem = describe_damage(path, contents)
    if not problem and not history.meta:
        problem = f"line 1 is no session header in {path}" if status.st_size else f"{path} is empty"
    state, detail = state_of(history)
    return Summary(
        status.st_size,
        status.st_mtime_ns,
        history.title,
        history.directory,
        state,
        detail,
        problem,
        history.turn.version if history.turn else history.meta.version if history.meta else None,
        history.turn.build if history.turn else None,
        history.pin.version,
        history.pin.build,
        history.background is not None,
        history.meta.branched_from if history.meta else None,
        _last_activity(contents.records, status),
        history.meta.key if history.meta else None,
    )


def _last_activity(records: list[r.Record], status: os.stat_result) -> int:
    """The file's own time, unless its last record is no part of the conversation."""
    if not records or not isinstance(
        records[-1], r.Pin | r.Title | r.Directory | r.Permitted | r.Model | r.Receipt
    ):
        return status.st_mtime_ns
    latest = max((x.seq for x in records if isinstance(x, r.Meta | r.Message | r.End)), default=0)
    return min(latest * 1000, status.st_mtime_ns) if latest > _STAMPED else status.st_mtime_ns


def state_of(history: History) -> tuple[str, str]:
    if history.waiting is not None:
        return "waiting", history.waiting
    end = history.end or r.End("done")
    return _STATES.get(end.outcome, "stopped"), end.detail
