"""The interactive terminal: a client of a conversation's process, like any other.

So `/bg` only has to leave, and `/agents` can switch to a conversation on another version.
"""

import contextlib
import functools
from collections.abc import Callable

import msgspec
from rich.console import RenderableType

from moorage_runtime import records as r
from moorage_runtime.client import spawn
from moorage_runtime.client.handover import Handover
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions.questions import resolve_choice
from moorage_runtime.settings import Options
from moorage_runtime.surfaces import commands
from moorage_runtime.surfaces.terminal import earlier_input, status_line
from moorage_runtime.surfaces.terminal.agent_news import AgentNews
from moorage_runtime.surfaces.terminal.completion import InputCompleter
from moorage_runtime.surfaces.terminal.left_jobs import LeftJobs
from moorage_runtime.surfaces.terminal.outbox import Outbox
from moorage_runtime.surfaces.terminal.picker import pick_other
from moorage_runtime.surfaces.terminal.question_gate import QuestionGate
from moorage_runtime.surfaces.terminal.render import Renderer, changed_file, plain
from moorage_runtime.surfaces.terminal.screen import Screen
from moorage_runtime.surfaces.terminal.state import ConversationState, open_session
from moorage_runtime.surfaces.terminal.updating import Updating
from moorage_versions.base.messages import Failure, counted

_OWN_HELP = {
    "/new [PROMPT]": "start another conversation",
    "/agents": "switch conversations (also /resume)",
    "/bg [PROMPT]": "leave the turn to run in the background",
    "/expand [N]": "show a collapsed result in full (Ctrl-O)",
    "/pin, /unpin": "keep this session on its version, or not",
    "/update": "move to the version that is ready, between turns",
    "/quit": "leave (Ctrl-D)",
    "!COMMAND": "run it yourself; the model sees the output",
    "@FILE": "attach a file (Tab completes)",
}
_KEYS = """\
A message sent during a turn steers it, and Up takes it back. Esc ends the turn.
Ctrl-J, Alt-Enter, or \\ then Enter, starts a new line. Up and Ctrl-R find earlier input."""


class Terminal:
    def __init__(
        self, profile: Profile, state: ConversationState, options: Options, *, is_own: bool
    ) -> None:
        """With `is_own`, the conversation was given these options."""
        self._profile, self._save = profile, not options.no_session
        # What this command line permits also holds for the conversations that it switches to.
        self._options = msgspec.structs.replace(options, pin=False)
        self._news, self._left = AgentNews(profile, tidy=self._save), LeftJobs(profile)
        self._is_quitting = False  # Else the terminal was lost, which stops no turn.
        self._next: Callable[[], None] | None = None  # What to do once the screen has stopped.
        self._first_input = ""
        self._has_warned_of_leaving = False
        self._commands: dict[str, Callable[[str], None]] = {
            "/help": lambda _: self._say(f"{commands.help_text(_OWN_HELP)}\n{_KEYS}", ""),
            "/expand": self._expand,
            "/pin": self._pin,
            "/unpin": self._unpin,
            "/update": lambda _: self._updating.ask(),
            "/bg": self._background,
            "/new": lambda prompt: self._exit(functools.partial(self._start_new, prompt)),
            **dict.fromkeys(["/agents", "/resume"], lambda _: self._exit(self._switch)),
            **dict.fromkeys(["/quit", "/exit"], lambda _: self._quit()),
        }
        self._screen = Screen(
            completer=InputCompleter(
                sorted([*commands.COMMANDS, *self._commands]), lambda: self._state.status.directory
            ),
            submit=self._submit,
            take_back=self._take_back,
            keys={
                "escape": self._interrupt,
                "c-c": self._interrupt_or_clear,
                "c-d": self._end_of_input,
                "c-o": lambda: self._safely(lambda: self._expand("")),
            },
            preview=self._preview,
            label=lambda: status_line.label(self._gate.open),
            status=lambda: status_line.status(
                self._state,
                self._gate.open,
                len(self._outbox.waiting),
                self._updating.status,
                self._news.status(self._state.status.session),
            ),
        )
        self._gate: QuestionGate = QuestionGate(self._screen, self._catch_up)
        self._take_up(state, is_own=is_own)

    def run(self, kept: Handover | None = None, first_input: str = "") -> int:
        kept, self._first_input = kept or Handover(), first_input
        self._introduce(replay=not kept.is_shown)
        self._outbox.held += kept.queued
        self._news.watch(self._screen.app.invalidate)
        draft = kept.text
        while True:
            self._next = None
            with contextlib.suppress(EOFError):
                self._screen.app.run(pre_run=functools.partial(self._listen, draft))
            self._gate.close()
            if self._updating.options or not self._next:
                self._say_what_stopped(self._left.let_go())
            self._updating.move(self._outbox.held, draft := self._screen.buffer.text)
            if not self._next:
                break
            self._safely(self._next)
        lost = self._state.closed
        if self._is_quitting and self._outbox.owns_turn:
            self._safely(lambda: self._state.client.call(p.Cancel()))
        self._leave()
        return int(lost)

    def _take_up(self, state: ConversationState, *, is_own: bool) -> None:
        self._state, self._renderer = state, Renderer()
        self._updating = Updating(self._profile, state)
        self._outbox = Outbox(self._profile, state, self._say, None if is_own else self._options)
        if self._save:
            place = state.status.session, state.status.directory
            self._screen.buffer.history = earlier_input.load(self._profile, *place)

    # From the conversation to the screen.

    def _listen(self, draft: str) -> None:
        loop = self._screen.app.loop
        assert loop
        self._screen.buffer.reset()
        self._screen.put_before_draft(draft)
        self._screen.note_key()  # Keys may have been typed while nothing read them.
        if self._state.question and not self._gate.is_holding:
            self._gate.hold(self._state.question)
        self._updating.watch(loop, self._screen.app.invalidate)
        self._state.wake = lambda: loop.call_soon_threadsafe(self._catch_up)
        loop.call_soon(self._catch_up)
        if first := self._first_input:
            self._first_input = ""
            loop.call_soon(self._submit, first)

    def _introduce(self, *, replay: bool = True) -> None:
        status = self._state.status
        pinned = f" (pinned to {status.pin})" if status.pin else ""
        self._say(f"moorage {status.version}{pinned} in {status.directory} · /help", "dim")
        if status.omitted and replay:
            show = self._profile.command(f"sessions show {status.session}")
            self._say(f"… {status.omitted} earlier messages:  {show}", "dim")
        events = list(self._gate.let_through(self._state.take_events()))
        earlier = list(self._renderer.replay(events))
        self._screen.print(earlier if replay else [])
        for text in status.notices:
            self._say(text)

    def _catch_up(self) -> None:
        state = self._state
        events = list(self._gate.let_through(state.take_events()))
        if any(isinstance(event, r.Question | r.End) for event in events):
            self._screen.app.output.bell()
        self._screen.print([part for event in events for part in self._renderer.render(event)])
        if state.closed:
            self._say("error: the conversation's process has ended", "red")
            self._exit()
            return
        changes = r.Note | r.End | r.Permitted
        if any(isinstance(x, changes) or getattr(x, "results", None) for x in events):
            state.look_again()
            self._left.running()
        self._safely(self._move_if_due)
        if self._outbox.held and not state.busy and not self._updating.options:
            self._send_held()

    def _preview(self) -> list[RenderableType]:
        reply = self._renderer.preview()
        return [*filter(None, [reply]), *status_line.in_flight(self._state, self._outbox.waiting)]

    def _move_if_due(self) -> None:
        if self._updating.release_if_due():
            self._exit()

    # From the keyboard to the conversation.

    def _submit(self, text: str) -> None:
        self._has_warned_of_leaving = False
        if not self._safely(lambda: self._act_on(text)):
            is_bare_command = text.startswith("/") and text[1:].isalpha()
            self._screen.put_before_draft("" if is_bare_command else text)
        self._catch_up()

    def _act_on(self, text: str) -> None:
        state, outbox = self._state, self._outbox
        if command := commands.parse(text, self._commands):
            self._commands.get(command[0], functools.partial(self._run, command[0]))(command[1])
        elif question := self._gate.open:
            state.client.call(p.Answer(question=question.seq, text=resolve_choice(question, text)))
        elif typed := commands.shell_command(text):
            outbox.note(state.client.call_for(p.Begun, p.Shell(command=typed)))
        elif state.busy and (outbox.held or self._updating.is_wanted):
            outbox.held.append(text)
        else:
            outbox.send(text)

    def _run(self, name: str, rest: str) -> None:
        state = self._state
        if name in ("/retry", "/resend"):
            self._outbox.narrow_permissions()
        outcome = commands.run(
            commands.Link(self._profile, state.status, state.client.call), name, rest
        )
        self._outbox.note(outcome.begun)
        state.look_again()
        if name == "/permissions" and rest == state.mode:  # It is this terminal's from now on.
            self._options = msgspec.structs.replace(self._options, permissions=rest)
            self._outbox.limits = None
        elif name == "/permissions" and rest.startswith("remove "):
            allow = [x for x in self._options.allow if x != rest.removeprefix("remove ").strip()]
            self._options = msgspec.structs.replace(self._options, allow=allow)
        self._catch_up()
        self._screen.print([part for file in outcome.files for part in changed_file(file)])
        if outcome.text:
            self._say(f"\n{outcome.text}", "")
        self._screen.put_before_draft(outcome.draft)

    def _send_held(self) -> None:
        text, self._outbox.held = "\n\n".join(self._outbox.held), []
        went_well = not self._state.end or self._state.end.outcome == "done"
        if not (went_well and self._safely(lambda: self._outbox.send(text))):
            self._screen.put_before_draft(text)

    def _take_back(self) -> bool:
        taken = [] if self._gate.open else self._outbox.take_back_all()
        self._screen.put_before_draft("\n".join(taken))
        return bool(taken)

    def _interrupt(self) -> None:
        if self._screen.buffer.complete_state:
            self._screen.buffer.cancel_completion()
        elif self._state.busy:
            self._take_back()
            self._safely(lambda: self._state.client.call(p.Cancel()))

    def _interrupt_or_clear(self) -> None:
        if self._state.busy:
            self._interrupt()
        elif self._screen.buffer.text:
            self._screen.buffer.reset(append_to_history=True)
        else:
            self._say("Ctrl-D or /quit leaves", "dim")

    def _end_of_input(self) -> None:
        ends_turn = self._outbox.owns_turn
        jobs = self._state.jobs * (not self._state.background) + len(self._left.running())
        if self._screen.buffer.text:
            self._screen.buffer.delete()
        elif self._has_warned_of_leaving or not (ends_turn or jobs):
            self._quit()
        else:
            self._has_warned_of_leaving = True
            what = "the turn (/bg would let it run)" if ends_turn else counted(jobs, "job")
            self._say(f"Leave, and stop {what}? Press Ctrl-D again if so.")

    def _expand(self, number: str) -> None:
        count = len(self._renderer.collapsed)
        chosen = int(number) if number.isdecimal() and len(number) < 9 else 0 if number else count
        if not 1 <= chosen <= count:
            raise Failure(f"no result {number} is collapsed" if number else "nothing is collapsed")
        self._screen.print([plain(""), self._renderer.expanded(chosen)])

    def _pin(self, version: str) -> None:
        pin = self._state.client.call_for(r.Pin, p.Pin(version=version or None))
        self._say(f"pinned to {pin.version}")

    def _unpin(self, _: str) -> None:
        self._state.client.call(p.Unpin())
        self._say("unpinned: it resumes on the active version")

    # Leaving, for good or for another conversation.

    def _background(self, prompt: str) -> None:
        state = self._state
        if prompt:
            self._outbox.narrow_permissions()
            state.client.send(prompt, is_busy=state.busy, background=True)
        elif not state.busy:
            raise Failure("no turn is running", "start one in the background:  /bg PROMPT")
        if state.busy:
            state.client.call(p.Background())
        self._exit()

    def _switch(self) -> None:
        self._news.mark_as_seen()
        row = pick_other(self._profile, tidy=self._save)
        if not row or row.id == self._state.status.session:
            return
        if not self._save:
            raise Failure("this conversation is not saved, and a switch would lose it")
        self._go_to(open_session(self._profile, row, self._options, "its own"), is_own=not row.pid)

    def _start_new(self, prompt: str) -> None:
        request = p.Create(
            directory=self._state.status.directory, options=self._options, keeps_turn=True
        )
        new = ConversationState(lambda receive: spawn.start(self._profile, request, receive))
        self._go_to(new, is_own=True)
        self._first_input = prompt

    def _go_to(self, new: ConversationState, *, is_own: bool) -> None:
        with contextlib.suppress(Failure):  # There may be no turn to keep running.
            self._state.client.call(p.Background())
        self._left.let_go(new.status.session)
        self._leave(keep_jobs=self._save)
        self._take_up(new, is_own=is_own)
        self._say("")
        self._introduce()

    def _quit(self) -> None:
        self._is_quitting = True
        self._exit()

    def _exit(self, then: Callable[[], None] | None = None) -> None:
        if self._screen.app.is_running and not self._screen.app.is_done:
            self._next = then
            self._screen.app.exit()

    def _leave(self, *, keep_jobs: bool = False) -> None:
        state, was_lost = self._state, self._state.closed
        state.wake = lambda: None
        self._screen.print(
            [x for event in state.take_events() for x in self._renderer.render(event)]
        )
        goes_on = state.busy and state.background and not was_lost
        unsent = self._outbox.held if goes_on else self._outbox.waiting
        jobs = self._left.keep_running(state.client) if keep_jobs else []
        if not jobs:
            self._say_what_stopped(self._left.close(state.client))
        self._gate.close()
        self._screen.print(self._renderer.unfinished())
        for text in unsent:
            self._say(f"not sent: {text}")
        session = state.status.session
        if jobs:
            self._say(
                "\n  ".join(["These go on until you leave. /agents goes back to them:", *jobs])
            )
        elif goes_on:
            attach = self._profile.command(f"agents attach {session}")
            self._say(f"It goes on in the background:  {attach}", "dim")
        elif self._save and self._profile.session_file(session).exists():
            resume = self._profile.resume_command(session, state.status.directory)
            self._say(f"To resume:  {resume}", "dim")

    def _say_what_stopped(self, jobs: list[str]) -> None:
        for job in jobs:
            self._say(f"stopped {job}")

    def _safely(self, action: Callable[[], object]) -> bool:
        try:
            action()
        except (Failure, OSError, msgspec.MsgspecError) as failure:
            self._say(f"error: {failure}", "red")
            return False
        return True

    def _say(self, text: str, style: str = "yellow") -> None:
        self._screen.print([plain(text, style)])
