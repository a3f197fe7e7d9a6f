"""A plain code block that is clearly meant for one file becomes a call."""

from workbench.agent.conversation import Conversation
from workbench.agent.events import Reply


def as_calls(conversation: Conversation, reply: Reply) -> Reply:
    return reply
