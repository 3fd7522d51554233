"""The tools of MCP servers. Nothing here loads the SDK, which `mcp_connection` does when needed."""

import contextlib
import hashlib
import os
import re
import time
from collections.abc import Callable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec.structs import replace

from moorage_runtime import records as r
from moorage_runtime.base import system
from moorage_runtime.base.interrupts import Interrupts
from moorage_runtime.settings import McpServer
from moorage_runtime.tools import mcp_schemas
from moorage_runtime.tools.action import Action, ToolError
from moorage_versions.base.home import Home

if TYPE_CHECKING:
    from moorage_runtime.tools.mcp_connection import Connection, Result

PREFIX = "mcp__"
MAX_RESULT = 400_000  # Characters: most of any context.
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

    def schemas(self, pause: Pause, room: int) -> tuple[list[r.ToolSchema], list[r.Note]]:
        """At most `room` tools, of the servers that answer in time; and notes for the user."""
        offered, notes = dict[str, list[r.ToolSchema]](), list[r.Note]()
        connections = {name: self._connection(name, again=False) for name in self.configured}
        for name, connection in sorted(connections.items()):
            if problem := _await(connection, self.configured[name], pause):
                notes.append(r.Note(f"The MCP server {name} {problem}. /refresh tries it again."))
            offered[name] = _usable(name, self.configured[name], connection.tools or [], notes)
        shares = mcp_schemas.fair_shares({name: len(x) for name, x in offered.items()}, room)
        found = []
        for name, tools in offered.items():
            share = shares[name]
            found += [replace(tool, name=tool_name(name, tool.name)) for tool in tools[:share]]
            why = f"a request holds {mcp_schemas.MAX_TOOLS} tools. Choose with mcp.{name}.tools"
            notes += _note(name, [tool.name for tool in tools[share:]], f"left out, since {why}")
        return found, notes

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
        result, renewed = self._send(server, name, arguments, stop), ""
        if result.was_not_taken:  # So it is safe to send again.
            result = self._send(server, name, arguments, stop)
            renewed = f"[{server} had forgotten its session, and all that it held in it.]"
        text = result.text or ("It failed." if result.has_failed else "[No output.]")
        if (excess := len(text) - MAX_RESULT) > 0:
            text = f"{text[:MAX_RESULT]}\n[{excess} more characters are left out. Ask for less.]"
        if result.has_failed:
            raise ToolError(f"{text}\n{renewed}" if renewed else text)
        return text

    def _send(
        self, server: str, name: str, arguments: dict[str, Any], stop: Interrupts
    ) -> "Result":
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
        if reply.cancelled():
            raise ToolError("The server has ended.")
        return reply.result()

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
        program = system.find_program(program) or program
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


def _usable(
    server: str, settings: McpServer, tools: list[r.ToolSchema], notes: list[r.Note]
) -> list[r.ToolSchema]:
    """Those that the setting chooses, as every vendor takes them."""
    globs = ["*"] if settings.tools is None else settings.tools
    chosen = {x.name: x for x in tools if any(fnmatchcase(x.name, glob) for glob in globs)}
    fitting = {name: mcp_schemas.adapted(tool) for name, tool in sorted(chosen.items())}
    changed = [name for name, tool in fitting.items() if tool and tool != chosen[name]]
    unfit = [name for name, tool in fitting.items() if not tool]
    unmatched = [x for x in globs if tools and not any(fnmatchcase(y, x) for y in chosen)]
    notes += _note(server, changed, "adapted, since some vendors refuse such a schema")
    notes += _note(server, unfit, "left out, since some vendors refuse such a schema")
    notes += _note(server, unmatched, f"named in mcp.{server}.tools, but no tool of it")
    return [tool for tool in fitting.values() if tool]


def _note(server: str, tools: list[str], what: str) -> list[r.Note]:
    named = ", ".join(tools[:10]) + f" and {len(tools) - 10} more" * (len(tools) > 10)
    title = f"warning: of the MCP server {server}, {named} {'are' if tools[1:] else 'is'} {what}"
    return [r.Note(r.storable(title), user_only=True)] if tools else []


def _await(connection: "Connection", settings: McpServer, pause: Pause) -> str:
    """What is wrong, if it does not get ready."""
    while connection.tools is None and not connection.problem:
        if time.monotonic() > connection.began + settings.start_timeout:
            return f"gave no list of tools in {settings.start_timeout:g} s"
        pause(0.02)
    return connection.problem
