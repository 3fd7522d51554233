"""One MCP server, through the official SDK, on a thread of its own.

The SDK takes a second to load, so that thread loads it.
"""

import asyncio
import contextlib
import json
import logging
import os
import re
import tempfile
import threading
import time
import warnings
from concurrent.futures import Future
from typing import IO, Any, NamedTuple

from moorage_runtime import __version__
from moorage_runtime import records as r
from moorage_runtime.base import secrets
from moorage_runtime.settings import McpServer

_MAX_TOOLS = 5000
# A server is someone else's program, so beyond the SDK's few it gets only these variables.
_PASSED_ON = re.compile(
    r"LANG|LANGUAGE|LC_\w+|TZ|TMPDIR|TEMP|TMP|XDG_\w+|MOORAGE_\w+|\w+_PROXY"
    r"|SSL_CERT_(FILE|DIR)|\w+_(CA_BUNDLE|CA_CERTS|CAINFO|CAFILE|CERT)"
    r"|NODE_USE_SYSTEM_CA|UV_NATIVE_TLS|UV_SYSTEM_CERTS",
    re.IGNORECASE,
)
_loading = threading.Lock()  # Two threads that import one package can deadlock.


class Result(NamedTuple):
    text: str
    has_failed: bool
    was_not_taken: bool = False  # The server no longer knows our session.


class Connection:
    def __init__(self, settings: McpServer, command: list[str], directory: str) -> None:
        self.tools: list[r.ToolSchema] | None = None
        self.problem = ""  # Once it has ended.
        self.began = float("inf")  # Its time to start does not include our own loading.
        self._last_status = 200  # Of a request over HTTP, within a session.
        self._settings, self._command, self._directory = settings, command, directory
        self._loop = asyncio.new_event_loop()
        self._task = self._loop.create_task(self._serve())
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    @property
    def state(self) -> str:
        return self.problem or ("starting" if self.tools is None else f"{len(self.tools)} tools")

    def call(self, tool: str, arguments: dict[str, Any]) -> Future[Result]:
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
        with tempfile.TemporaryFile("a+", encoding="utf-8", errors="replace") as errors:
            try:
                with _loading:
                    import mcp

                # The SDK would first try the newest protocol, which older servers do not survive.
                # One that speaks only the newest refuses the older handshake in good order.
                try:
                    await self._stay_connected("legacy", errors)
                except Exception as error:
                    cause = _innermost(error)
                    is_refusal = type(cause) is mcp.MCPError
                    if not is_refusal or hasattr(self, "_client"):
                        raise
                    await self._stay_connected("auto", errors)
            except Exception as error:
                errors.seek(max(errors.seek(0, 2) - 2000, 0))
                said = errors.read().strip().rpartition("\n")[2]
                self.problem = r.storable(
                    f"failed: {_cause(error)}" + f" ({said[:300]})" * bool(said)
                )

    async def _stay_connected(self, mode: str, errors: IO[str]) -> None:
        import mcp

        async with contextlib.AsyncExitStack() as stack:
            transport = await self._transport(stack, errors)
            self.began = time.monotonic()
            us = mcp.types.Implementation(name="moorage", version=__version__)
            client = mcp.Client(transport, client_info=us, mode=mode)
            self._client = await stack.enter_async_context(client)
            # The call has run by then, so the model must get its result, fitting or not.
            client.session.validate_tool_result = _take_as_it_is  # type: ignore[method-assign]
            self.tools = await self._list_tools()
            await asyncio.Event().wait()

    async def _transport(self, stack: contextlib.AsyncExitStack, errors: IO[str]) -> Any:
        import httpx2
        from mcp.client.stdio import StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        async def note_status(response: httpx2.Response) -> None:
            if response.request.method == "POST" and "mcp-session-id" in response.request.headers:
                self._last_status = response.status_code

        settings = self._settings
        if bool(self._command) == bool(settings.url):
            raise ValueError("it needs either a command or a url")
        if settings.url:
            url = _filled_in(settings.url)
            http = httpx2.AsyncClient(
                headers={name: _filled_in(value) for name, value in settings.headers.items()},
                timeout=httpx2.Timeout(None, connect=15),
                trust_env=httpx2.URL(url).host not in ("localhost", "127.0.0.1", "::1"),
                event_hooks={"response": [note_status]},
            )
            return streamable_http_client(url, http_client=await stack.enter_async_context(http))
        variables = {
            name: value
            for name, value in os.environ.items()
            if _PASSED_ON.fullmatch(name) and not secrets.is_secret_variable(name)
        }
        variables |= {name: _filled_in(value) for name, value in settings.env.items()}
        program, *arguments = self._command
        server = StdioServerParameters(
            command=program, args=arguments, env=variables, cwd=self._directory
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

    async def _call(self, tool: str, arguments: dict[str, Any]) -> Result:
        import mcp

        try:
            result = await self._client.call_tool(tool, arguments)
        except Exception as error:
            is_forgotten = await self._is_forgotten()
            if is_forgotten or isinstance(error, mcp.ConnectionClosedError):
                self.problem = f"failed: {_cause(error)}"  # The next call connects again.
                self._loop.call_later(0.05, self._task.cancel)
            said, data = str(error) or type(error).__name__, getattr(error, "data", None)
            more = f"\n{json.dumps(data, ensure_ascii=False)}" if data else ""
            return Result(f"The call failed: {said}{more}", True, is_forgotten)
        return Result(_text_of(result), result.is_error)

    async def _is_forgotten(self) -> bool:
        """The specification asks for a 404. Many servers give a 400, which a ping tells apart."""
        if self._last_status == 400:
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                await self._client.send_ping()
        return self._last_status in (400, 404)


def _text_of(result: Any) -> str:
    parts = []
    for part in result.content:
        inner = getattr(part, "resource", part)
        if (text := getattr(inner, "text", None)) is None:
            facts = (getattr(inner, x, None) for x in ("name", "uri", "mime_type", "description"))
            shown = ", ".join(str(fact) for fact in facts if fact)
            text = f"[{part.type}: {shown}. Its content is not shown.]"
        parts.append(text)
    structured = result.structured_content
    if structured is not None and not _says_the_same(parts, structured):
        parts.append(json.dumps(structured, ensure_ascii=False))
    return "\n".join(parts)


def _says_the_same(parts: list[str], structured: object) -> bool:
    """Most servers give their data in both forms, and many wrap a plain value in one field."""
    parsed = []
    for part in parts:
        try:
            parsed.append(json.loads(part))
        except (ValueError, RecursionError):
            parsed.append(part)
    forms = [*parsed, *parts, parsed, parts]
    inner = [*structured.values()] if isinstance(structured, dict) and len(structured) == 1 else []
    return bool(parts) and any(value in forms for value in [structured, *inner])


def _filled_in(text: str) -> str:
    try:
        return secrets.expanded(text, os.environ)
    except KeyError as name:
        raise ValueError(f"its settings name the variable {name}, which is not set") from None


async def _take_as_it_is(*_: object, **__: object) -> None:
    pass


def _innermost(error: BaseException) -> BaseException:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error


def _cause(error: BaseException) -> str:
    error = _innermost(error)
    return " ".join(str(error).split())[:300] or type(error).__name__
