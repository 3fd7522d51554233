"""The turn loop: ask the model, run its calls, repeat. It knows no vendor, terminal or file."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, TypeVar

from moorage_runtime import records as r
from moorage_runtime import tools
from moorage_runtime.agent import compaction
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.models.api import Overflow
from moorage_runtime.sessions.history import History
from moorage_runtime.sessions.projects import Project
from moorage_runtime.tools.action import Action, ToolError
from moorage_runtime.tools.permissions import Permissions

YES, ALWAYS, NO = "yes", "always", "no"
_ANSWERS = {"y": YES, YES: YES, "allow": YES, "a": ALWAYS, ALWAYS: ALWAYS, "n": NO, NO: NO}
_FULL = 0.8

T = TypeVar("T")


class Model(Protocol):
    context_window: int | None

    def reply(
        self, prefix: r.Prefix, messages: Sequence[r.Message], emit: Callable[[r.Record], None]
    ) -> tuple[r.Message, r.Usage]: ...


class Audience(Protocol):
    """Where a turn's records go, and who answers its questions."""

    @property
    def history(self) -> History: ...
    def emit(self, *records: r.Record) -> None: ...
    def ask(self, question: r.Question) -> str: ...


@dataclass
class Turn:
    audience: Audience
    model: Model
    directory: Path
    permissions: Permissions
    interrupts: Interrupts
    max_rounds: int | None
    project: Project | None = None

    def run(self) -> r.End:
        for _ in range(self.max_rounds) if self.max_rounds else itertools.count():
            reply, usage = self._reply()
            self.audience.emit(reply, usage)
            if reply.cut:
                return r.End("cut", reply.cut)
            if not reply.calls:
                if not reply.text.strip():
                    self.audience.emit(r.Notice("the model ended its turn without a word"))
                return r.End("done")
            for call in reply.calls:
                self.audience.emit(r.Message("user", [self._result(call)]))
        return r.End("limit", f"it reached the limit of {self.max_rounds} rounds")

    def compact(self, *, keep_recent: bool = True) -> bool:
        records = compaction.compact(
            self.audience.history,
            lambda prefix, messages: self.model.reply(prefix, messages, lambda _: None),
            keep_recent=keep_recent,
        )
        if records:
            self.audience.emit(*records)
        return bool(records)

    def _reply(self) -> tuple[r.Message, r.Usage]:
        history, window = self.audience.history, self.model.context_window
        assert history.prefix
        if window and history.context_tokens > window * _FULL:
            self.compact()
        compactions = (self.compact(keep_recent=keep) for keep in (True, False))
        while True:
            try:
                return self.model.reply(history.prefix, history.context(), self.audience.emit)
            except Overflow:
                if not any(compactions):
                    raise

    def _result(self, call: r.ToolUse) -> r.ToolResult:
        self.audience.emit(r.Running(call.id))
        try:
            tool = tools.parse(call)
            if isinstance(tool, tools.AskUser):
                question = r.Question("question", tool.question, call.id, choices=tool.choices)
                return r.ToolResult(call.id, self.audience.ask(question))
            with self.interrupts:
                if isinstance(tool, tools.Remember):
                    action = _attempt(lambda: tool.plan(self.project))
                else:
                    action = _attempt(lambda: tool.plan(self.directory))
            self._get_permission(call, action)
            text = _attempt(lambda: action.run(self.interrupts))
        except ToolError as error:
            return r.ToolResult(call.id, r.storable(str(error)), error=True)
        return r.ToolResult(call.id, r.storable(text), diff=r.storable(action.diff))

    def _get_permission(self, call: r.ToolUse, action: Action) -> None:
        decision = self.permissions.decide(call.name, action)
        if decision == "refuse":
            raise ToolError("Refused: the user's permission settings do not allow this call.")
        if decision == "ask":
            text, diff = r.storable(f"{call.name}({action.subject})"), r.storable(action.diff)
            said = self.audience.ask(
                r.Question("permission", text, call.id, diff, [YES, NO, ALWAYS])
            )
            answer = _ANSWERS.get(said.strip().lower())
            if answer == ALWAYS:
                self.permissions.grant(call.name, action)
            elif answer != YES:
                raise ToolError("The user refused this call" + ("." if answer else f": {said}"))


def _attempt(step: Callable[[], T]) -> T:
    """A tool's trouble with the system is the model's to mend; ours with the disk is not."""
    try:
        return step()
    except (OSError, ValueError) as error:
        raise ToolError(str(error)) from None
