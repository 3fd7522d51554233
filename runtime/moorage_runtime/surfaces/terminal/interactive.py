"""The interactive terminal: a client of a conversation's process, like any other.

So `/bg` only has to leave, and `/agents` can switch to a conversation on another version.
"""

import contextlib
from collections import deque
from collections.abc import Callable

import msgspec

from moorage_runtime import records as r
from moorage_runtime.client import background_agents as agents
from moorage_runtime.client import connection as client
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.settings import Options
from moorage_runtime.surfaces import labels as wording
from moorage_runtime.surfaces.terminal.picker import pick
from moorage_runtime.surfaces.terminal.render import Renderer, plain
from moorage_runtime.surfaces.terminal.screen import Screen, input_history
from moorage_runtime.surfaces.terminal.state import REPLAYED, View
from moorage_versions.base.messages import Failure, counted

HELP = """\
/retry        go on from the last finished round
/compact      summarise the conversation to free context
/refresh      take up today's prompt, AGENTS.md and tools
/expand [N]   show a collapsed result in full (Ctrl-O)
/pin, /unpin  keep this session on its version, or not
/bg [PROMPT]  leave the turn to run in the background
/agents       switch conversations (also /resume)
/quit         leave (Ctrl-D)
Alt-Enter, or \\ then Enter, starts a new line. Ctrl-C ends the turn.
Up and Ctrl-R find earlier input."""


class Terminal:
    def __init__(self, profile: Profile, view: View, keys: list[str], options: Options) -> None:
        self._profile, self._view, self._save = profile, view, not options.no_session
        # What this command line permits also holds for the conversations that it switches to.
        self._limits = Options(
            permissions=options.permissions, allow=options.allow, max_rounds=options.max_rounds
        )
        self._renderer = Renderer()
        self._queued: deque[str] = deque()  # Prompts typed while a turn runs.
        self._unconfirmed: p.Prompt | None = None
        self._draft = ""
        self._switching = False
        self._screen = Screen(
            input_history(profile.root / "history" if self._save else None, keys),
            submit=lambda text: self._safely(lambda: self._submit(text)),
            keys={
                "c-c": lambda: self._safely(self._interrupt),
                "c-d": self._end_of_input,
                "c-o": lambda: self._safely(lambda: self._expand("")),
            },
            preview=lambda: self._renderer.preview(),
            label=self._label,
            status=self._status,
        )

    def run(self) -> int:
        self._introduce()
        while True:
            self._switching = False
            with contextlib.suppress(EOFError):
                self._screen.app.run(pre_run=self._listen)
            if not self._switching:
                break
            self._safely(self._switch)
        lost = self._view.closed
        self._leave()
        return int(lost)

    def _listen(self) -> None:
        loop = self._screen.app.loop
        assert loop
        self._view.wake = lambda: loop.call_soon_threadsafe(self._catch_up)
        loop.call_soon(self._catch_up)

    def _introduce(self) -> None:
        status = self._view.status
        pinned = f" (pinned to {status.pin})" if status.pin else ""
        self._say(f"moorage {status.version}{pinned} in {status.directory} · /help", "dim")
        if status.omitted:
            show = self._profile.command(f"sessions show {status.session}")
            self._say(f"… {status.omitted} earlier messages:  {show}", "dim")
        self._screen.print(self._renderer.replay(list(self._view.take())))
        for text in status.notices:
            self._say(text)

    def _catch_up(self) -> None:
        view, buffer = self._view, self._screen.buffer
        asked = view.question
        self._screen.print([part for event in view.take() for part in self._renderer.render(event)])
        if view.question and not asked:  # What was being typed is no answer.
            self._draft, buffer.text = buffer.text, ""
        elif asked and not view.question and not buffer.text:
            buffer.insert_text(self._draft)
        if view.closed:
            self._say("error: the conversation's process has ended", "red")
            self._exit()
        elif self._queued and not view.busy:
            self._send_queued()

    def _send_queued(self) -> None:
        text = "\n\n".join(self._queued)
        self._queued.clear()
        if self._view.end and self._view.end.outcome != "done":
            self._screen.buffer.insert_text(text)  # It was written for a turn that went well.
        else:
            self._safely(lambda: self._prompt(p.Prompt(text=text)))

    def _label(self) -> str:
        if self._unconfirmed:
            return "y/n: "
        if question := self._view.question:
            return "y/n/a: " if question.kind == "permission" else "answer: "
        return "> "

    def _status(self) -> str:
        view, doing = self._view, ""
        if view.question:
            return wording.how_to_answer(view.question) + " · Ctrl-C ends the turn"
        if view.busy:
            doing = "thinking…" if view.thinking else "working…"
        elif view.end and view.end.outcome in ("failed", "interrupted", "limit"):
            doing = "/retry goes on"
        queued = f"{len(self._queued)} queued" if self._queued else ""
        parts = [doing, queued, wording.meter(view.totals), view.status.model]
        return " · ".join(part for part in parts if part)

    def _submit(self, text: str) -> None:
        name, _, rest = text.partition(" ")
        requests = {"/retry": p.Retry(), "/compact": p.Compact(), "/refresh": p.Refresh()}
        commands: dict[str, Callable[[], object]] = {
            "/help": lambda: self._say(HELP, ""),
            "/expand": lambda: self._expand(rest.strip()),
            "/pin": lambda: self._pin(rest.strip()),
            "/unpin": self._unpin,
            "/bg": lambda: self._background(rest.strip()),
            **dict.fromkeys(["/agents", "/resume"], lambda: self._exit(switching=True)),
            **dict.fromkeys(["/quit", "/exit"], self._exit),
        }
        if held := self._unconfirmed:
            self._unconfirmed = None
            if text.lower() in ("y", "yes"):
                self._prompt(held, confirmed=True)
                return
            if name not in requests and name not in commands:
                self._screen.buffer.insert_text(held.text)
                return
        if name in requests:
            self._call(requests[name])
        elif name in commands:
            commands[name]()
        elif name[0] == "/" and name[1:].isalpha():
            raise Failure(f"there is no command {name}", "see them:  /help")
        elif question := self._view.question:
            self._call(p.Answer(question=question.seq, text=wording.answer(question, text)))
        elif self._view.busy:
            self._queued.append(text)
        else:
            self._prompt(p.Prompt(text=text))

    def _prompt(self, request: p.Prompt, *, confirmed: bool = False) -> None:
        end = self._view.end
        if end and end.rounds and not confirmed:
            self._unconfirmed = request
            rounds = counted(end.rounds, "finished round")
            self._say(f"A new prompt drops the failed turn's {rounds}; /retry does not. Drop?")
            return
        try:
            self._call(request)
        except Failure:
            self._screen.buffer.insert_text(request.text)
            raise
        if request.background:
            self._exit()

    def _call(self, request: p.Request) -> None:
        self._view.client.call(request)
        self._catch_up()

    def _interrupt(self) -> None:
        if self._view.busy:
            self._call(p.Cancel())
        elif self._screen.buffer.text or self._unconfirmed:
            self._unconfirmed = None
            self._screen.buffer.reset()
        else:
            self._say("Ctrl-D or /quit leaves", "dim")

    def _end_of_input(self) -> None:
        if self._screen.buffer.text:
            self._screen.buffer.delete()
        else:
            self._exit()

    def _expand(self, number: str) -> None:
        count = len(self._renderer.collapsed)
        chosen = int(number) if number.isdecimal() and len(number) < 9 else 0 if number else count
        if not 1 <= chosen <= count:
            raise Failure(f"no result {number} is collapsed" if number else "nothing is collapsed")
        self._screen.print([plain(""), self._renderer.expanded(chosen)])

    def _pin(self, version: str) -> None:
        pin = self._view.client.call_for(r.Pin, p.Pin(version=version or None))
        self._say(f"pinned to {pin.version}")

    def _unpin(self) -> None:
        self._call(p.Unpin())
        self._say("unpinned: it resumes on the active version")

    def _background(self, prompt: str) -> None:
        if prompt:
            self._prompt(p.Prompt(text=prompt, background=True))
        elif self._view.busy:
            self._call(p.Background())
            self._exit()
        else:
            raise Failure("no turn is running", "start one in the background:  /bg PROMPT")

    def _switch(self) -> None:
        old = self._view
        here = catalog.rows(self._profile, directory=catalog.real_directory(), tidy=self._save)
        elsewhere = catalog.rows(self._profile, background=True, tidy=self._save)
        rows = {row.id: row for row in [*here, *elsewhere]}
        if not rows:
            raise Failure("there are no conversations here, and no background agents")
        row = pick(sorted(rows.values(), key=lambda row: row.updated, reverse=True))
        if not row or row.id == old.status.session:
            return
        if not self._save:
            raise Failure("this conversation is not saved, and a switch would lose it")
        request = agents.resumption(self._profile, row, REPLAYED, self._limits)
        new = View(lambda receive: client.reach(self._profile, request, receive, version="its own"))
        with contextlib.suppress(Failure):  # There may be no turn to keep running.
            self._call(p.Background())
        self._leave()
        self._view, self._renderer = new, Renderer()
        self._queued.clear()
        self._say("")
        self._introduce()

    def _exit(self, *, switching: bool = False) -> None:
        if self._screen.app.is_running and not self._screen.app.is_done:
            self._switching = switching
            self._screen.app.exit()

    def _leave(self) -> None:
        view = self._view
        view.wake = lambda: None
        view.client.close()
        self._screen.print(self._renderer.unfinished())
        session = view.status.session
        if view.busy and view.background and not view.closed:
            attach = self._profile.command(f"agents attach {session}")
            self._say(f"It goes on in the background:  {attach}", "dim")
        elif self._save and self._profile.session_file(session).exists():
            self._say(f"To resume:  {self._profile.command(f'-r {session}')}", "dim")

    def _safely(self, action: Callable[[], None]) -> None:
        try:
            action()
        except (Failure, OSError, msgspec.MsgspecError) as failure:
            self._say(f"error: {failure}", "red")

    def _say(self, text: str, style: str = "yellow") -> None:
        self._screen.print([plain(text, style)])
