"""What the user hands in, and turning it into a message."""

import asyncio

from workbench.agent import plan_mode
from workbench.context import mentions
from workbench.context.context import Context
from workbench.events import Attachment, UserMessage, new_id
from workbench.problem import Problem
from workbench.visible import encodable

_TEXT_SHARE = 0.85  # of the room that the fixed start of the prompt leaves
_ATTACHED_SHARE = 0.7


class Inbox:
    def __init__(self, context: Context) -> None:
        self._context = context
        self.queued: list[str] = []  # typed while the model works
        self.refused: list[str] = []  # those of them that could not be sent
        self.held: list[Attachment] = []  # for the next message
        self.held_images: list[str] = []
        self.planning = False
        self.hurry = asyncio.Event()  # the user wants the thinking to stop

    async def compose(self, text: str, same_task: bool) -> UserMessage:
        """Raises a Problem, before anything has happened, if the message cannot be sent."""
        context, history, text = self._context, self._context.history, encodable(text)
        needed, room = context.meter.of_text(text), int(context.spare_tokens() * _TEXT_SHARE)
        if needed > room:
            raise Problem(
                f"This message is too long: about {needed:,} tokens, and the context has room for "
                f"{max(room, 0):,}. Save it as a file for the model to read in parts, or raise the "
                "context size."
            )
        used = len(text.encode()) + sum(len(held.text.encode()) for held in self.held)
        named, images = await asyncio.to_thread(
            mentions.attach, context.workspace, text, context.spare_bytes(_ATTACHED_SHARE) - used
        )
        images = [*self.held_images, *images]
        if images and "vision" not in context.model.info.abilities:
            raise Problem(
                f"{context.model.info.name} cannot see images. "
                "Choose a model with the vision ability."
            )
        name = new_id()
        answers = history.ending is not None and history.ending.outcome == "question"
        task = history.task if same_task or answers else name
        hint = plan_mode.hint(self.planning, history.messages)
        attachments = (*self.held, *named)
        return UserMessage(name, task, text, attachments, tuple(images), hint, self.planning)

    def take_back(self) -> list[str]:
        """Withdraw the messages that have not been delivered."""
        taken, self.refused, self.queued[:] = [*self.refused, *self.queued], [], []
        return taken

    def take_queued(self) -> str:
        """All that waits for a next step, as one message."""
        taken, self.queued[:] = "\n\n".join(self.queued), []
        return taken

    def take_back_last(self) -> str:
        return self.queued.pop() if self.queued else ""

    def attach(self, label: str, text: str) -> None:
        self.held.append(Attachment(label, text))

    def drop_held(self) -> None:
        self.held.clear()
        self.held_images.clear()
