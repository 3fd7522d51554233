"""A live conversation: one session, its turns, and whoever watches and answers them.

Any thread may call the public methods. A turn is begun, and flushed to the journal, by the caller's
thread, and then run by the main thread in `run_next`.
"""

import contextlib
import os
import queue
import threading
from collections.abc import Callable
from pathlib import Path

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent import prompt
from moorage_runtime.agent.broadcast import Feed
from moorage_runtime.agent.turn import Turn
from moorage_runtime.base import secrets
from moorage_runtime.base.interrupts import Cancelled, Interrupts
from moorage_runtime.models import selection as server
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import pinning, projects
from moorage_runtime.sessions import turn_end as endings
from moorage_runtime.sessions.catalog import real_directory
from moorage_runtime.sessions.history import History, title_of
from moorage_runtime.sessions.session import Session
from moorage_runtime.sessions.writer_lock import Busy
from moorage_runtime.settings import Options, Settings
from moorage_runtime.tools.permissions import Permissions
from moorage_versions.base.messages import Failure, WrongCall, counted

MAX_PROMPT = 4 << 20

Job = Callable[[Turn], r.End]


class _NobodyThere(Exception):
    pass


class Conversation:
    def __init__(
        self, session: Session, options: Options, settings: Settings, directory: str
    ) -> None:
        self.session = session
        self.directory = directory
        self.feed = Feed(session)
        self.interrupts = Interrupts()
        self.changed = threading.Condition()  # Guards all of this, and signals a turn's end.
        self.attended = True  # Someone may answer a question, now or later.
        self.can_retract = True  # Every listener can take back text when a request is retried.
        self.busy = False
        self.closed = False
        self.question: r.Question | None = None
        self.options, self._settings = options, settings
        self.permissions = Permissions(
            options.permissions or settings.permissions.mode,
            settings.permissions.allow + options.allow,
        )
        self._secrets = secrets.known(settings)
        self._jobs: queue.SimpleQueue[tuple[Job, r.Model] | None] = queue.SimpleQueue()
        self._answers: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._pin_wanted = options.pin
        self.yank = pinning.yank_warning(session.profile)  # The launch has said this much.
        self.notices = [f"warning: {warning}" for warning in session.warnings]
        if (turn := self.history.turn) and turn.version != __version__:
            self.notices.append(f"resuming on moorage {__version__}; it last ran on {turn.version}")

    @classmethod
    def open(
        cls,
        profile: Profile,
        settings: Settings,
        options: Options,
        session_id: str | None,
        directory: str | None,
    ) -> "Conversation":
        """Resume `session_id` in its own directory, or start a session in `directory`."""
        if options.no_session and options.pin:
            raise WrongCall("a conversation that is not saved cannot be pinned")
        if options.pin:
            pinning.own_build_id()
        save = not options.no_session
        if session_id:
            session = Session.open(profile, session_id, save=save)
        else:
            server.choose(options, None, settings.model, os.environ)
            session = Session.new(profile, real_directory(directory or "."), save=save)
        try:
            if not (place := session.history.directory or directory):
                raise Failure(
                    f"session {session.id} belongs to no directory",
                    f"give it one:  {profile.command(f'sessions move {session.id} DIRECTORY')}",
                )
            conversation = cls(session, options, settings, place)
            if session_id and options.pin:
                conversation.pin(None)
        except BaseException:
            session.close()
            raise
        return conversation

    @property
    def history(self) -> History:
        return self.session.history

    def model(self, *, retrying: bool = False) -> r.Model:
        """The model of the next turn. One that has only ever failed is the last choice."""
        failed = self.session.failure and not retrying
        recorded = History(self.session.saved).model if failed else self.history.model
        try:
            return server.choose(self.options, recorded, self._settings.model, os.environ)
        except server.NoModel:
            return server.choose(self.options, self.history.model, self._settings.model, os.environ)

    # What clients ask for.

    def prompt(
        self,
        text: str,
        *,
        background: bool = False,
        replace: int | None = None,
        key: str | None = None,
    ) -> int:
        """Begin a turn, and give its `seq`. With `replace`, go back to that prompt first."""
        if not text.strip():
            raise WrongCall("the prompt is empty")
        if len(text) > MAX_PROMPT:
            raise WrongCall("the prompt is longer than 4 million characters")
        text = secrets.hide(r.storable(text), self._secrets)
        with self.changed:
            if begun := self._turn_with(key):
                return begun
            self._require_idle(background=background)
            if replace is not None and not any(
                message.seq == replace and message.is_prompt for message in self.history.messages
            ):
                raise WrongCall(f"no prompt of this session has the seq {replace}")
            model, before = self.model(), []
            if failure := self.session.failure:
                # What a failed edit dropped stays dropped.
                rewinds = [x.to for x in self.session.pending if isinstance(x, r.Rewind)]
                before.append(r.Rewind(min([self.session.pending[0].seq, *rewinds])))
                self.session.drop()
                if failure.rounds:
                    self._tell(
                        f"dropped {counted(failure.rounds, 'finished round')} of the failed turn"
                    )
            if replace is not None:
                before.append(r.Rewind(self.history.start_of_turn(replace)))
            title = [] if self.history.title else [r.Title(title_of(text))]
            message = r.Message("user", [r.Text(text)])
            return self._begin(Turn.run, model, background, [*before, *title], [message], key)

    def retry(self, *, background: bool = False, key: str | None = None) -> int:
        """Go on from the last finished round."""
        with self.changed:
            if begun := self._turn_with(key):
                return begun
            self._require_idle(background=background)
            context = self.history.context()
            if not context or context[-1].role != "user":
                raise Failure("there is nothing to retry: the last turn got its reply")
            unanswered = endings.answer_open_calls(self.session.pending)
            return self._begin(Turn.run, self.model(retrying=True), background, [], unanswered, key)

    def compact(self) -> int:
        with self.changed:
            self._require_idle()
            if self.session.failure:
                raise Failure("the last turn failed", "first /retry it, or send a new prompt")
            if not any(message.role == "assistant" for message in self.history.uncompacted()[1]):
                raise Failure("there is nothing to compact yet")
            return self._begin(_compact, self.model(), False, [], [])

    def refresh(self) -> None:
        with self.changed:
            self._require_idle()
            old, new = self.history.prefix, self._todays_prefix()
            if old is None or (old.system, old.tools) == (new.system, new.tools):
                self._tell("the prompt and tools are today's already")
            else:
                self._note(new)
                self._tell("took up today's prompt and tools; this costs one cache miss")

    def answer(self, question: int, text: str) -> None:
        with self.changed:
            if not self.question or self.question.seq != question:
                raise Failure("that question is not open; someone may have answered it")
            if not text.strip():
                raise WrongCall("the answer is empty")
            self.emit(r.Answer(question, r.storable(text)))
            self.question = None
            self._answers.put(r.storable(text))

    def cancel(self) -> None:
        with self.changed:
            if self.busy:
                self.interrupts.request()

    def send_to_background(self) -> None:
        with self.changed:
            if not self.session.claim:
                raise WrongCall("a conversation that is not saved cannot run in the background")
            if not self.busy:
                raise Failure("no turn is running")
            if not self.history.background:
                pinning.hold_for_agent(self.session.profile, self.session.id)
                self.emit(self._background())

    def pin(self, version: str | None) -> r.Pin:
        with self.changed:
            if not self.session.claim:
                raise WrongCall("a conversation that is not saved cannot be pinned")
            pin = self.session.pin(version)
            self._pin_wanted = False
            self.feed.publish([pin])
            return pin

    def unpin(self) -> None:
        with self.changed:
            self._pin_wanted = False
            if self.history.pin.build:
                self.feed.publish([self.session.unpin()])

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.session.close()
            self.changed.notify_all()
        self.stop_working()

    # What the main thread does.

    def stop_working(self) -> None:
        """Make `run_next` return None. Safe in a signal handler."""
        self._jobs.put(None)

    def run_next(self, *, then_close: bool = False) -> r.End | None:
        if (work := self._jobs.get()) is None:
            return None
        try:
            end = self._run(*work)
        except (Cancelled, _NobodyThere):
            end = r.End("interrupted", "it was stopped")
        except Failure as failure:
            end = r.End("failed", r.storable(str(failure)))
        except OSError as error:
            end = r.End("failed", _cannot_save(error))
        except Exception as error:
            end = r.End("failed", f"a fault in Moorage {__version__}: {error!a}")
        with self.changed:
            end = self._finish(end, keep=work[0] is Turn.run or end.outcome == "done")
            self.busy, self.question = False, None
            self.interrupts.requested = False
            self.feed.publish([end])
            self.changed.notify_all()
            if then_close:  # At once, so that no client begins a turn that nobody would run.
                self.close()
        return end

    def emit(self, *records: r.Record) -> None:
        with self.changed:
            hidden = [secrets.hide_in(record, self._secrets) for record in records]
            self.session.record(*hidden)
            self.feed.publish(hidden)

    def ask(self, question: r.Question) -> str:
        with self.changed:
            self._answers = queue.SimpleQueue()  # An answer may have crossed a cancel.
            self.question = question = secrets.hide_in(question, self._secrets)
            if not self.attended:
                raise _NobodyThere
            self.emit(question)
        with self.interrupts:
            return self._answers.get()

    def _turn_with(self, key: str | None) -> int | None:
        records = self.session.saved + self.session.pending if key else []
        return next((x.seq for x in records if isinstance(x, r.Turn) and x.key == key), None)

    def _require_idle(self, *, background: bool = False) -> None:
        """Also saves a turn that was interrupted, now that something is to follow it."""
        if self.busy or self.closed:
            state = "waits for an answer" if self.question else "is in the middle of a turn"
            raise Busy(f"session {self.session.id} {'has closed' if self.closed else state}")
        if background and not self.session.claim:
            raise WrongCall("a conversation that is not saved cannot run in the background")
        if self.session.claim and self.session.exists and not self.session.path.exists():
            raise Failure(f"session {self.session.id} was deleted")
        if not os.path.isdir(self.directory):
            move = self.session.profile.command(f"sessions move {self.session.id} DIRECTORY")
            raise Failure(f"the session's directory {self.directory} is gone", f"move it:  {move}")
        if self.session.pending and not self.session.failure:
            self.session.commit()

    def _begin(
        self,
        job: Job,
        model: r.Model,
        background: bool,
        before: list[r.Record],
        opening: list[r.Record],
        key: str | None = None,
    ) -> int:
        # Before anything is saved: if it cannot be read, no empty session is left behind.
        prefix = [] if self.history.prefix else [self._todays_prefix()]
        if not self.session.exists and before and isinstance(before[-1], r.Title):
            self._note(before.pop())
        if self._pin_wanted:
            self.pin(None)
        records = [*before, turn := pinning.own_turn()]
        turn.key = key
        if background:
            records.append(self._background())
        records += prefix
        if self.yank != (warning := pinning.yank_warning(self.session.profile)) and warning:
            self._tell(warning)
        self.yank = warning
        if not server.same(self.history.model, model):
            if self.history.model:
                self._tell(f"going on with {model.name} at {model.base_url} costs one cache miss")
            records.append(model)
        self.emit(*records, *opening)
        if background:
            # The journal must exist before it can own a pin. Our lease covers the gap.
            pinning.hold_for_agent(self.session.profile, self.session.id)
        self.busy = True
        self._jobs.put((job, model))
        return turn.seq

    def _run(self, job: Job, model: r.Model) -> r.End:
        from moorage_runtime.models.client import ModelClient

        key = server.key_for(model, self.options, self._settings.model, os.environ)
        client = ModelClient(
            model, key, self._settings, self.interrupts, can_retract=self.can_retract
        )
        with contextlib.closing(client):
            place, limit = Path(os.path.realpath(self.directory)), self.options.max_rounds
            project = self._project()
            return job(Turn(self, client, place, self.permissions, self.interrupts, limit, project))

    def _finish(self, end: r.End, *, keep: bool) -> r.End:
        """Record how the turn ended, and save it unless it is to be continued."""
        background = self.history.background is not None
        closing, end = endings.close(
            self.session.pending, self.history, end, self.question, attended=self.attended
        )
        end = secrets.hide_in(end, self._secrets)
        try:
            self.session.record(*closing, end)
        except OSError:
            self.session.remember(*closing, end)  # The journal then reads like that of a crash.
        self.feed.publish(closing)
        try:
            if not keep:
                self.session.drop()
            elif end.outcome != "failed" and not (background and end.outcome == "interrupted"):
                self.session.commit()
        except OSError as error:
            return self.session.stamp(r.End("failed", _cannot_save(error)))
        return end

    def _note(self, record: r.Record) -> None:
        self.session.note(record)
        self.feed.publish([record])

    def _tell(self, text: str) -> None:
        self.feed.publish([self.session.stamp(r.Notice(text))])

    def _background(self) -> r.Background:
        return r.Background(self.permissions.mode, self.options.allow, self.options.max_rounds)

    def _todays_prefix(self) -> r.Prefix:
        place = Path(os.path.realpath(self.directory))
        return secrets.hide_in(prompt.prefix(place, self._project()), self._secrets)

    def _project(self) -> projects.Project | None:
        """That of the directory. A conversation that is saved creates it."""
        profile = self.session.profile
        if self.session.claim:
            return projects.file_under(profile, self._settings, self.directory)
        return projects.of(profile, self._settings, self.directory)


def _compact(turn: Turn) -> r.End:
    turn.compact(keep_recent=False)
    return r.End("done")


def _cannot_save(error: OSError) -> str:
    return r.storable(f"cannot save the turn: {error.strerror}: {error.filename}")
