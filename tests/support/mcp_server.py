"""An MCP server made with the official SDK: on stdio, or over HTTP on a descriptor that listens."""

import os
import socket
import sys
import time

COMMAND = [sys.executable, "-I", __file__]


def main():
    from mcp.server.mcpserver import MCPServer

    server = MCPServer("test")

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

    if os.path.exists("more-tools"):
        server.tool(name="extra", description="A later tool.")(lambda: "extra")
    if sys.argv[1:]:
        import uvicorn

        config = uvicorn.Config(server.streamable_http_app(), log_level="error")
        uvicorn.Server(config).run([socket.socket(fileno=int(sys.argv[1]))])
    else:
        server.run()


if __name__ == "__main__":
    main()
