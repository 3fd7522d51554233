"""One chat: act on its messages in order, and send it what its turn says.

A prompt carries its message's key into the turn, so a restart never runs one twice.
"""

import contextlib
import re
import threading
import time
from collections.abc import Generator

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent import broadcast as feed
from moorage_runtime.client import background_agents as agents
from moorage_runtime.client import connection as client
from moorage_runtime.client import single_request as steering
from moorage_runtime.client import watch as following
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions import writer_lock as claim
from moorage_runtime.sessions.turn_end import open_question
from moorage_runtime.surfaces.chat import replies as phrases
from moorage_runtime.surfaces.chat.app import ChatApp, Outgoing
from moorage_runtime.surfaces.chat.progress import Ledger, Letter, Standing
from moorage_versions.base.messages import Failure, counted, notice

PAUSE_AFTER_FAULT = 5
_POLL_SECONDS = 0.1
_LISTED = 10
_COMMAND = re.compile(r"(/[a-zA-Z]+)(?:@\w+)?(?:\s+(.*))?", re.DOTALL)


class Chat:
    def __init__(
        self, profile: Profile, app: ChatApp, ledger: Ledger, name: str, standing: Standing
    ) -> None:
        self._profile, self._app, self._ledger = profile, app, ledger
        self._name, self._standing = name, standing
        self._news: Generator[following.News, None, None] | None = None
        self._told_to_wait: set[str] = set()
        self._woken = threading.Event()
        threading.Thread(target=self._run, daemon=True).start()

    def wake(self) -> None:
        self._woken.set()

    def _run(self) -> None:
        standing = self._standing
        while True:
            self._woken.clear()
            try:
                if standing.seen is not None:
                    self._relay()
                for letter in list(standing.inbox):
                    self._take(letter)
            except Exception as error:  # Most likely a full disk. The ledger still has it all.
                notice(f"warning: chat {self._name} waits after a fault: {error!a}")
                self._news = None
                time.sleep(PAUSE_AFTER_FAULT)
            idle = standing.seen is None and not standing.inbox
            self._woken.wait(None if idle else _POLL_SECONDS)

    # From the chat to the session.

    def _take(self, letter: Letter) -> None:
        try:
            done = self._act(letter)
        except Failure as failure:
            self._say(f"error: {failure}")
            done = True
        if done and letter in self._standing.inbox:
            with self._ledger.changing():
                self._standing.inbox.remove(letter)
        elif not done and letter.key not in self._told_to_wait:
            self._told_to_wait.add(letter.key)
            self._say(phrases.QUEUED)

    def _act(self, letter: Letter) -> bool:
        """False if it must wait for the turn to end."""
        standing, match = self._standing, _COMMAND.fullmatch(letter.text.strip())
        command, rest = (match[1].lower(), match[2] or "") if match else ("", "")
        in_order = command in phrases.IN_ORDER
        if command == "/stop":
            self._stop(letter)
        elif command == "/sessions" and not rest:
            rows = catalog.rows(self._profile, limit=_LISTED)
            self._app.send(self._name, phrases.listing(rows, standing.session))
        elif pressed := command == phrases.ANSWER and re.fullmatch(r"(\d{1,20}) (.+)", rest):
            self._answer(int(pressed[1]), pressed[2])
        elif not letter.text.strip():
            self._say("Only text can be read here.")
        elif command == "/start" or (command and not rest and not in_order):
            self._say(phrases.HELP)
        elif letter.answers and letter.answers == standing.question and not in_order:
            self._answer(letter.answers, letter.text)
        elif standing.seen is not None or letter is not standing.inbox[0]:
            return False
        elif command == "/new":
            with self._ledger.changing():  # In one step, so a restart makes no second session.
                standing.session, letter.text = None, rest
                if not rest:
                    standing.inbox.remove(letter)
            self._say("This is a new session.")
            return self._prompt(letter) if rest else True
        elif command == "/sessions":
            self._switch(catalog.find(self._profile, rest))
        else:
            return self._prompt(letter, command if in_order and not rest else "")
        return True

    def _prompt(self, letter: Letter, command: str = "") -> bool:
        standing, request = self._standing, steering.request_for(command or letter.text, letter.key)
        with self._visit() as live:
            with self._ledger.changing():  # First, so that a restart looks for the key there.
                standing.session = live.status.session
            try:
                seq = live.call_for(_Begun, request).seq
            except claim.Busy:  # With a turn of the terminal's or the page's.
                self._follow(live.status.seq, open_question(live.received()))
                return False
            with self._ledger.changing():
                standing.seen = seq
                standing.inbox.remove(letter)
            new = (event for event in live.received() if event.seq > live.status.seq)
            told = [x.text for x in new if isinstance(x, r.Notice) and (not seq or x.seq < seq)]
        for text in live.status.notices + told:
            self._say(text)
        return True

    def _visit(self) -> steering.Visit:
        """A session that was deleted, or never got its first prompt, gives way to a new one."""
        session = self._standing.session
        if session and self._profile.session_file(session).exists():
            return steering.visit(self._profile, catalog.find(self._profile, session))
        live = client.connect(self._profile, session, p.Attach(last=0)) if session else None
        return contextlib.closing(live) if live else steering.create(self._profile)

    def _switch(self, row: catalog.Row) -> None:
        with self._ledger.changing():
            self._standing.session = row.id
        if live := client.connect(self._profile, row.id, p.Attach(last=0)):
            with contextlib.closing(live):
                if live.status.busy:
                    self._follow(live.status.seq, open_question(live.received()))
        self._say(f"Going on with: {row.title}\nin {row.directory or 'the workspace'}")

    def _answer(self, question: int, text: str) -> None:
        if not self._standing.session:
            raise Failure("that question is not open")
        steering.answer(self._profile, self._standing.session, question, text)
        self._standing.question = None

    def _stop(self, letter: Letter) -> None:
        standing = self._standing
        waiting = standing.inbox.index(letter)
        with self._ledger.changing():
            del standing.inbox[:waiting]
        stopped = bool(standing.session and agents.stop(self._profile, standing.session))
        if waiting:
            self._say(f"Dropped {counted(waiting, 'waiting message')}.")
        if standing.seen is None:  # Else the turn's end says so.
            self._say("Stopped." if stopped else "Nothing is running.")

    # From the session to the chat.

    def _follow(self, seq: int, question: r.Question | None) -> None:
        with self._ledger.changing():
            self._standing.seen = question.seq - 1 if question else seq

    def _relay(self) -> None:
        standing = self._standing
        assert standing.session and standing.seen is not None
        self._news = self._news or following.follow(self._profile, standing.session)
        try:
            new = next(self._news)
        except Failure as failure:
            self._say(f"error: {failure}")
            self._leave()
            return
        so_far = new if isinstance(new, list) else feed.replay(new.session)[0]
        events = [event for event in so_far if event.seq > standing.seen]
        over = any(isinstance(event, r.End) for event in events)
        over |= isinstance(new, following.Snapshot) and not new.busy
        asked = open_question(so_far)
        if isinstance(new, following.Snapshot) and (not asked or asked.seq != standing.question):
            standing.question = None
        for event in events:
            if not over and _is_last_reply(event):
                break  # It goes with the turn's end, so that the user's next message need not wait.
            self._pass_on(event, still_open=event is asked)
            if isinstance(event, r.End):
                break
        if over:
            self._leave()
        elif not standing.question:
            self._app.show_typing(self._name)

    def _pass_on(self, event: r.Record, *, still_open: bool) -> None:
        if isinstance(event, r.Question | r.Answer):
            self._standing.question = event.seq if still_open else None
            if not still_open:
                return
        if message := phrases.message_for(event):
            self._app.send(self._name, message)
            with self._ledger.changing():
                self._standing.seen = None if isinstance(event, r.End) else event.seq

    def _leave(self) -> None:
        if self._news:
            self._news.close()
        self._news = None
        self._told_to_wait &= {letter.key for letter in self._standing.inbox}
        with self._ledger.changing():
            self._standing.seen = self._standing.question = None

    def _say(self, text: str) -> None:
        self._app.send(self._name, Outgoing(text=text))


def _is_last_reply(event: r.Record) -> bool:
    return isinstance(event, r.Message) and event.role == "assistant" and not event.calls


class _Begun(msgspec.Struct):
    seq: int | None = None  # `/refresh` begins no turn.
