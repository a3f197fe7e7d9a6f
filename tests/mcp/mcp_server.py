"""A small MCP server on the official package. With a transport and a port, it serves HTTP."""

import asyncio
import os
import sys

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, ResourceLink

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


@server.tool()
def chart() -> CallToolResult:
    return CallToolResult(
        content=[ResourceLink(type="resource_link", uri="tides://today", name="Today")]
    )


@server.tool()
def nothing() -> CallToolResult:
    return CallToolResult(content=[])


@server.tool()
def grow() -> str:
    server.add_tool(lambda: "Rising.", name="trend")
    return "Grown."


@server.resource("tides://today")
def today() -> str:
    return "High at noon."


if __name__ == "__main__":
    if sys.argv[1:]:
        server.run(sys.argv[1], host="127.0.0.1", port=int(sys.argv[2]))
    else:
        server.run()
