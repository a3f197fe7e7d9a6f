"""Asking for one corrected line at a time, under a schema that allows only suspect lines.

A weak model retypes a function to change a word of it, and copies the fault as it goes.
A line takes a tenth of the time, and each try must go to another line.
"""

import asyncio
import re
import textwrap
from collections import Counter
from collections.abc import AsyncIterator

import msgspec
from msgspec import Struct

from workbench.agent.job import Job
from workbench.context import side_requests
from workbench.context.prompt import attached
from workbench.context.suspects import Suspect
from workbench.dialects.markers import rearmed
from workbench.dialects.spec import Call
from workbench.edits import indents
from workbench.events import Attachment, Nudge, Reply, Token, Waiting, new_id
from workbench.models.chat import Json
from workbench.problem import Problem

TRIES = 16
_TOKENS = 200
_QUOTED_WHOLE = 30  # lines; a longer function is quoted without its comments
_LONGEST_LINE, _LONGEST_REASON = 200, 110  # characters
_QUESTION = (
    'One line of this is wrong. Reply in JSON, with "wrong": that line, "why": what '
    'must change in it, in a few words, and "right": the corrected line.'
)


class _Answer(Struct):
    wrong: str
    why: str
    right: str


async def candidates(job: Job) -> AsyncIterator[Reply]:
    """Replies that each change one line."""
    left = {suspect: _quotable_rows(job, suspect) for suspect in suspects(job)}
    job.context.suspects = []  # They get one round of tries.
    asked, tried = Counter[Suspect](), dict[Suspect, list[str]]()
    for number in range(1, TRIES + 1):
        if not (open_ones := [suspect for suspect, rows in left.items() if rows]):
            return
        # A function that has had several tries gives way to the next best.
        suspect = max(open_ones, key=lambda one: one.score / (1 + asked[one] / 2))
        asked[suspect] += 1
        rows = {suspect.source.lines[row].strip(): row for row in reversed(left[suspect])}
        name = suspect.piece.names[0] if suspect.piece.is_definition else suspect.piece.path
        job.timeline.emit(Waiting(f"trying another line of {name} ({number} of {TRIES})"))
        try:
            reply = await _ask(
                job, suspect, sorted(rows, key=rows.__getitem__), tried.get(suspect, [])
            )
        except Problem:
            return
        if not (answer := _read(reply)) or answer.wrong not in rows:  # The schema was ignored.
            yield reply
            return
        left[suspect].remove(row := rows[answer.wrong])
        tried.setdefault(suspect, []).append(answer.wrong)
        if answer.right.split() not in ([], answer.wrong.split()):
            call = await asyncio.to_thread(_call, suspect, row, answer.right)
            yield Reply(new_id(), (f"{answer.why}\n", call))


def suspects(job: Job) -> list[Suspect]:
    """There are none where the model sees whole files. It rewrites those quickly."""
    history = job.timeline.history
    if not any(given.part for given in history.messages[-1].attachments):
        return []
    return [
        suspect for suspect in job.context.suspects if suspect.piece.path not in history.changed
    ]


def _quotable_rows(job: Job, suspect: Suspect) -> list[int]:
    lines, masked = suspect.source.lines, job.timeline.secrets.masked
    rows = (row for row in suspect.rows if len(lines[row]) <= _LONGEST_LINE)
    return [row for row in rows if masked(lines[row]) == lines[row]]


async def _ask(job: Job, suspect: Suspect, lines: list[str], tried: list[str]) -> Reply:
    context, piece = job.context, suspect.piece
    is_short = len(piece.lines) <= _QUOTED_WHOLE
    rows = piece.lines if is_short else suspect.source.code_rows(piece.lines)
    code = textwrap.dedent("".join(suspect.source.lines[row] for row in rows))
    words = [attached(Attachment(piece.path, code)), _QUESTION]
    if tried:
        words.append("It is none of these:\n" + "\n".join(tried))
    text: Json = {"type": "string"}
    schema = {
        "type": "object",
        "properties": {
            "wrong": text | {"enum": lines},
            "why": text | {"maxLength": _LONGEST_REASON},
            "right": text,
        },
        "required": ["wrong", "why", "right"],
    }
    return await side_requests.ask(
        context,
        side_requests.after_history(context, Nudge("", "\n\n".join(words))),
        lambda event: job.timeline.emit(event) if isinstance(event, Token) else None,
        tokens=_TOKENS,
        schema=schema,
    )


def _read(reply: Reply) -> _Answer | None:
    try:
        return msgspec.json.decode(reply.prose, type=_Answer)
    except msgspec.DecodeError:
        return None


def _call(suspect: Suspect, row: int, right: str) -> Call:
    """The edit quotes as many lines above as it takes to match one place."""
    source, first = suspect.source, row
    while first and source.text.count(source.text_of(range(first, row + 1))) > 1:
        first -= 1
    above, old = source.text_of(range(first, row)), source.lines[row].removesuffix("\n")
    new = re.sub(r"\A\s*", lambda _: indents.margin(old), rearmed(right).rstrip())
    diff = f"<<<<<<< SEARCH\n{above}{old}\n=======\n{above}{new}\n>>>>>>> REPLACE\n"
    return Call(new_id(), "replace_in_file", {"path": source.path, "diff": diff})
