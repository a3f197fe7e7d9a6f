"""Undo, redo and rewind within a conversation, so that the model and the screen hear of them."""

from workbench.events import FilesChanged, Notice, Nudge, Rewound, UserMessage, new_id
from workbench.session.conversation import Conversation
from workbench.workspace import undo
from workbench.workspace.states import State


def undo_task(conversation: Conversation) -> None:
    _report(conversation, undo.undo(conversation.workspace), "undo", "undid the changes to")


def undo_call(conversation: Conversation, call_id: str) -> None:
    _report(
        conversation,
        undo.undo(conversation.workspace, calls={call_id}),
        "undo",
        "undid a change to",
    )


def redo(conversation: Conversation) -> None:
    _report(conversation, undo.redo(conversation.workspace), "redo", "put back the changes to")


def revert_file(conversation: Conversation, path: str, first: State | None) -> None:
    _report(
        conversation,
        undo.revert(conversation.workspace, path, first, new_id()),
        "revert",
        "reverted",
    )


def rewind(conversation: Conversation, message: UserMessage, with_files: bool) -> None:
    """Go back to just before a message."""
    events = conversation.history.events
    later = events[events.index(message) :]
    calls = {event.call_id for event in later if isinstance(event, FilesChanged)}
    reversal = undo.undo(conversation.workspace, calls=calls) if with_files else None
    conversation.emit(Rewound(message.id))
    if reversal:
        conversation.emit(Notice(reversal.report(), "warning" if reversal.left else "info"))


def _report(
    conversation: Conversation, reversal: undo.Reversal | None, verb: str, did: str
) -> None:
    if not reversal:
        conversation.emit(Notice(f"There is nothing to {verb}."))
        return
    conversation.emit(FilesChanged("", "undo", tuple(reversal.changes)))
    conversation.emit(Notice(reversal.report(), "warning" if reversal.left else "info"))
    if reversal.restored and conversation.history.messages:
        conversation.emit(Nudge(new_id(), f"The user {did} {', '.join(reversal.restored[:20])}."))
