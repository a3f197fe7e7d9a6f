"""Requests beside the task, such as a question under a schema or a summary.

Each extends the prompt and stays out of the history, so the server's cache survives it.
"""

import asyncio
import json
import logging
from collections.abc import Collection, Mapping

from msgspec.structs import replace

from workbench.agent.limits import ReplyWatch
from workbench.agent.streaming import Streaming
from workbench.context.context import Context
from workbench.context.history import Entry
from workbench.events import Listener, Nudge, Reply, UserMessage
from workbench.models.chat import Json, ServerProblem
from workbench.problem import Problem

_LEAST_FREE_TOKENS = 300
_THINKING_TOKENS = 2000


def spare_bytes(context: Context) -> int:
    """How much a question may hold. It may take half of what is free, the reply's room included."""
    return max(context.meter.bytes_for((context.model.window - context.used()) / 2), 0)


async def ask(
    context: Context,
    entries: list[Entry],
    listener: Listener = lambda _: None,
    *,
    tokens: int = 0,
    schema: Json | None = None,
    dropped: Collection[str] | None = None,
) -> Reply:
    """No call in the reply is carried out. `tokens`, if not 0, limits the answer.

    Thinking stays as it is set, since templates mark it at the very start of the prompt.
    """
    model, history = context.model, context.history
    if history.ending and isinstance(asked := entries[-1], Nudge):
        # Between tasks, the server has been made ready for a message from the user.
        entries = [*entries[:-1], UserMessage("", "", asked.text)]
    if history.ending or not history.messages:  # A task looks for secrets as it starts.
        await asyncio.to_thread(context.secrets.refresh)
    entries = [_masked(context, entry) for entry in entries]
    request = context.prompt().request(entries, history.dropped if dropped is None else dropped)
    if tokens:
        limit = tokens + _THINKING_TOKENS * model.thinks
        request = model.at_once(replace(request, options=request.options | {"num_predict": limit}))
    elif context.meter.of_request(request) + _LEAST_FREE_TOKENS > model.window:
        raise Problem("The context has no room for a question now. /compact makes room.")
    request = replace(request, schema=schema)
    attempt = await Streaming(context, listener, asyncio.Event(), ReplyWatch()).run(request, None)
    if tokens and attempt.cut and attempt.reply.thinking and not attempt.reply.parts:
        request = replace(request, think=model.least_thinking)  # The thinking took all the room.
        attempt = await Streaming(context, listener, asyncio.Event(), ReplyWatch()).run(
            request, None
        )
    if attempt.problem:
        raise attempt.problem
    return attempt.reply


def _masked(context: Context, entry: Entry) -> Entry:
    """A question may quote files. Entries with an id were masked on their way into the history."""
    if isinstance(entry, Nudge | UserMessage) and not entry.id:
        return replace(entry, text=context.secrets.masked(entry.text))
    return entry


async def choose(
    context: Context, question: str, options: Mapping[str, list[str]]
) -> dict[str, str]:
    """Have the model pick one option for each key. A key that it leaves open is missing."""
    properties = {key: {"type": "string", "enum": listed} for key, listed in options.items()}
    schema = {"type": "object", "properties": properties, "required": list(options)}
    # No option has more tokens than bytes, and the rest is for the keys and the spacing.
    tokens = sum(30 + max(len(one.encode()) for one in listed) for listed in options.values())
    entries = context.history.followed_by(Nudge("", question))
    try:
        reply = await ask(context, entries, tokens=tokens, schema=schema)
        # Not every server enforces the schema, so there may be a fence or words round the object.
        chosen = json.JSONDecoder().raw_decode(reply.prose, reply.prose.index("{"))[0]
    except (ServerProblem, ValueError) as error:
        logging.getLogger(__name__).debug("No answer to %r: %r", question, error)
        return {}
    return {key: chosen[key] for key, listed in options.items() if chosen.get(key) in listed}
