"""Updates on their way to the editor, in order. Events cannot wait for the pipe, so they queue."""

import asyncio
from contextlib import suppress
from typing import Any

import acp
from acp import schema

Update = (
    schema.UserMessageChunk | schema.AgentMessageChunk | schema.AgentThoughtChunk
    | schema.ToolCallStart | schema.ToolCallProgress | schema.AgentPlanUpdate | schema.UsageUpdate
    | schema.AvailableCommandsUpdate | schema.CurrentModeUpdate | schema.ConfigOptionUpdate
)  # fmt: skip
_SETTLING_SECONDS = 0.05


class Outbox:
    def __init__(self, client: acp.Client, session_id: str) -> None:
        self.client, self.session_id = client, session_id
        self._queue: asyncio.Queue[Update] = asyncio.Queue()
        self._sending: asyncio.Task[None] | None = None

    def put(self, update: Update) -> None:
        self._queue.put_nowait(update)

    def open_after(self, request: asyncio.Task[Any] | None) -> None:
        """An editor drops updates for a session until the answer to `request` has named it."""
        self._sending = asyncio.create_task(self._send(request))

    async def _send(self, request: asyncio.Task[Any] | None) -> None:
        if request:
            await asyncio.wait([request])
            await asyncio.sleep(_SETTLING_SECONDS)
        while True:
            update = await self._queue.get()
            with suppress(ConnectionError):
                await self.client.session_update(session_id=self.session_id, update=update)
            self._queue.task_done()

    async def flush(self) -> None:
        if self._sending:
            sent = asyncio.create_task(self._queue.join())
            try:
                await asyncio.wait([sent, self._sending], return_when=asyncio.FIRST_COMPLETED)
            finally:
                sent.cancel()

    def close(self) -> None:
        if self._sending:
            self._sending.cancel()
