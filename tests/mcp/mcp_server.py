"""A small MCP server on the official package. With a port, it serves streamable HTTP."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer

server = MCPServer("tides")


@server.tool()
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@server.tool()
async def stall() -> None:
    await asyncio.sleep(100)


@server.tool()
def die() -> None:
    os._exit(1)


@server.resource("tides://today")
def today() -> str:
    return "High at noon."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
    else:
        server.run()
