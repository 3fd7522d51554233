"""A live conversation: one session, the parts that work on it, and what clients may ask of it.

Any thread may call these methods. A turn is begun, and flushed to the journal, by the caller's
thread, and then run by the main thread in `runner.run_next`.
"""

import contextlib
import functools
import os
import threading
from collections.abc import Callable
from typing import cast

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent import turn_start
from moorage_runtime.agent.approvals import Approvals
from moorage_runtime.agent.job_records import JobRecords
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.agent.runner import Runner, Work
from moorage_runtime.agent.setup import Setup
from moorage_runtime.agent.turn import Turn
from moorage_runtime.agent.version import VersionKeeper
from moorage_runtime.base import secrets
from moorage_runtime.models import selection
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import cleanup, pinning
from moorage_runtime.sessions.catalog import real_directory
from moorage_runtime.sessions.changes import Changes
from moorage_runtime.sessions.history import title_of
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.settings import Api, Mode, Options, Settings
from moorage_versions.base.messages import Failure, WrongCall


class Conversation:
    def __init__(
        self, session: Session, options: Options, settings: Settings, directory: str
    ) -> None:
        self.session = session
        self.changed = threading.Condition()  # Guards all of the parts, and signals a turn's end.
        self.closed = False
        self.setup = Setup(session, options, settings, directory)
        self.recorder = recorder = Recorder(session, secrets.known_keys(settings), self.changed)
        self.broadcaster = recorder.broadcaster
        self.approvals = Approvals(recorder, self.setup, self.changed)
        self.version = VersionKeeper(recorder, self.changed, pin=options.pin)
        self.runner = Runner(self.setup, recorder, self.approvals, self.changed)
        self.interrupts, self.asker = self.runner.interrupts, self.runner.asker
        self.notices = [f"warning: {warning}" for warning in session.warnings]
        self.notices += self.version.resume_notices()
        self.job_records = JobRecords(recorder, self.setup.jobs, options.jobs, self.keep)
        if not session.history.prefix:
            self.setup.servers.start()  # while the user types

    @classmethod
    def open(
        cls,
        profile: Profile,
        settings: Settings,
        options: Options,
        session_id: str | None,
        directory: str | None,
        key: str | None = None,
    ) -> "Conversation":
        """Resume `session_id` in its own directory, or start a session in `directory`."""
        if options.no_session and options.pin:
            raise WrongCall("a conversation that is not saved cannot be pinned")
        if options.pin:
            pinning.require_running_build()
        if save := not options.no_session:
            cleanup.sweep(profile)
        if session_id:
            session = Session.open(profile, session_id, save=save)
        else:
            selection.choose(options, None, settings.model, os.environ, profile.name)
            session = Session.new(profile, real_directory(directory or "."), save=save, key=key)
        try:
            if not (place := session.history.directory or directory):
                raise Failure(
                    f"session {session.id} belongs to no directory",
                    f"give it one:  {profile.command(f'sessions move {session.id} DIRECTORY')}",
                )
            conversation = cls(session, options, settings, place)
            if session_id and options.pin:
                conversation.version.pin(None)
        except BaseException:
            session.close()
            raise
        return conversation

    def prompt(
        self,
        text: str,
        *,
        background: bool = False,
        replace: int | None = None,
        key: str | None = None,
        mentions: bool = False,
    ) -> int:
        """Begin a turn, and give its `seq`. With `replace`, go back to that prompt first."""
        given = self.runner.compose, self._checked(text), replace, mentions
        return self._begin(
            lambda session, setup: turn_start.for_prompt(session, setup, *given),
            background=background,
            key=key,
        )

    def steer(self, text: str, *, background: bool, key: str | None) -> tuple[int, bool]:
        """Queue a message for the turn in flight, or else begin one. Also says if it is queued."""
        text, steering = self._checked(text), self.runner.steering
        with self.changed:
            if seq := turn_start.seq_with_key(self.session, key):
                return seq, any(message.seq == seq for message in steering.waiting)
            self.changed.wait_for(lambda: steering.is_open or not self.runner.busy)
            if steering.is_open:
                return steering.add(text, key), True
            return self.prompt(text, background=background, key=key, mentions=True), False

    def retry(self, *, background: bool = False, key: str | None = None) -> int:
        """Go on from the last finished round."""
        plan = functools.partial(turn_start.for_retry, compose=self.runner.compose)
        return self._begin(plan, background=background, key=key)

    def resend(self, aside: int | None, *, key: str | None = None) -> int:
        plan = functools.partial(turn_start.for_resend, compose=self.runner.compose, wanted=aside)
        return self._begin(plan, key=key)

    def compact(self, key: str | None = None) -> int:
        return self._begin(
            turn_start.for_compaction, Turn.run_compaction, key=key, all_or_nothing=True
        )

    def run_command(self, command: str, key: str | None = None) -> int:
        turn_start.check_prompt(command)
        return self._begin(turn_start.for_command, lambda turn: turn.run_command(command), key=key)

    def refresh(self) -> None:
        recorder, setup = self.recorder, self.setup
        with self.changed:
            self._require_idle()
            own = setup.todays_prefix()
            setup.renew_servers()
            new, notes = setup.with_servers(own, self.changed.wait)
            self._require_idle()  # Another client may have begun a turn during that wait.
            old, new = recorder.history.prefix, recorder.without_keys(new)
            if old is None or (old.system, old.tools) == (new.system, new.tools):
                if old and old.builds != new.builds:
                    recorder.save_outside_turn(new)
                recorder.notify("the prompt and tools are today's already")
            else:
                recorder.save_outside_turn(new)
                recorder.notify("took up today's prompt and tools; this costs one cache miss")
            for note in notes:
                recorder.notify(note.title)

    def choose_model(self, name: str | None, base_url: str | None, api: Api | None) -> None:
        with self.changed:
            self._require_idle()
            model = self.setup.choose_model(name, base_url, api)
            history = self.session.history
            if self.session.failure or not selection.is_same_model(history.model, model):
                self.recorder.save_once_begun(model)

    def rename(self, title: str) -> None:
        if not (title := title_of(r.storable(title))):
            raise WrongCall("the title is empty")
        with self.changed:
            self.recorder.save_once_begun(r.Title(title))

    def undo(self, turn: int | None) -> Changes:
        with self.changed:
            self._require_idle()
            return self.runner.undo.undo(turn)

    def redo(self) -> Changes:
        with self.changed:
            self._require_idle()
            return self.runner.undo.redo()

    def keep(self, record: r.Record) -> None:
        """Save what has happened beside a turn, in its place among the turn's records."""
        with self.changed:
            is_in_turn = self.runner.busy and not self.runner.is_tentative
            if not self.closed:
                (self.recorder.emit if is_in_turn else self.recorder.save_once_begun)(record)

    def cancel(self, *, by_user: bool = True) -> None:
        with self.changed:
            if self.runner.busy:
                self.interrupts.request(by_user=by_user)

    def send_to_background(self, *, orphaned: bool = False) -> None:
        with self.changed:
            self._require_saved_for_background()
            if not self.runner.busy:
                raise Failure("no turn is running")
            if not self.session.history.background:
                pinning.hold_for_agent(self.session.profile, self.session.id)
                limits = self.approvals.background_record()
                self.recorder.emit(msgspec.structs.replace(limits, orphaned=orphaned))

    def options_to_go_on(self) -> Options:
        """With these, a process on another version takes up where this one ends."""
        with self.changed:
            if self.runner.busy:
                raise Busy(f"session {self.session.id} is in the middle of a turn")
            if not self.session.lock:
                raise Failure("this conversation is not saved, and a move would lose it")
            self.version.require_free_to_move()
            return msgspec.structs.replace(
                self.setup.options,
                permissions=cast(Mode | None, self.approvals.own_mode),
                allow=self.approvals.from_flags,
                granted={tool: [*calls] for tool, calls in self.approvals.granted.items()},
                pin=False,
                jobs=self.setup.jobs.hand_over(),
            )

    def close(self) -> None:
        with self.changed:
            if not self.closed and (ends := self.job_records.unrecorded_ends(closing=True)):
                with contextlib.suppress(OSError):  # No listener is told: `end` was the last event.
                    self.session.save_outside_turn(*map(self.recorder.without_keys, ends))
            self.closed = True
            self.session.close()
            self.changed.notify_all()
        self.runner.stop()

    def end_children(self) -> None:
        """Once it is closed. Not under the lock, which a job's thread may want."""
        self.setup.jobs.stop(*self.setup.jobs.running)
        self.setup.servers.close()

    def _checked(self, text: str) -> str:
        turn_start.check_prompt(text)
        return self.recorder.text_without_keys(r.storable(text))

    def _begin(
        self,
        plan: Callable[[Session, Setup], turn_start.Start],
        run: Callable[[Turn], r.End] = Turn.run,
        *,
        background: bool = False,
        key: str | None = None,
        all_or_nothing: bool = False,
    ) -> int:
        session = self.session
        with self.changed:
            if begun := turn_start.seq_with_key(session, key):
                return begun
            if background:
                self._require_saved_for_background()
            self._require_idle()
            former = list(session.pending)
            limits = self.approvals.background_record() if background else None
            try:
                start = plan(session, self.setup)
                seq = turn_start.record(
                    start, self.recorder, self.setup, self.version, background=limits, key=key
                )
            except BaseException:
                if former and not session.pending:  # It was lifted, but is still in the journal.
                    session.put_back(former, on_disk=False)
                raise
            self.runner.submit(Work(run, start.model, former if all_or_nothing else None))
            return seq

    def _require_idle(self) -> None:
        """Also saves a turn that was interrupted, now that something is to follow it."""
        session, directory = self.session, self.setup.directory
        if self.runner.busy or self.closed:
            state = "waits for an answer" if self.asker.question else "is in the middle of a turn"
            raise Busy(f"session {session.id} {'has closed' if self.closed else state}")
        if session.lock and session.exists and not session.path.exists():
            raise Failure(f"session {session.id} was deleted")
        if not os.path.isdir(directory):
            move = session.profile.command(f"sessions move {session.id} DIRECTORY")
            raise Failure(f"the session's directory {directory} is gone", f"move it:  {move}")
        if session.pending and not session.failure:
            session.commit_turn()
        if ends := self.job_records.unrecorded_ends():
            self.recorder.save_outside_turn(*ends)
        self.approvals.current()
        known = {*self.recorder.keys, *secrets.known_keys(self.setup.settings)}
        self.recorder.keys[:] = sorted(known, key=len, reverse=True)

    def _require_saved_for_background(self) -> None:
        if not self.session.lock:
            raise WrongCall("a conversation that is not saved cannot run in the background")
