"""Asking the model what it means, under a schema, where the files cannot tell."""

import json
import logging
from contextlib import aclosing

from msgspec.structs import replace

from workbench.context.context import Context
from workbench.context.history import Entry
from workbench.events import Nudge
from workbench.models.chat import ServerProblem

_ANSWER_TOKENS = 100


async def choose(context: Context, question: str, options: list[str], *unsent: Entry) -> str | None:
    """One of the options, or None if the model gives none.

    The question extends the prompt and stays out of the history, so the server's cache survives.
    """
    listed = " or ".join(json.dumps(option, ensure_ascii=False) for option in options)
    asked = Nudge("", f'{question}\nReply in JSON, with "answer": {listed}.')
    history = context.history
    request = context.prompt().request([*history.entries, *unsent, asked], history.dropped)
    request = replace(
        request,
        options=request.options | {"num_predict": _ANSWER_TOKENS, "temperature": 0},
        think=context.model.least_thinking,
        schema={
            "type": "object",
            "properties": {"answer": {"type": "string", "enum": options}},
            "required": ["answer"],
        },
    )
    try:
        async with aclosing(context.model.client.chat(request)) as chunks:
            text = "".join([chunk.content async for chunk in chunks])
        answer = json.loads(text)["answer"]
    except (ServerProblem, ValueError, KeyError, TypeError) as error:  # not all heed a schema
        logging.getLogger(__name__).debug("No answer to %r: %r", question, error)
        return None
    return str(answer) if answer in options else None
