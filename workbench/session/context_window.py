"""What a front end can see of the model's context, and the ways that a user can arrange it."""

import asyncio
from collections.abc import Callable

from workbench.agent import side_requests
from workbench.context import briefing, compaction, pins
from workbench.context.context import Context
from workbench.events import Event
from workbench.models import templates
from workbench.models.chat import Json, Request
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.session.worker import Worker
from workbench.visible import encodable


class ContextWindow:
    def __init__(self, conversation: Conversation, worker: Worker) -> None:
        self._context, self._emit = conversation.context, conversation.timeline.emit
        self._worker = worker

    @property
    def room(self) -> int:
        """The tokens that a request may take before old output is dropped."""
        return self._context.room

    def spare_bytes(self, share: float) -> int:
        """How much may be attached, to take that share of the context."""
        return self._context.spare_bytes(share) if self._context.active else 16_000

    def costs(self) -> list[tuple[str, int]]:
        return self._context.costs()

    def request(self) -> Request:
        """The next request, as far as it is known."""
        return self._context.request()

    def template(self) -> str:
        info = self._context.model.info
        renderer = templates.renderer(info)
        return f"The built-in renderer {renderer} makes the prompt." if renderer else info.template

    def body(self, request: Request) -> Json:
        """The request as it is sent."""
        return self._context.model.client.body(request)

    async def render(self, request: Request) -> str:
        """The prompt that the server makes of the request."""
        return await self._context.model.client.render(request)

    def files(self) -> list[pins.Held]:
        return pins.held(self._context)

    async def compact(self, focus: str = "") -> None:
        """`focus` tells the summary what matters."""
        if not self._context.history.entries:
            raise Problem("There is nothing to summarise yet.")
        context, ask = self._context, side_requests.ask
        await self._worker.run(compaction.summarise(context, ask, self._emit, encodable(focus)))

    async def pin(self, paths: str) -> None:
        """Keep files in the context, as they are on the disk, until they are dropped."""
        await self._worker.run(self._arrange(pins.pin, paths))

    async def drop(self, paths: str) -> None:
        """Take files, or those of a folder, out of the context."""
        await self._worker.run(self._arrange(pins.drop, paths))

    async def _arrange(self, how: Callable[[Context, str], list[Event]], paths: str) -> None:
        for event in await asyncio.to_thread(how, self._context, paths):
            self._emit(event)
        await briefing.catch_up(self._context, self._emit)
