"""Turning what the user typed into a message that lets the first reply be the edit."""

import asyncio

from workbench.aids import coaching, handover
from workbench.context import budget, mentions, task_names
from workbench.events import Attachment, UserMessage, new_id
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.visible import encodable

_TEXT_SHARE = 0.85  # of the room that the fixed start of the prompt leaves
_ATTACHED_SHARE = 0.7
_HANDOVER_SHARE = 0.45
_HANDOVER_BYTES = 24_000  # reading the prompt is what the user waits for
_PLAN = "Plan mode: change nothing. Read what you need, then propose a plan."


def spare_bytes(conversation: Conversation, share: float) -> int:
    meter = conversation.meter
    fixed = meter.of_request(conversation.prompt().request([], ()))
    return max(meter.bytes_for((budget.room(conversation.model.window) - fixed) * share), 500)


async def compose(conversation: Conversation, text: str, *, same_task: bool = False) -> UserMessage:
    """Raises a Problem, before anything has happened, if the message cannot be sent."""
    model, history, text = conversation.model, conversation.history, encodable(text)
    fixed = conversation.meter.of_request(conversation.prompt().request([], ()))
    needed, room = (
        conversation.meter.of_text(text),
        int((budget.room(model.window) - fixed) * _TEXT_SHARE),
    )
    if needed > room:
        raise Problem(
            f"This message is too long: about {needed:,} tokens, and the context has room for "
            f"{max(room, 0):,}. Save it as a file for the model to read in parts, or raise the "
            "context size."
        )
    attachments, images = await asyncio.to_thread(_gather, conversation, text)
    if images and "vision" not in model.info.abilities:
        raise Problem(
            f"{model.info.name} cannot see images. Choose a model with the vision ability."
        )
    conversation.held.clear()
    name = new_id()
    answers = history.ending is not None and history.ending.outcome == "question"
    task = history.task if same_task or answers else name
    hint = _PLAN if conversation.planning else coaching.first_hint(conversation, text, attachments)
    return UserMessage(name, task, text, tuple(attachments), tuple(images), hint)


def _gather(conversation: Conversation, text: str) -> tuple[list[Attachment], list[str]]:
    workspace, history, profile = (
        conversation.workspace,
        conversation.history,
        conversation.model.profile,
    )
    used = len(text.encode()) + sum(len(a.text.encode()) for a in conversation.held)
    named, images = mentions.attach(
        workspace, text, spare_bytes(conversation, _ATTACHED_SHARE) - used
    )
    attachments = [*conversation.held, *named]
    if profile.uses("handover"):
        used += sum(len(attachment.text.encode()) for attachment in named)
        limit = min(spare_bytes(conversation, _HANDOVER_SHARE) - used, _HANDOVER_BYTES)
        evidence = "\n".join([text, *(attachment.text for attachment in conversation.held)])
        given = {name for attachment in named for name in attachment.seen}
        shown = {
            attachment.text
            for entry in history.entries
            if isinstance(entry, UserMessage) and entry.id not in history.dropped
            for attachment in entry.attachments
        }
        found = handover.files_for(workspace, evidence, limit, given, conversation.model.small)
        attachments[:0] = [attachment for attachment in found if attachment.text not in shown]
    # A small model takes any file that it hears of for the one to change.
    distracts = conversation.model.small and (attachments or task_names.file_names(text))
    if profile.uses("map") and not history.messages and not distracts:
        attachments[:0] = handover.project_map(workspace)
    return attachments, images
