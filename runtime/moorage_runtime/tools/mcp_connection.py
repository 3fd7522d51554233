"""One MCP server, through the official SDK, on a thread of its own.

The SDK takes a second to load, so that thread loads it.
"""

import asyncio
import contextlib
import logging
import tempfile
import threading
import time
from concurrent.futures import Future
from typing import IO, Any

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.settings import McpServer

_MAX_TOOLS = 500
_loading = threading.Lock()  # Two threads that import one package can deadlock.


class Connection:
    def __init__(self, settings: McpServer, command: list[str], directory: str) -> None:
        self.tools: list[r.ToolSchema] | None = None
        self.problem = ""  # Once it has ended.
        self.began = float("inf")  # Its time to start does not include our own loading.
        self._settings, self._command, self._directory = settings, command, directory
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._serve())
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def state(self) -> str:
        return self.problem or ("starting" if self.tools is None else f"{len(self.tools)} tools")

    def call(self, tool: str, arguments: dict[str, Any]) -> Future[tuple[str, bool]]:
        """The result's text, and whether it is an error."""
        return asyncio.run_coroutine_threadsafe(self._call(tool, arguments), self._loop)

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # It has ended already.
            self._loop.call_soon_threadsafe(self._task.cancel)

    def wait_until_closed(self) -> None:
        self._thread.join(6)

    def _run(self) -> None:
        with contextlib.suppress(asyncio.CancelledError):
            self._loop.run_until_complete(self._task)
        self._loop.run_until_complete(asyncio.sleep(0.1))  # Calls in flight learn of the end.

    async def _serve(self) -> None:
        logging.getLogger().addHandler(logging.NullHandler())  # It would print tracebacks.
        with tempfile.TemporaryFile("a+", errors="replace") as errors:
            try:
                with _loading:
                    import mcp
                async with contextlib.AsyncExitStack() as stack:
                    transport = await self._transport(stack, errors)
                    self.began = time.monotonic()
                    us = mcp.types.Implementation(name="moorage", version=__version__)
                    self._client = await stack.enter_async_context(
                        mcp.Client(transport, client_info=us)
                    )
                    self.tools = await self._list_tools()
                    await asyncio.Event().wait()
            except Exception as error:
                errors.seek(max(errors.seek(0, 2) - 2000, 0))
                said = errors.read().strip().rpartition("\n")[2]
                self.problem = r.storable(
                    f"failed: {_cause(error)}" + f" ({said[:300]})" * bool(said)
                )

    async def _transport(self, stack: contextlib.AsyncExitStack, errors: IO[str]) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        settings = self._settings
        if bool(self._command) == bool(settings.url):
            raise ValueError("it needs either a command or a url")
        if settings.url:
            is_local = httpx2.URL(settings.url).host in ("localhost", "127.0.0.1", "::1")
            timeout = httpx2.Timeout(None, connect=15)
            http = httpx2.AsyncClient(
                headers=settings.headers, timeout=timeout, trust_env=not is_local
            )
            return streamable_http_client(
                settings.url, http_client=await stack.enter_async_context(http)
            )
        program, *arguments = self._command
        server = StdioServerParameters(
            command=program, args=arguments, env=settings.env, cwd=self._directory
        )
        return stdio_client(server, errors)  # type: ignore[arg-type]

    async def _list_tools(self) -> list[r.ToolSchema]:
        tools, cursor = [], None
        for _ in range(_MAX_TOOLS):
            page = await self._client.list_tools(cursor=cursor)
            for tool in page.tools:
                parameters = {"type": "object", "properties": {}} | tool.input_schema
                tools.append(r.ToolSchema(tool.name, tool.description or "", parameters))
            if len(tools) > _MAX_TOOLS:
                raise ValueError(f"it has more than {_MAX_TOOLS} tools")
            if not (cursor := page.next_cursor):
                break
        return tools

    async def _call(self, tool: str, arguments: dict[str, Any]) -> tuple[str, bool]:
        import json

        from mcp import types

        try:
            result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            if getattr(error, "code", types.CONNECTION_CLOSED) == types.CONNECTION_CLOSED:
                self.problem = f"failed: {_cause(error)}"  # The next call starts it again.
                self._loop.call_later(0.05, self._task.cancel)
            return f"The call failed: {_cause(error)}", True
        parts = [
            getattr(getattr(part, "resource", part), "text", None)
            or getattr(part, "uri", None)
            or f"[A part of type {part.type} is not shown.]"
            for part in result.content
        ]
        structured = json.dumps(result.structured_content) if result.structured_content else ""
        return "\n".join(map(str, parts)) or structured, result.is_error


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return " ".join(str(error).split())[:300] or type(error).__name__
