"""An MCP server made with the official SDK, of any age: on stdio, or over HTTP on a descriptor."""

import json
import os
import socket
import sys
import time

COMMAND = [sys.executable, "-I", __file__]


def main():
    try:
        from mcp.server.mcpserver import MCPServer
    except ImportError:
        from mcp.server.fastmcp import FastMCP as MCPServer

    server, calls = MCPServer("test"), []

    @server.tool()
    def add(a: int, b: int) -> int:
        """Add two numbers."""
        return a + b

    @server.tool()
    def wait(seconds: float) -> str:
        """Take a while."""
        time.sleep(seconds)
        return "waited"

    @server.tool()
    def crash() -> str:
        """End this server."""
        os._exit(1)

    def count(fail: bool = False) -> int:
        calls.append(None)
        return len(calls) // (not fail)

    if os.path.exists("more-tools"):
        server.tool(name="extra", description="A later tool.")(lambda: "extra")
        server.tool(description="Count the calls.")(count)
        server.tool(name="env", description="Variables.")(lambda: json.dumps(dict(os.environ)))
    if sys.argv[1:]:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()


if __name__ == "__main__":
    main()
