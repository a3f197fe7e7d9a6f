"""The configured MCP servers. The `mcp` package is slow to import, so it waits until one starts."""

import asyncio
import importlib
import json
import logging
import os
import re
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench import storage, system
from workbench.config import McpServer
from workbench.models.host import is_local
from workbench.problem import Problem, explain, nearest
from workbench.visible import one_line
from workbench.workspace.commands import environment

if TYPE_CHECKING:
    from mcp import Client

_MAX_LISTED = 60


def described(settings: McpServer) -> str:
    """All that starting it would run or send."""
    lines = [settings.url or system.quote([settings.command, *settings.args])]
    if settings.cwd:
        lines.append(f"in {settings.cwd}")
    lines += [f"{key}={value}" for key, value in (settings.env | settings.headers).items()]
    return "\n".join(lines)


class Server:
    """One connection, held by a task of its own, since it must close where it was opened."""

    def __init__(self, name: str, settings: McpServer, root: Path) -> None:
        self.name, self._settings, self._root = name, settings, root
        self._log = (
            storage.project_folder(root) / f"mcp-{re.sub(r'[^A-Za-z0-9]', '_', name)[:40]}.log"
        )
        self._client: Client | None = None
        self._holder: asyncio.Task[None] | None = None
        self._settled, self._closing = asyncio.Event(), asyncio.Event()
        self._failure = ""
        self.tools: dict[str, dict[str, Any]] = {}  # each one's schema
        self.listing = ""

    def start(self) -> None:
        if not self._holder or self._holder.done():
            self._settled, self._closing = asyncio.Event(), asyncio.Event()
            self._holder = asyncio.create_task(self._hold())

    async def connected(self) -> "Client":
        self.start()
        try:
            await asyncio.wait_for(self._settled.wait(), self._settings.timeout)
        except TimeoutError:
            await self.stop()
            self._failure = f"no answer in {self._settings.timeout} s"
        if not self._client:
            log = f" and {self._log}" if self._settings.command else ""
            raise Problem(
                f"The MCP server {self.name} did not start ({self._failure}). "
                f"Check its settings{log}."
            )
        return self._client

    async def call(self, tool: str, arguments: str, uri: str) -> tuple[str, bool]:
        """The text of the answer, and whether it is a success."""
        client = await self.connected()
        try:
            async with asyncio.timeout(self._settings.timeout):
                if uri:
                    return _text((await client.read_resource(uri)).contents), True
                result = await client.call_tool(tool, json.loads(arguments))
        except TimeoutError:
            raise Problem(
                f"The MCP server {self.name} did not answer in {self._settings.timeout} s."
            ) from None
        except Exception as error:  # another party's code, with no common base for its errors
            if "closed" in repr(error).lower():
                await self.stop()  # the next call starts it again
            raise Problem(f"The MCP server {self.name} failed: {_cause(error)}.") from None
        text = _text(result.content) or json.dumps(result.structured_content, ensure_ascii=False)
        if result.is_error:
            text += f"\nIts arguments: {json.dumps(self.tools.get(tool))[:1500]}"
        return text, not result.is_error

    async def stop(self) -> None:
        if self._holder:
            self._closing.set()
            if not self._client:
                self._holder.cancel()
            await asyncio.wait([self._holder], timeout=10)

    async def _hold(self) -> None:
        try:
            await asyncio.to_thread(importlib.import_module, "mcp")
            for name in ("mcp", "client"):  # or their tracebacks would land on the screen
                logging.getLogger(name).addHandler(logging.NullHandler())
            async with AsyncExitStack() as stack:
                client = await self._open(stack)
                await self._describe(client)
                self._client = client
                self._settled.set()
                await self._closing.wait()
        except Exception as error:
            self._failure = _cause(error)
        finally:
            self._client = None
            self._settled.set()

    async def _open(self, stack: AsyncExitStack) -> "Client":
        import httpx2
        from mcp import Client, StdioServerParameters, stdio_client
        from mcp.client.streamable_http import streamable_http_client

        settings = self._settings
        if settings.url:
            headers = {key: os.path.expandvars(value) for key, value in settings.headers.items()}
            http = httpx2.AsyncClient(
                headers=headers, timeout=None, trust_env=not is_local(settings.url)
            )
            transport = streamable_http_client(
                settings.url, http_client=await stack.enter_async_context(http)
            )
        elif settings.command:
            env = {key: os.path.expandvars(value) for key, value in settings.env.items()}
            launch = StdioServerParameters(
                command=settings.command,
                args=settings.args,
                env={"PATH": environment(self._root)["PATH"]} | env,
                cwd=self._root / settings.cwd,
            )
            transport = stdio_client(
                launch, stack.enter_context(self._log.open("w", encoding="utf-8"))
            )
        else:
            raise Problem("it has neither a command nor a url")
        return await stack.enter_async_context(Client(transport))

    async def _describe(self, client: "Client") -> None:
        lines, cursor = list[str](), None
        while client.server_capabilities.tools and len(lines) < _MAX_LISTED:
            page = await client.list_tools(cursor=cursor)
            for tool in page.tools:
                schema = self.tools[tool.name] = tool.input_schema
                needed = schema.get("required", [])
                names = ", ".join(
                    n if n in needed else f"{n}?" for n in schema.get("properties", {})
                )
                lines.append(f"{tool.name}({names}): {one_line(tool.description or '', 90)}")
            if not (cursor := page.next_cursor) or not page.tools:
                break
        if client.server_capabilities.resources:
            lines += [f"resource {r.uri}" for r in (await client.list_resources()).resources[:10]]
        self.listing = "\n".join([f"MCP server {self.name}:", *lines[:_MAX_LISTED]])


def find(servers: dict[str, Server], name: str, tool: str) -> Server:
    """`tool` is empty where a resource is wanted."""
    if name not in servers:
        raise Problem(f"There is no MCP server {name}. {nearest(name, servers)}")
    server = servers[name]
    if tool and tool not in server.tools:
        raise Problem(f"{name} has no tool {tool}. {nearest(tool, server.tools)}")
    return server


def _text(contents: list[Any]) -> str:
    parts = [getattr(content, "resource", content) for content in contents]
    return "\n".join(
        getattr(p, "text", None) or f"({getattr(p, 'mime_type', 'empty')} content, not shown)"
        for p in parts
    )


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return (
        one_line(explain(error) if isinstance(error, Exception) else "", 300)
        or type(error).__name__
    )
