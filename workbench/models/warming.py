"""Loading the model, and having it read the start of the prompt, while the user types."""

import asyncio
from contextlib import aclosing, suppress

from msgspec.structs import replace

from workbench.models.chat import Client, Request, ServerProblem


class Warming:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._task: asyncio.Task[None] | None = None
        self._loading = False
        self._wanted = False
        self._loaded = ("", 0)

    def loaded(self, request: Request) -> bool:
        return self._loaded == (request.model, request.window)

    def note_loaded(self, request: Request) -> None:
        self._loaded = request.model, request.window

    def start(self, request: Request) -> None:
        self.stop()
        self._wanted = True
        self._task = asyncio.create_task(self._warm(request))

    def give_way(self) -> None:
        """A real request is going out. It needs the load too, which hanging up would abandon."""
        self._wanted = False
        if not self._loading:
            self.stop()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    async def _warm(self, request: Request) -> None:
        with suppress(ServerProblem):  # the real request will report it
            self._loading = True
            try:
                await self._client.load(request)
                self.note_loaded(request)
            finally:
                self._loading = False
            if self._wanted:
                one_token = replace(request, options=request.options | {"num_predict": 1})
                async with aclosing(self._client.chat(one_token)) as chunks:
                    async for _ in chunks:
                        pass
