"""One chat: act on its messages in order, and send it what its turn says.

A prompt carries its message's key into the turn, so a restart never runs one twice.
"""

import contextlib
import re
import threading
import time
from collections.abc import Generator

from moorage_runtime import records as r
from moorage_runtime.client import background_agents, connection, single_request, watch
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog, writer_lock
from moorage_runtime.sessions.questions import open_question
from moorage_runtime.sessions.replay import replay
from moorage_runtime.surfaces import commands
from moorage_runtime.surfaces.chat import replies
from moorage_runtime.surfaces.chat.app import ChatApp, Outgoing
from moorage_runtime.surfaces.chat.progress import ChatState, InboxMessage, ProgressFile
from moorage_versions.base.messages import Failure, counted, notice

PAUSE_AFTER_FAULT = 5
_POLL_SECONDS = 0.1
_LISTED = 10


class ChatWorker:
    def __init__(
        self, profile: Profile, app: ChatApp, progress: ProgressFile, name: str, state: ChatState
    ) -> None:
        self._profile, self._app, self._progress = profile, app, progress
        self._name, self._state = name, state
        self._updates: Generator[watch.Update, None, None] | None = None
        self._told_to_wait: set[str] = set()
        self._held: list[r.Record] = []
        self._woken = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        state = self._state
        while True:
            self._woken.clear()
            try:
                if state.seen is not None:
                    self._send_new_events()
                for message in list(state.inbox):
                    self._handle(message)
            except Exception as error:  # Most likely a full disk. No message is lost.
                notice(f"warning: chat {self._name} waits after a fault: {error!a}")
                self._updates = None
                time.sleep(PAUSE_AFTER_FAULT)
            idle = state.seen is None and not state.inbox
            self._woken.wait(None if idle else _POLL_SECONDS)

    # From the chat to the session.

    def _handle(self, message: InboxMessage) -> None:
        try:
            done = self._act(message)
        except Failure as failure:
            self._say(f"error: {failure}")
            done = True
        if done and message in self._state.inbox:
            with self._progress.update():
                self._state.inbox.remove(message)
        elif not done and message.key not in self._told_to_wait:
            self._told_to_wait.add(message.key)
            self._say(replies.QUEUED)

    def _act(self, message: InboxMessage) -> bool:
        """False if it must wait for the turn to end."""
        state, match = self._state, commands.TYPED.fullmatch(message.text.strip())
        command, rest = (match[1].lower(), match[2] or "") if match else ("", "")
        shared = commands.COMMANDS.get(command)
        shared = shared if shared and shared.can_take(rest) else None
        is_command = bool(shared) or command in ("/new", "/sessions")
        if command == "/stop":
            self._stop(message)
        elif command == "/sessions" and not rest:
            rows = catalog.rows(self._profile, limit=_LISTED)
            self._app.send(self._name, replies.listing(rows, state.session))
        elif pressed := command == replies.ANSWER and re.fullmatch(r"(\d{1,20}) (.+)", rest):
            self._answer(int(pressed[1]), pressed[2])
        elif not message.text.strip():
            self._say("Only text can be read here.")
        elif command == "/start" or (command and not rest and not is_command):
            self._say(replies.HELP)
        elif shared and shared.in_a_turn:
            return self._send(message, command, rest)
        elif message.answers and message.answers == state.question and not is_command:
            self._answer(message.answers, message.text)
        elif message is not state.inbox[0]:
            return False
        elif state.seen is not None:
            return not is_command and self._steer(message)
        elif command == "/new":
            with self._progress.update():  # In one step, so a restart makes no second session.
                state.session, message.text = None, rest
                if not rest:
                    state.inbox.remove(message)
            self._say("This is a new session.")
            return self._send(message) if rest else True
        elif command == "/sessions":
            self._switch(catalog.find(self._profile, rest))
        else:
            return self._send(message, command if shared else "", rest)
        return True

    def _steer(self, message: InboxMessage) -> bool:
        """If the turn has just ended, the message is sent again once the chat has had that end."""
        session, is_queued = self._state.session or "", False
        if message.key in self._told_to_wait:
            return False
        with connection.attached(self._profile, session) as live:
            if live and live.status.busy:
                with contextlib.suppress(writer_lock.Busy):
                    is_queued = live.send(message.text, is_busy=True, key=message.key).queued
        if is_queued:
            self._say(replies.STEERED)
        return is_queued

    def _send(self, message: InboxMessage, command: str = "", rest: str = "") -> bool:
        state = self._state
        with self._connect() as live:
            with self._progress.update():  # First, so that a restart looks for the key there.
                state.session = live.status.session
            try:
                if command:
                    link = commands.Link(self._profile, live.status, live.call, message.key)
                    outcome = commands.run(link, command, rest)
                else:
                    outcome = commands.Outcome(
                        begun=live.send(message.text, is_busy=live.status.busy, key=message.key)
                    )
            except writer_lock.Busy:  # With a turn of the terminal's or the page's.
                self._start_following(live.status.seq, open_question(live.received()))
                return False
            begun, events = outcome.begun, live.received()
            with self._progress.update():
                state.seen = begun.seq if begun else state.seen
                state.inbox.remove(message)
            if begun and begun.queued:
                self._start_following(min(begun.seq, live.status.seq), open_question(events))
        new = (x for x in events if live.status.seq < x.seq and (not begun or x.seq < begun.seq))
        for text in live.status.notices + [replies.STEERED] * bool(begun and begun.queued):
            self._say(text)
        for event in new:
            if isinstance(event, r.Notice | r.Aside) and (told := replies.message_for(event)):
                self._app.send(self._name, told)
        self._app.send(self._name, replies.result_of(outcome))
        return True

    def _connect(self) -> single_request.ClosingClient:
        """A session that was deleted, or never got its first prompt, gives way to a new one."""
        session = self._state.session
        if session and self._profile.session_file(session).exists():
            return single_request.open_session(self._profile, catalog.find(self._profile, session))
        live = connection.connect(self._profile, session, p.Attach(last=0)) if session else None
        return contextlib.closing(live) if live else single_request.new_session(self._profile)

    def _switch(self, row: catalog.Row) -> None:
        with self._progress.update():
            self._state.session = row.id
        with connection.attached(self._profile, row.id) as live:
            if live and live.status.busy:
                self._start_following(live.status.seq, open_question(live.received()))
        self._say(f"Going on with: {row.title}\nin {row.directory or 'the workspace'}")

    def _answer(self, question: int, text: str) -> None:
        if not self._state.session:
            raise Failure("that question is not open")
        single_request.answer(self._profile, self._state.session, question, text)
        self._state.question = None

    def _stop(self, message: InboxMessage) -> None:
        state = self._state
        waiting = state.inbox.index(message)
        with self._progress.update():
            del state.inbox[:waiting]
        stopped = bool(state.session and background_agents.stop(self._profile, state.session))
        if waiting:
            self._say(f"Dropped {counted(waiting, 'waiting message')}.")
        if state.seen is None:  # Else the turn's end says so.
            self._say("Stopped." if stopped else "Nothing is running.")

    # From the session to the chat.

    def _start_following(self, seq: int, question: r.Question | None) -> None:
        with self._progress.update():
            self._state.seen = question.seq - 1 if question else seq

    def _send_new_events(self) -> None:
        state = self._state
        assert state.session and state.seen is not None
        self._updates = self._updates or watch.follow(self._profile, state.session)
        try:
            new = next(self._updates)
        except Failure as failure:
            self._say(f"error: {failure}")
            self._stop_following()
            return
        so_far = self._held + new if isinstance(new, list) else replay(new.session)[0]
        events = [event for event in so_far if event.seq > state.seen]
        over = any(isinstance(event, r.End) for event in events)
        over |= isinstance(new, watch.Snapshot) and not new.busy
        asked = open_question(so_far)
        if isinstance(new, watch.Snapshot) and (not asked or asked.seq != state.question):
            state.question = None
        # A last reply goes with the turn's end, so that the user's next message need not wait.
        messages = [event for event in events if isinstance(event, r.Message)]
        is_held = not over and bool(messages) and _is_last_reply(messages[-1])
        self._held = events[events.index(messages[-1]) :] if is_held else []
        for event in events[: len(events) - len(self._held)]:
            self._send_event(event, still_open=event is asked)
            if isinstance(event, r.End):
                break
        if over:
            self._stop_following()
        elif not state.question:
            self._app.show_typing(self._name)

    def _send_event(self, event: r.Record, *, still_open: bool) -> None:
        if isinstance(event, r.Question | r.Answer):
            self._state.question = event.seq if still_open else None
            if not still_open:
                return
        if message := replies.message_for(event):
            self._app.send(self._name, message)
            with self._progress.update():
                self._state.seen = None if isinstance(event, r.End) else event.seq

    def _stop_following(self) -> None:
        if self._updates:
            self._updates.close()
        self._updates, self._held = None, []
        self._told_to_wait &= {message.key for message in self._state.inbox}
        with self._progress.update():
            self._state.seen = self._state.question = None

    def _say(self, text: str) -> None:
        self._app.send(self._name, Outgoing(text=text))


def _is_last_reply(event: r.Record) -> bool:
    return isinstance(event, r.Message) and event.role == "assistant" and not event.calls
