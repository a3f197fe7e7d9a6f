"""The places where help for a model can step in. The session picks the aids."""

from collections.abc import Awaitable, Callable
from typing import Protocol

from workbench.context.prompt import Style
from workbench.dialects.spec import Call
from workbench.events import Reply, TaskEnded, UserMessage
from workbench.models.chat import Json
from workbench.tools.proposals import Edit
from workbench.tools.tool import ToolAccess

Another = Callable[[str], Awaitable[Reply]]
"""Discards the last reply, tells the user why, and asks again with other sampling."""


class Aid(Protocol):
    """An aid lives for one task, and overrides only the steps that it helps with."""

    def style(self, style: Style) -> Style:
        """Shape the fixed start of the prompt."""
        return style

    def prepare(self) -> None:
        """Start slow work while the user types. This runs in a thread."""
        return

    async def gather(self, message: UserMessage) -> UserMessage:
        """Add to the user's message what has to be waited for, before any aid briefs."""
        return message

    def brief(self, message: UserMessage) -> UserMessage:
        """Add to the user's message. This runs in a thread."""
        return message

    def schema(self) -> Json | None:
        """The shape that the next reply must have. A server may ignore it."""
        return None

    async def read(self, reply: Reply) -> Reply:
        """See a reply before its calls are carried out."""
        return reply

    async def pick(self, reply: Reply, another: Another) -> Reply:
        """The reply to go on with, once every aid has read it."""
        return reply

    async def vet(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        """Repair an edit or warn of it before its review, or raise a Problem to send it back."""
        return edit

    async def follow_up(self, ending: TaskEnded | None) -> str:
        """After each step: words for the model, which keep the task going."""
        return ""
