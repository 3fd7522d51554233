"""Move, rename, delete or branch a session from outside its process."""

import contextlib
import copy

from moorage_runtime import records as r
from moorage_runtime.base import secrets
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, cleanup, modes
from moorage_runtime.sessions.history import title_of
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.writer_lock import Busy, WriterLock
from moorage_versions.base.messages import WrongCall, counted


def move(profile: Profile, session_id: str, directory: str) -> None:
    with contextlib.closing(Session.open(profile, session_id, save=True)) as session:
        if not session.history.meta:
            session.save_outside_turn(r.Meta(r.FORMAT, session_id, directory))
        elif session.history.directory != directory:
            session.save_outside_turn(r.Directory(directory))


def rename(profile: Profile, session_id: str, title: str) -> None:
    if not (title := title_of(secrets.hide(title, secrets.known_keys(profile.settings())))):
        raise WrongCall("the title is empty")
    with contextlib.closing(Session.open(profile, session_id, save=True)) as session:
        session.save_outside_turn(r.Title(title))


def delete(profile: Profile, session_id: str) -> None:
    try:
        lock = WriterLock(profile, session_id)
    except Busy as busy:
        stop = profile.command(f"agents stop {session_id}")
        advice = "end that process or, if it is a background agent, stop it"
        raise Busy(busy.what, f"{advice}:  {stop}") from None
    try:
        cleanup.remove_files(profile, session_id)
    finally:
        lock.release()
    cleanup.sweep(profile)


def prompt_at(session: Session, index: int) -> r.Message:
    messages = session.history.messages
    if not 0 <= index < len(messages):
        raise WrongCall(
            f"session {session.id} has no message {index}",
            f"it has {counted(len(messages), 'message')}, counted from 0",
        )
    if not messages[index].is_prompt:
        raise WrongCall(f"message {index} of session {session.id} is not a prompt")
    return messages[index]


def branch(
    profile: Profile, session_id: str, index: int | None, prompt: str | None, key: str | None = None
) -> str:
    """A new session with the history up to the prompt at `index`, or else all that is saved."""
    if key and (made := catalog.made_by(profile, key)):
        return made
    source = Session.open(profile, session_id, save=False)
    # It gets the mode, and no "always": that was for one conversation.
    kept, configured = source.history.permitted, profile.settings().permissions.mode
    mode = modes.without_a_command_line(kept, configured)
    choices = [r.Permitted(mode)] if kept.mode or mode != configured else []
    if index is None:
        source.drop_turn()
    history, title = source.history, source.history.title
    if index is None:
        copied = history.transcript
    else:
        last = copy.copy(prompt_at(source, index))
        if prompt is not None:
            if not prompt.strip():
                raise WrongCall("the prompt is empty")
            prompt = secrets.hide(r.storable(prompt), secrets.known_keys(profile.settings()))
            last.blocks, last.seen, title = [r.Text(prompt)], {}, title_of(prompt)
            last.mentions = True
        copied = [*(record for record in history.transcript if record.seq < last.seq), last]
    # The copies keep their `seq`, which compactions refer to. The tokens were the original's.
    copied = [record for record in copied if not isinstance(record, r.Usage | r.Background)]
    frozen = [record for record in (history.prefix, history.model) if record]
    with contextlib.closing(
        Session.new(profile, history.directory, save=True, parent=session_id, key=key)
    ) as session:
        session.saved += sorted([*frozen, *copied], key=lambda record: record.seq)
        session.save_outside_turn(*choices, r.Title(title))
        return session.id
