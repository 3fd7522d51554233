"""`moorage acp`: the Agent Client Protocol, as a client of each conversation's process."""

import asyncio
import contextlib
from collections.abc import Callable, Iterator
from typing import Any, Literal, TypeVar, cast

import acp
import msgspec
from acp import schema

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.agent.turn import ALWAYS, NO, YES
from moorage_runtime.client import connection as client
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.surfaces import labels as wording
from moorage_versions.base.messages import Failure, notice

T = TypeVar("T")
StopReason = Literal["end_turn", "max_tokens", "max_turn_requests", "cancelled"]

_STOP_REASONS: dict[str, StopReason] = {
    "cut": "max_tokens",
    "limit": "max_turn_requests",
    "interrupted": "cancelled",
    "waiting": "cancelled",
}
_KINDS: dict[str, Literal["read", "edit", "search", "execute"]] = {
    "read": "read",
    "write": "edit",
    "edit": "edit",
    "search": "search",
    "shell": "execute",
}
_OPTIONS = [
    schema.PermissionOption(option_id=YES, name="Allow", kind="allow_once"),
    schema.PermissionOption(option_id=ALWAYS, name="Always allow", kind="allow_always"),
    schema.PermissionOption(option_id=NO, name="Refuse", kind="reject_once"),
]


def serve(profile: Profile) -> None:
    asyncio.run(acp.run_agent(cast(acp.Agent, _Agent(profile))))


class _Agent:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._threads: dict[str, _Thread] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="moorage", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
                ),
            ),
        )

    async def new_session(self, cwd: str, **more: Any) -> schema.NewSessionResponse:
        request = p.Create(directory=cwd, foreground=True)
        session = await self._open(lambda got: client.start(self._profile, request, got), more)
        return schema.NewSessionResponse(session_id=session)

    async def load_session(
        self, cwd: str, session_id: str, **more: Any
    ) -> schema.LoadSessionResponse:
        def reach(receive: client.Receiver) -> client.Client:
            row = catalog.find_here(self._profile, session_id, catalog.real_directory(cwd))
            return client.reach(self._profile, p.Create(session=row.id, foreground=True), receive)

        await self.close_session(session_id)
        await self._open(reach, more, session_id)
        return schema.LoadSessionResponse()

    async def list_sessions(self, cwd: str | None = None, **_: Any) -> schema.ListSessionsResponse:
        rows = await _blocking(
            lambda: catalog.rows(self._profile, directory=cwd and catalog.real_directory(cwd))
        )
        return schema.ListSessionsResponse(
            sessions=[
                schema.SessionInfo(
                    session_id=row.id, cwd=row.directory, title=row.title, updated_at=row.updated
                )
                for row in rows
                if row.directory
            ]
        )

    async def close_session(self, session_id: str, **_: Any) -> schema.CloseSessionResponse:
        if thread := self._threads.pop(session_id, None):
            await _blocking(thread.live.close)
        return schema.CloseSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        if session_id not in self._threads:
            raise acp.RequestError(-32602, f"session {session_id} is not loaded")
        text = "\n\n".join(filter(None, map(_prompt_text, prompt)))
        return schema.PromptResponse(stop_reason=await self._threads[session_id].prompt(text))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.get(session_id):
            await _blocking(lambda: thread.live.call(p.Cancel()))

    async def _open(
        self,
        attach: Callable[[client.Receiver], client.Client],
        more: dict[str, Any],
        name: str | None = None,
    ) -> str:
        if more.get("mcp_servers"):
            notice("warning: Moorage uses its own tools, and no MCP servers")
        thread = _Thread(self._editor)
        await thread.open(attach, name)
        self._threads[thread.name] = thread
        return thread.name


class _Thread:
    """One conversation as the editor sees it."""

    def __init__(self, editor: acp.Client) -> None:
        self._editor = editor
        self._events: asyncio.Queue[r.Record | None] = asyncio.Queue()
        self._pause: asyncio.Future[r.End] | None = None  # Set while the editor awaits a prompt.
        self._question: r.Question | None = None
        self._streamed = False
        self._tasks: set[asyncio.Task[None]] = set()

    async def open(
        self, attach: Callable[[client.Receiver], client.Client], name: str | None
    ) -> None:
        loop = asyncio.get_running_loop()

        def receive(method: str, params: msgspec.Raw) -> None:
            if (event := client.event_of(method, params)) or method == p.CLOSED:
                with contextlib.suppress(RuntimeError):  # The editor has left.
                    loop.call_soon_threadsafe(self._events.put_nowait, event)

        self.live = await _blocking(lambda: attach(receive))
        self.name = name or self.live.status.session
        for text in self.live.status.notices:
            notice(text)
        while not self._events.empty():  # The editor must have the replay before the response.
            await self._follow(self._events.get_nowait())
        self._tasks.add(asyncio.create_task(self._follow_all()))

    async def prompt(self, text: str) -> StopReason:
        request: p.Request = p.Prompt(text=text)
        if self._question:
            request = p.Answer(
                question=self._question.seq, text=wording.answer(self._question, text)
            )
        request = {"/retry": p.Retry(), "/compact": p.Compact()}.get(text.strip(), request)
        if self._pause:
            raise acp.RequestError(-32600, "the last prompt is not finished")
        pause = self._pause = asyncio.get_running_loop().create_future()
        try:
            await _blocking(lambda: self.live.call(request))
            end = await pause
        finally:
            self._pause = None
        if end.outcome == "failed":
            raise acp.RequestError(-32603, end.detail)
        return _STOP_REASONS.get(end.outcome, "end_turn")

    async def _follow_all(self) -> None:
        while await self._follow(await self._events.get()):
            pass

    async def _follow(self, event: r.Record | None) -> bool:
        if event is None:
            self._return(r.End("failed", "the conversation's process has ended"))
            return False
        for update in self._updates(event):
            await self._editor.session_update(session_id=self.name, update=update)
        match event:
            case r.Question(kind="permission"):
                self._tasks.add(task := asyncio.create_task(self._ask_permission(event)))
                task.add_done_callback(self._tasks.discard)
            case r.Question():
                # The editor's turn ends with the question, and its next prompt is the answer.
                self._question = event
                self._return(r.End("done"))
            case r.Answer():
                self._question = None
            case r.End():
                self._question = None
                self._return(event)
        return True

    def _return(self, end: r.End) -> None:
        if self._pause and not self._pause.done():
            self._pause.set_result(end)

    async def _ask_permission(self, question: r.Question) -> None:
        call = schema.ToolCallUpdate(
            tool_call_id=question.call, title=question.text, content=_content("", question.diff)
        )
        request: p.Request = p.Cancel()
        with contextlib.suppress(acp.RequestError):
            said = await self._editor.request_permission(
                session_id=self.name, tool_call=call, options=_OPTIONS
            )
            if isinstance(said.outcome, schema.AllowedOutcome):
                request = p.Answer(question=question.seq, text=said.outcome.option_id)
        with contextlib.suppress(acp.RequestError):  # Another client may have answered.
            await _blocking(lambda: self.live.call(request))

    def _updates(self, event: r.Record) -> Iterator[Any]:
        match event:
            case r.Delta():
                self._streamed |= not event.thinking
                kind = schema.AgentThoughtChunk if event.thinking else schema.AgentMessageChunk
                yield kind(content=_text(event.text))
            case r.Message(role="assistant"):
                if event.text and not self._streamed:
                    yield schema.AgentMessageChunk(content=_text(event.text))
                self._streamed = False
                for call in event.calls:
                    yield schema.ToolCallStart(
                        tool_call_id=call.id,
                        title=wording.call_line(call),
                        kind=_KINDS.get(call.name, "other"),
                        status="pending",
                    )
            case r.Message():
                if event.text and not self._pause:  # The editor shows its own prompts.
                    yield schema.UserMessageChunk(content=_text(event.text))
                for result in event.results:
                    yield schema.ToolCallProgress(
                        tool_call_id=result.id,
                        status="failed" if result.error else "completed",
                        content=_content(result.text, result.diff),
                    )
            case r.Running():
                yield schema.ToolCallProgress(tool_call_id=event.call, status="in_progress")
            case r.Question(kind="question"):
                yield schema.AgentMessageChunk(content=_text(f"\n\n{wording.asking(event)}"))
            case r.Retry() | r.Notice():
                text = event.text if isinstance(event, r.Notice) else wording.retrying(event)
                yield schema.AgentMessageChunk(content=_text(f"\n\n[{text}]\n\n"))
            case r.End():
                self._streamed = False


async def _blocking(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except Failure as failure:
        raise acp.RequestError(-32603, str(failure)) from None


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(text=text)


def _content(text: str, diff: str) -> list[Any]:
    """Editors render Markdown, so a fence that the output cannot close keeps it text."""
    shown, fence = diff or text, "```"
    while fence in shown:
        fence *= 2
    block = f"{fence}{'diff' if diff else ''}\n{shown.rstrip()}\n{fence}"
    return [schema.ContentToolCallContent(content=_text(block))] if shown else []


def _prompt_text(block: object) -> str:
    match block:
        case schema.TextContentBlock():
            return r.storable(block.text)
        case schema.ResourceContentBlock():
            return block.uri
        case schema.EmbeddedResourceContentBlock(resource=schema.TextResourceContents() as file):
            return r.storable(f"{file.uri}:\n{file.text}")
    return ""
