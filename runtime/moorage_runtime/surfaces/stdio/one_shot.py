"""`moorage -p`: one turn in this process. The reply goes to stdout, and the rest to stderr."""

import contextlib
import errno
import os
import stat
import sys
import threading
from collections.abc import Sequence

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.base import system
from moorage_runtime.control import methods, protocol
from moorage_runtime.control.server import Server
from moorage_runtime.sessions.questions import resolve_choice
from moorage_runtime.sessions.turn_end import NEEDS_PERMISSION
from moorage_runtime.surfaces import labels
from moorage_versions.base.messages import Failure, WrongCall, inert, notice, result

EXIT_CODES = {"done": 0, "waiting": 3, "interrupted": 130}


def run(conversation: Conversation, prompt: str, *, as_json: bool, is_typed: bool) -> int:
    """What was piped in, and not typed, is only text."""
    conversation.asker.attended = not as_json and system.is_terminal(0) and system.is_terminal(2)
    conversation.runner.can_retract = as_json or system.is_terminal(1)
    conversation.interrupts.install(lambda: None)
    system.on_hang_up(lambda: threading.Thread(target=_go_on_alone, args=[conversation]).start())
    server = Server(conversation)
    with contextlib.closing(server):
        for text in conversation.notices:
            notice(text)
        conversation.broadcaster.listeners.append(_Printer(conversation, as_json=as_json))
        if not (command := _command_in(prompt, is_typed=is_typed)):
            conversation.prompt(prompt, mentions=is_typed)
        elif not _run_command(conversation, *command, as_json=as_json):
            return 0
        server.start()
        # It closes at once, so that no client begins a turn that nobody would run.
        end = conversation.runner.run_next(then=conversation.close)
        for job in conversation.setup.jobs.running:
            notice(f"stopping job {job.number}: {labels.one_line(job.command, 160)}")
    assert end
    if end.outcome != "done":
        notice("\n  ".join([labels.end_line(end), *_advice(conversation, end)]))
    return EXIT_CODES.get(end.outcome, 1)


def _go_on_alone(conversation: Conversation) -> None:
    """The terminal is gone, which is no wish to stop."""
    with conversation.changed:
        for stream in 1, 2:
            if not stat.S_ISREG(os.fstat(stream).st_mode):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
        try:
            conversation.send_to_background(orphaned=True)
            conversation.asker.attended = conversation.runner.can_retract = True
        except (Failure, OSError):
            conversation.interrupts.request(by_user=False)


def _command_in(prompt: str, *, is_typed: bool) -> tuple[str, str] | None:
    if not prompt.startswith("/"):
        return None
    from moorage_runtime.surfaces import commands

    return commands.in_script(prompt, is_typed=is_typed)


def _run_command(conversation: Conversation, name: str, rest: str, *, as_json: bool) -> bool:
    """Whether it began a turn."""
    from moorage_runtime.surfaces import commands

    profile = conversation.session.profile
    if (
        name in ("/diff", "/undo", "/redo", "/resend", "/rename", "/export")
        and not conversation.session.exists
    ):
        again = profile.command(f"-r last -p {system.quote(f'{name} {rest}'.strip())}")
        raise WrongCall(f"{name} needs a session", f"for this directory's newest:  {again}")

    def call(request: protocol.Request) -> msgspec.Raw:
        return msgspec.Raw(msgspec.json.encode(methods.perform(conversation, request)))

    outcome = commands.run(commands.Link(profile, methods.status(conversation), call), name, rest)
    if outcome.files and not as_json:  # Alone on stdout, so that it can be saved as a patch.
        print(inert("".join(file.diff for file in outcome.files)), end="")
        for file in outcome.files:
            if file.problem:
                notice(f"{file.path} cannot be put back: {file.problem}")
        notice(outcome.text)
    elif outcome.whole_text and as_json:
        fields = {"type": "result", "text": outcome.whole_text, "files": outcome.files}
        sys.stdout.buffer.write(msgspec.json.encode(fields) + b"\n")
    elif outcome.whole_text:
        result(outcome.whole_text)
    return outcome.begun is not None


def _advice(conversation: Conversation, end: r.End) -> list[str]:
    session = conversation.session
    options = conversation.setup.options
    if options.no_session:
        return []
    # What this run was allowed is not saved with the session.
    flags = [word for pattern in options.allow for word in ("--allow", pattern)]
    flags += ["--permissions", options.permissions] if options.permissions else []
    resume = session.profile.command(system.join(["-r", session.id, *flags]))
    if end.outcome == "waiting" and end.detail.startswith(NEEDS_PERMISSION):
        call = end.detail.removeprefix(NEEDS_PERMISSION)
        # The model wrote it, and as a pattern it must allow no more than this one call.
        is_exact = call.isprintable() and not {*call} & {*"*?[~"} and not call.endswith("()")
        pattern = system.quote(call) if is_exact and len(call) <= 200 else "PATTERN"
        return [
            f"allow it:  {resume} --allow {pattern} -p /retry",
            f"or be asked, on a terminal:  {resume} -p /retry",
        ]
    if end.outcome == "waiting":
        return [f"answer:  {resume} -p ANSWER"]
    return [f"go on:  {resume} -p " + ("continue" if end.outcome == "cut" else "/retry")]


class _Printer:
    def __init__(self, conversation: Conversation, *, as_json: bool) -> None:
        self._conversation, self._as_json = conversation, as_json
        self._calls: dict[str, r.ToolUse] = {}
        self._mid_line = False
        self._reading = False
        self._shown: r.Question | None = None

    def __call__(self, events: Sequence[r.Record]) -> None:
        try:
            for event in events:
                self._print_json(event) if self._as_json else self._print(event)
        except OSError as error:  # The terminal, or the reader of our output, has left.
            if error.errno == errno.EIO:
                return _go_on_alone(self._conversation)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            self._conversation.interrupts.request(by_user=False)
        return None

    def _print_json(self, event: r.Record) -> None:
        fields = msgspec.to_builtins(event) | {"session": self._conversation.session.id}
        sys.stdout.buffer.write(msgspec.json.encode(fields) + b"\n")
        sys.stdout.flush()
        if isinstance(event, r.Notice):
            notice(event.text)

    def _print(self, event: r.Record) -> None:
        if isinstance(event, r.Delta):
            if not event.thinking:
                print(inert(event.text), end="", flush=True)
                self._mid_line = not event.text.endswith("\n")
            return
        if self._mid_line and isinstance(event, r.Message | r.Retry | r.End):
            self._mid_line = False
            print(flush=True)
        match event:
            case r.Message():
                self._calls.update((call.id, call) for call in event.calls)
                for failed in (x for x in event.results if x.error):
                    notice("  " + labels.one_line(failed.text.strip().rpartition("\n")[2], 160))
            case r.Running():
                notice(f"● {labels.call_line(self._calls[event.call])}")
            case r.Retry():
                notice(labels.retry_line(event))
            case r.Compaction():
                notice("compacted the earlier conversation")
            case r.Notice():
                notice(event.text)
            case r.Note() if labels.is_news(event):
                notice(event.title)
            case r.Aside():
                notice(f"not sent: {labels.one_line(event.prompt, 160)}")
                notice("  it is kept, and /resend takes it up again")
            case r.Question():
                system.discard_typed_input()  # What was typed ahead is no answer.
                self._shown = event
                terms = "".join(f"\n  {term}" for term in labels.permission_terms(event))
                notice(f"{event.diff}{labels.question_text(event)}{terms}")
                print(f"{labels.how_to_answer(event)}: ", end="", file=sys.stderr, flush=True)
                if not self._reading:
                    self._reading = True
                    threading.Thread(target=self._read_answers, daemon=True).start()

    def _read_answers(self) -> None:
        """Beside the turn, since an attached client may answer first."""
        with contextlib.suppress(OSError):
            while typed := system.read_typed_input():
                if question := self._shown:
                    with contextlib.suppress(Failure):
                        self._conversation.asker.answer(
                            question.seq, resolve_choice(question, typed.strip())
                        )
        if system.is_terminal(0):  # It is there still, so this was Ctrl-D.
            self._conversation.cancel()
        else:
            _go_on_alone(self._conversation)
