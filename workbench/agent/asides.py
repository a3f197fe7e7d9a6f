"""A request beside the task. It extends the prompt, runs no calls and stays out of the history."""

import asyncio
from collections.abc import Sequence

from workbench.agent.streaming import Streaming
from workbench.context.context import Context
from workbench.context.history import Entry
from workbench.events import Listener, Reply, ToolResult
from workbench.problem import Problem

_ANSWER_TOKENS = 300  # the least that must be free
_NOT_YET = "Not carried out yet: the user is still reviewing."


def spare_bytes(context: Context) -> int:
    """How much a question may hold. It may take half of what is free, the reply's room included."""
    return max(context.meter.bytes_for((context.model.window - context.used()) / 2), 0)


async def ask(context: Context, entries: Sequence[Entry], listener: Listener) -> Reply:
    history = context.history
    # Servers refuse a call that has no result after it.
    waiting = [
        ToolResult(call.id, call.tool, False, _NOT_YET, "skipped")
        for call in history.open_calls.values()
    ]
    request = context.prompt().request([*history.entries, *waiting, *entries], history.dropped)
    if context.meter.of_request(request) + _ANSWER_TOKENS > context.model.window:
        raise Problem("The context has no room for a question now. /compact makes room.")
    attempt = await Streaming(context, listener, asyncio.Event()).run(request, None)
    if attempt.problem:
        raise attempt.problem
    return attempt.reply
