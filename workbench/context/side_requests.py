"""Requests beside the task, such as a question under a schema or a summary.

Each extends the prompt and stays out of the history, so the server's cache survives it.
"""

import asyncio
import json
import logging
from collections.abc import Collection, Iterable

from msgspec.structs import replace

from workbench.context.context import Context
from workbench.context.history import Entry
from workbench.context.streaming import Streaming
from workbench.dialects.spec import Call
from workbench.events import Listener, Nudge, Reply, ToolResult, UserMessage
from workbench.models.chat import Json, ServerProblem
from workbench.problem import Problem

_LEAST_FREE_TOKENS = 300
_CHOICE_TOKENS = 100
_THINKING_TOKENS = 2000
_NOT_YET = "Not carried out yet."


def spare_bytes(context: Context) -> int:
    """How much a question may hold. It may take half of what is free, the reply's room included."""
    return max(context.meter.bytes_for((context.model.window - context.used()) / 2), 0)


def after_history(context: Context, *entries: Entry, open_result: str = _NOT_YET) -> list[Entry]:
    """Servers refuse a call that has no result after it, so each open call gets a stand-in."""
    history = context.history

    def stand_ins(calls: Iterable[Call]) -> list[ToolResult]:
        return [ToolResult(call.id, call.tool, False, open_result, "skipped") for call in calls]

    found = [*history.entries, *stand_ins(history.open_calls.values())]
    for entry in entries:
        found += [entry, *stand_ins(entry.calls if isinstance(entry, Reply) else ())]
    return found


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
    attempt = await Streaming(context, listener, asyncio.Event()).run(request, None)
    if tokens and attempt.cut and attempt.reply.thinking and not attempt.reply.parts:
        request = replace(request, think=model.least_thinking)  # The thinking took all the room.
        attempt = await Streaming(context, listener, asyncio.Event()).run(request, None)
    if attempt.problem:
        raise attempt.problem
    return attempt.reply


def _masked(context: Context, entry: Entry) -> Entry:
    """A question may quote files. Entries with an id were masked on their way into the history."""
    if isinstance(entry, Nudge | UserMessage) and not entry.id:
        return replace(entry, text=context.secrets.masked(entry.text))
    return entry


async def choose(context: Context, question: str, options: list[str], *unsent: Entry) -> str | None:
    """Ask the model what it means, where the files cannot tell. None if it picks no option."""
    listed = " or ".join(json.dumps(option, ensure_ascii=False) for option in options)
    asked = Nudge("", f'{question}\nReply in JSON, with "answer": {listed}.')
    schema = {
        "type": "object",
        "properties": {"answer": {"type": "string", "enum": options}},
        "required": ["answer"],
    }
    entries = after_history(context, *unsent, asked)
    try:
        reply = await ask(context, entries, tokens=_CHOICE_TOKENS, schema=schema)
        # Not every server enforces the schema, so there may be a fence or words round the object.
        answer = json.JSONDecoder().raw_decode(reply.prose, reply.prose.index("{"))[0]["answer"]
    except (ServerProblem, ValueError, KeyError) as error:
        logging.getLogger(__name__).debug("No answer to %r: %r", question, error)
        return None
    return str(answer) if answer in options else None
