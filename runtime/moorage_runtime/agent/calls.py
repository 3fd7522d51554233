"""Take one tool call from its arguments, through its permission, to its result."""

import dataclasses
from collections.abc import Callable
from typing import TypeVar

from moorage_runtime import records as r
from moorage_runtime import tools
from moorage_runtime.agent.approvals import Approvals
from moorage_runtime.agent.recorder import Recorder
from moorage_runtime.base.interrupts import Cancelled, Interrupts
from moorage_runtime.tools import mcp
from moorage_runtime.tools.action import Action, ToolError, Workspace
from moorage_runtime.tools.shell import Shell

_A_DAY = 86400

T = TypeVar("T")


@dataclasses.dataclass
class Calls:
    recorder: Recorder
    ask: Callable[[r.Question], str]
    approvals: Approvals
    workspace: Workspace
    servers: mcp.Servers
    interrupts: Interrupts

    def answer(self, call: r.ToolUse) -> None:
        self.recorder.emit(r.Running(call.id))
        try:
            message = self._result(call)
        except ToolError as error:
            message = _failed(call, str(error))
        except Cancelled as stop:
            if stop.output is not None:  # The user has seen that much, so it is kept.
                self.recorder.emit(_failed(call, _output_until(stop)))
            raise
        self.recorder.emit(message)

    def run_for_the_user(self, command: str) -> None:
        """The user typed it, so it needs no permission."""
        title, text = r.USER_RAN + command, ""
        try:
            text = _attempt(lambda: Shell(command, _A_DAY).plan(self._for("")).run(self.interrupts))
        except ToolError as error:
            text = str(error)
        except Cancelled as stop:
            text = _output_until(stop)
            raise
        finally:
            self.recorder.emit(r.Note(title, r.storable(text)))

    def _result(self, call: r.ToolUse) -> r.Message:
        if call.name.startswith(mcp.PREFIX):
            action = self.servers.plan(call)
        elif isinstance(tool := tools.parse(call), tools.AskUser):
            self.approvals.require(call, Action(tool.question, str, harmless=True), self.ask)
            question = r.Question("question", tool.question, call.id, choices=tool.choices)
            return r.Message("user", [r.ToolResult(call.id, self.ask(question))])
        else:
            action = self._plan(tool.plan, call)
        self.approvals.require(call, action, self.ask)
        self.recorder.show(r.Started(call.id))
        text = _attempt(lambda: action.run(self.interrupts))
        result = r.ToolResult(call.id, r.storable(text), diff=r.storable(action.diff))
        seen = {path: digest for path, digest in action.seen.items() if path == r.storable(path)}
        return r.Message("user", [result], seen=seen)

    def _plan(self, plan: Callable[[Workspace], Action], call: r.ToolUse) -> Action:
        with self.interrupts:
            return _attempt(lambda: plan(self._for(call.id)))

    def _for(self, call: str) -> Workspace:
        def show_output(text: str, seconds: int) -> None:
            self.recorder.show(r.Output(call, text, seconds))

        return dataclasses.replace(self.workspace, show_output=show_output)


def _output_until(stop: Cancelled) -> str:
    cause = "the user stopped it" if stop.by_user else "the conversation was closed"
    return f"{stop.output or ''}\n[Interrupted: {cause} here.]".lstrip("\n")


def _failed(call: r.ToolUse, text: str) -> r.Message:
    return r.Message("user", [r.ToolResult(call.id, r.storable(text), error=True)])


def _attempt(step: Callable[[], T]) -> T:
    """A tool's trouble with the system is the model's to mend; ours with the disk is not."""
    try:
        return step()
    except (OSError, ValueError) as error:
        raise ToolError(str(error)) from None
