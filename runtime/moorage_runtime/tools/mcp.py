"""The tools of MCP servers. Nothing here loads the SDK, which `mcp_connection` does when needed."""

import contextlib
import hashlib
import os
import re
import shutil
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from moorage_runtime import records as r
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.settings import McpServer
from moorage_runtime.tools.action import Action, ToolError
from moorage_runtime.tools.output import Output
from moorage_versions.base.home import Home

if TYPE_CHECKING:
    from moorage_runtime.tools.mcp_connection import Connection

PREFIX = "mcp__"
_LONGEST_NAME = 64  # that every vendor takes

Pause = Callable[[float], object]


def tool_name(server: str, tool: str) -> str:
    name = _prefix(server) + re.sub(r"[^\w-]", "_", tool, flags=re.ASCII)
    if len(name) <= _LONGEST_NAME and name.endswith(tool):
        return name
    return f"{name[: _LONGEST_NAME - 7]}_{hashlib.sha256(tool.encode()).hexdigest()[:6]}"


def _prefix(server: str) -> str:
    return PREFIX + re.sub(r"[^\w-]", "_", server, flags=re.ASCII)[:32] + "__"


class Servers:
    def __init__(self, configured: Mapping[str, McpServer], home: Home, directory: str) -> None:
        self.configured = dict(configured)
        self.builds: dict[str, str] = {}  # Of those that Moorage installed.
        self._home, self._directory = home, directory
        self._connections: dict[str, Connection] = {}
        self._leases: dict[str, int] = {}

    def start(self) -> None:
        """Those that do not run. It does not wait for them."""
        for name in self.configured:
            self._connection(name)

    def schemas(self, pause: Pause) -> tuple[list[r.ToolSchema], list[str]]:
        """The tools of the servers that answer in time, and what is wrong with the others."""
        found, problems = [], []
        connections = {name: self._connection(name, again=False) for name in self.configured}
        for name, connection in sorted(connections.items()):
            if problem := _await(connection, self.configured[name], pause):
                problems.append(f"The MCP server {name} {problem}. /refresh tries it again.")
            for tool in sorted(connection.tools or [], key=lambda tool: tool.name):
                found.append(msgspec.structs.replace(tool, name=tool_name(name, tool.name)))
        return found, problems

    def states(self) -> dict[str, str]:
        return {
            name: self._connections[name].state if name in self._connections else "not started"
            for name in self.configured
        }

    def plan(self, call: r.ToolUse) -> Action:
        servers = [name for name in self.configured if call.name.startswith(_prefix(name))]
        if not servers:
            raise ToolError(f"The server of {call.name} is not set up in this conversation.")
        try:
            arguments = msgspec.json.decode(call.arguments or "{}", type=dict[str, Any])
        except (ValueError, RecursionError) as error:
            raise ToolError(f"The arguments do not suit {call.name}: {error}") from None
        server = max(servers, key=len)
        subject = msgspec.json.encode(arguments).decode()
        return Action(subject, lambda stop: self._call(server, call.name, arguments, stop))

    def close(self) -> None:
        for connection in self._connections.values():
            connection.close()
        for connection in self._connections.values():
            connection.wait_until_closed()
        for lease in self._leases.values():
            os.close(lease)
        self._connections, self._leases = {}, {}

    def _call(self, server: str, name: str, arguments: dict[str, Any], stop: Interrupts) -> str:
        connection, settings = self._connection(server), self.configured[server]
        if problem := _await(connection, settings, stop.sleep):
            raise ToolError(f"The MCP server {server} {problem}")
        tools = [x.name for x in connection.tools or [] if tool_name(server, x.name) == name]
        if not tools:
            raise ToolError(f"{server} no longer has this tool. The user can type /refresh.")
        reply, deadline = connection.call(tools[0], arguments), time.monotonic() + settings.timeout
        try:
            while not reply.done():
                if time.monotonic() > deadline:
                    raise ToolError(f"{server} gave no answer in {settings.timeout:g} seconds.")
                stop.sleep(0.02)
        finally:
            reply.cancel()
        text, has_failed = ("The server has ended.", True) if reply.cancelled() else reply.result()
        (output := Output()).add(text.encode(errors="replace"))
        if has_failed:
            raise ToolError(output.text() or "It failed.")
        return output.text() or "[No output.]"

    def _connection(self, name: str, *, again: bool = True) -> "Connection":
        """With `again`, one that has ended is started anew."""
        from moorage_runtime.tools.mcp_connection import Connection

        if name not in self._connections or (again and self._connections[name].problem):
            settings = self.configured[name]
            command = self._on_its_build(name, settings.command) if settings.command else []
            self._connections[name] = Connection(settings, command, self._directory)
        return self._connections[name]

    def _on_its_build(self, name: str, command: list[str]) -> list[str]:
        """A server that Moorage installed keeps the build that it had, also if it is restarted."""
        from moorage_launcher import system as launcher
        from moorage_versions.install import stubs
        from moorage_versions.store import listing
        from moorage_versions.store.apps import App

        program = os.path.expanduser(command[0])
        program = shutil.which(program) or program
        owner = stubs.owner(self._home, Path(program))
        if not owner or "".join(command[1:2]).startswith("+"):
            return [program, *command[1:]]
        app, build = App(self._home, owner), self.builds.get(name)
        if build not in app.builds():
            build = listing.applies_here(app, self._directory)[0]
        if not build:
            return [program, *command[1:]]
        self.builds[name] = build
        with contextlib.suppress(OSError):
            self._leases[name] = self._leases.get(name) or launcher.take_lease(
                str(app.versions / build)
            )
        return [program, f"+{build}", *command[1:]]


def _await(connection: "Connection", settings: McpServer, pause: Pause) -> str:
    """What is wrong, if it does not get ready."""
    while connection.tools is None and not connection.problem:
        if time.monotonic() > connection.began + settings.start_timeout:
            return f"gave no list of tools in {settings.start_timeout:g} s"
        pause(0.02)
    return connection.problem
