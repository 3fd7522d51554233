"""`moorage acp`: the Agent Client Protocol, as a client of each conversation's process."""

import asyncio
import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import acp
import msgspec
from acp import schema

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.client import connection, spawn
from moorage_runtime.control import protocol as p
from moorage_runtime.profile import Profile
from moorage_runtime.sessions import catalog
from moorage_runtime.sessions.questions import resolve_choice
from moorage_runtime.settings import McpServer, Options
from moorage_runtime.surfaces import commands
from moorage_runtime.surfaces.editor import updates
from moorage_runtime.surfaces.export import fenced
from moorage_versions.base.messages import Failure, notice

T = TypeVar("T")


def serve(profile: Profile) -> None:
    asyncio.run(acp.run_agent(cast(acp.Agent, _Agent(profile))))


class _Agent:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._threads: dict[str, _EditorSession] = {}

    def on_connect(self, editor: acp.Client) -> None:
        self._editor = editor

    async def initialize(self, **_: Any) -> schema.InitializeResponse:
        return schema.InitializeResponse(
            protocol_version=acp.PROTOCOL_VERSION,
            agent_info=schema.Implementation(name="moorage", version=__version__),
            agent_capabilities=schema.AgentCapabilities(
                load_session=True,
                mcp_capabilities=schema.McpCapabilities(http=True),
                prompt_capabilities=schema.PromptCapabilities(embedded_context=True),
                session_capabilities=schema.SessionCapabilities(
                    list=schema.SessionListCapabilities(), close=schema.SessionCloseCapabilities()
                ),
            ),
        )

    async def new_session(self, cwd: str, **more: Any) -> schema.NewSessionResponse:
        request = p.Create(
            directory=cwd, foreground=True, options=_options(more.get("mcp_servers"))
        )
        session = await self._open(lambda got: spawn.start(self._profile, request, got))
        return schema.NewSessionResponse(session_id=session)

    async def load_session(
        self, cwd: str, session_id: str, **more: Any
    ) -> schema.LoadSessionResponse:
        def connect(receive: connection.Receiver) -> connection.Client:
            row = catalog.find_here(self._profile, session_id, catalog.real_directory(cwd))
            options = _options(more.get("mcp_servers"))
            request = p.Create(session=row.id, foreground=True, options=options)
            return spawn.connect_or_start(self._profile, request, receive)

        await self.close_session(session_id)
        await self._open(connect, session_id)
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
            await thread.close()
        return schema.CloseSessionResponse()

    async def prompt(self, session_id: str, prompt: list[Any], **_: Any) -> schema.PromptResponse:
        if session_id not in self._threads:
            raise acp.RequestError(-32602, f"session {session_id} is not loaded")
        return schema.PromptResponse(stop_reason=await self._threads[session_id].prompt(prompt))

    async def cancel(self, session_id: str, **_: Any) -> None:
        if thread := self._threads.get(session_id):
            await thread.cancel()

    async def _open(
        self,
        attach: Callable[[connection.Receiver], connection.Client],
        name: str | None = None,
    ) -> str:
        thread = _EditorSession(self._editor, self._profile)
        await thread.open(attach, name)
        self._threads[thread.name] = thread
        return thread.name


class _EditorSession:
    """One conversation as the editor sees it."""

    def __init__(self, editor: acp.Client, profile: Profile) -> None:
        self._editor, self._profile = editor, profile
        self._events: asyncio.Queue[r.Record | None] = asyncio.Queue()
        self._pause: asyncio.Future[r.End] | None = None  # Set while the editor awaits a prompt.
        self._question: r.Question | None = None
        self._translator = updates.Translator()
        self._beginning = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()

    async def open(
        self, attach: Callable[[connection.Receiver], connection.Client], name: str | None
    ) -> None:
        loop = asyncio.get_running_loop()

        def receive(method: str, params: msgspec.Raw) -> None:
            if (event := connection.parse_event(method, params)) or method == p.CLOSED:
                with contextlib.suppress(RuntimeError):  # The editor has left.
                    loop.call_soon_threadsafe(self._events.put_nowait, event)

        self.live = await _blocking(lambda: attach(receive))
        self.name = name or self.live.status.session
        for text in self.live.status.notices:
            notice(text)
        while not self._events.empty():  # The editor must have the replay before the response.
            await self._follow(self._events.get_nowait())
        self._tasks.add(asyncio.create_task(self._follow_all()))
        self._tasks.add(asyncio.create_task(self._offer_commands()))

    async def close(self) -> None:
        """The prompt in flight, if there is one, is answered as cancelled."""
        self._finish_prompt(r.End("interrupted"))
        async with self._beginning:
            await _blocking(self.live.close)

    async def cancel(self) -> None:
        async with self._beginning:  # Or it could overtake the prompt that it is for.
            await _blocking(lambda: self.live.call(p.Cancel()))

    async def _offer_commands(self) -> None:
        await asyncio.sleep(0.1)  # The editor must first have the response that names the session.
        offered = [
            schema.AvailableCommand(name=name[1:], description=command.help)
            for name, command in commands.COMMANDS.items()
        ]
        await self._send(schema.AvailableCommandsUpdate(available_commands=offered))

    async def prompt(self, blocks: list[Any]) -> updates.StopReason:
        if self._pause:
            raise acp.RequestError(-32600, "the last prompt is not finished")
        text, left_out = updates.prompt_text(blocks)
        pause = self._pause = asyncio.get_running_loop().create_future()
        self._translator.own_prompt = text
        try:
            async with self._beginning:
                for mark in left_out:
                    await self._send(updates.said(mark))
                outcome = await _blocking(lambda: self._act_on(text))
            if outcome and not outcome.begun:
                shown = "".join(file.diff for file in outcome.files) + outcome.whole_text
                await self._send(updates.said(fenced(shown or outcome.draft or "Done.")))
                return "end_turn"
            end = await pause
        finally:
            self._pause = self._translator.own_prompt = None
        if end.outcome == "failed":
            raise acp.RequestError(-32603, end.detail)
        return updates.stop_reason(end)

    def _act_on(self, text: str) -> commands.Outcome | None:
        live = self.live
        if command := commands.in_script(text, is_typed=True):
            return commands.run(commands.Link(self._profile, live.status, live.call), *command)
        if question := self._question:
            live.call(p.Answer(question=question.seq, text=resolve_choice(question, text)))
        else:
            live.send(text, is_busy=live.status.busy)
        return None

    async def _send(self, update: Any) -> None:
        await self._editor.session_update(session_id=self.name, update=update)

    async def _follow_all(self) -> None:
        while await self._follow(await self._events.get()):
            pass

    async def _follow(self, event: r.Record | None) -> bool:
        if event is None:
            self._finish_prompt(r.End("failed", "the conversation's process has ended"))
            return False
        for update in self._translator.updates(event):
            await self._send(update)
        match event:
            case r.Question(kind="permission"):
                self._tasks.add(task := asyncio.create_task(self._ask_permission(event)))
                task.add_done_callback(self._tasks.discard)
            case r.Question():
                # The editor's turn ends with the question, and its next prompt is the answer.
                self._question = event
                self._finish_prompt(r.End("done"))
            case r.Answer():
                self._question = None
            case r.End():
                self._question = None
                self._finish_prompt(event)
        return True

    def _finish_prompt(self, end: r.End) -> None:
        if self._pause and not self._pause.done():
            self._pause.set_result(end)

    async def _ask_permission(self, question: r.Question) -> None:
        call = schema.ToolCallUpdate(
            tool_call_id=question.call,
            title=question.text,
            content=updates.as_content("", question.diff),
        )
        request: p.Request = p.Cancel()
        with contextlib.suppress(acp.RequestError):
            said = await self._editor.request_permission(
                session_id=self.name, tool_call=call, options=updates.options_for(question)
            )
            if isinstance(said.outcome, schema.AllowedOutcome):
                request = p.Answer(question=question.seq, text=said.outcome.option_id)
        with contextlib.suppress(acp.RequestError):  # Another client may have answered.
            await _blocking(lambda: self.live.call(request))


async def _blocking(work: Callable[[], T]) -> T:
    try:
        return await asyncio.to_thread(work)
    except Failure as failure:
        raise acp.RequestError(-32603, str(failure)) from None


def _options(servers: list[Any] | None) -> Options:
    named = {}
    for server in servers or []:
        if isinstance(server, schema.McpServerStdio):
            variables = {x.name: x.value for x in server.env}
            named[server.name] = McpServer([server.command, *server.args], variables)
        elif isinstance(server, schema.HttpMcpServer):
            headers = {x.name: x.value for x in server.headers}
            named[server.name] = McpServer(url=server.url, headers=headers)
        else:
            notice(f"warning: the MCP server {server.name} is left out: use stdio or HTTP")
    return Options(mcp=named)
