"""The first steps of a conversation, the same with and without the screen."""

from contextlib import suppress

from workbench.events import Notice
from workbench.models.chat import Fault, ServerProblem
from workbench.problem import Problem
from workbench.session import journal
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.workspace import writes


def restore(conversation: Conversation, launch: Launch) -> list[Notice]:
    """Resume, if that was asked for. Returns what the user should be told."""
    notices = [Notice(warning, "warning") for warning in launch.config.warnings]
    name = launch.resume
    if launch.latest and not name:
        name = next((listing.id for listing in journal.listings(launch.root)), "")
        if not name:
            notices.append(Notice("This folder has no earlier conversation, so this is a new one."))
    return notices + (conversation.resume(name) if name else [])


async def choose_model(conversation: Conversation, launch: Launch) -> None:
    if conversation.history.model and not launch.model:
        try:
            return await conversation.use(conversation.history.model.model)
        except ServerProblem as problem:
            if problem.fault is not Fault.NO_MODEL:
                raise
            conversation.tell(
                Notice(f"{conversation.history.model.model} is no longer installed.", "warning")
            )
    return await conversation.use(launch.model or conversation.settings.model)


def tidy(conversation: Conversation) -> None:
    with suppress(Problem, OSError):  # the next write reports a store that cannot be used
        writes.tidy(conversation.workspace)
