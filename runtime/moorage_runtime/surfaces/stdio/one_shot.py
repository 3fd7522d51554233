"""`moorage -p`: one turn in this process. The reply goes to stdout, and the rest to stderr."""

import contextlib
import os
import sys
import threading
from collections.abc import Sequence

import msgspec

from moorage_runtime import records as r
from moorage_runtime.agent.conversation import Conversation
from moorage_runtime.control.server import Server
from moorage_runtime.sessions.turn_end import NEEDS_PERMISSION
from moorage_runtime.surfaces import labels as wording
from moorage_versions.base.messages import Failure, inert, notice

EXIT_CODES = {"done": 0, "waiting": 3, "interrupted": 130}


def run(conversation: Conversation, prompt: str, *, as_json: bool) -> int:
    conversation.attended = not as_json and os.isatty(0) and os.isatty(2)
    conversation.can_retract = as_json or os.isatty(1)
    conversation.interrupts.install(lambda: None)
    server = Server(conversation)
    with contextlib.closing(server):
        for text in conversation.notices:
            notice(text)
        conversation.feed.listeners.append(_Printer(conversation, as_json=as_json))
        if prompt == "/refresh":
            conversation.refresh()
            return 0
        commands = {"/retry": conversation.retry, "/compact": conversation.compact}
        commands.get(prompt, lambda: conversation.prompt(prompt))()
        server.start()
        end = conversation.run_next(then_close=True)
    assert end
    if end.outcome != "done":
        notice("\n  ".join([wording.ending(end), *_advice(conversation, end)]))
    return EXIT_CODES.get(end.outcome, 1)


def _advice(conversation: Conversation, end: r.End) -> list[str]:
    session = conversation.session
    if conversation.options.no_session:
        return []
    resume = session.profile.command(f"-r {session.id}")
    if end.outcome == "waiting" and end.detail.startswith(NEEDS_PERMISSION):
        return [
            f"allow it:  {resume} --allow PATTERN -p /retry",
            f"or be asked:  {resume}, then /retry",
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

    def __call__(self, events: Sequence[r.Record]) -> None:
        try:
            for event in events:
                self._print_json(event) if self._as_json else self._print(event)
        except OSError:  # The reader of our output has left.
            os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
            self._conversation.interrupts.request()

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
                for failed in (result for result in event.results if result.error):
                    notice("  " + wording.one_line(failed.text.strip().rpartition("\n")[2], 160))
            case r.Running():
                notice(f"● {wording.call_line(self._calls[event.call])}")
            case r.Retry():
                notice(wording.retrying(event))
            case r.Compaction():
                notice("compacted the earlier conversation")
            case r.Notice():
                notice(event.text)
            case r.Question():
                notice(f"{event.diff}{wording.asking(event)}")
                print(f"{wording.how_to_answer(event)}: ", end="", file=sys.stderr, flush=True)
                if not self._reading:
                    self._reading = True
                    threading.Thread(target=self._read_answers, daemon=True).start()

    def _read_answers(self) -> None:
        """Beside the turn, since an attached client may answer first."""
        while typed := os.read(0, 1 << 16).decode(errors="replace"):
            if question := self._conversation.question:
                with contextlib.suppress(Failure):
                    self._conversation.answer(question.seq, wording.answer(question, typed.strip()))
        self._conversation.cancel()
