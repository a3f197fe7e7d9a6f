"""The closing question, for a model that has stopped with no file changed or with items open.

Only the model knows whether its words are the answer, whether it meant to go on, and where the
code in its reply belongs. So it is asked, under a schema and on the prompt that the server has.
"""

import asyncio
import json
from dataclasses import dataclass, field

from workbench.agent import code_blocks, side_requests
from workbench.agent.code_blocks import Placeable
from workbench.agent.job import Job
from workbench.dialects.spec import Call
from workbench.edits.blocks import FORM
from workbench.events import Drafted, FilesChanged, Journalled, Reply, TodoList, ToolResult, Waiting
from workbench.visible import counted, listed, one_line

GO_ON = "Go on, and make your next call."
UNPLACED = (
    "{} is as it was, since your code block does not tell which lines it replaces. "
    f"replace_in_file can, with a diff of:\n{FORM}"
)
# The last option of each key is the one that asks for nothing more.
_NOWHERE, _NEXT = "none", ["continue", "answer"]


@dataclass(frozen=True, slots=True)
class Closing:
    """What the model said."""

    goes_on: bool = False
    calls: list[Call] = field(default_factory=list)  # which put its code where it belongs
    unplaced: str = ""  # a file for which it has given only some loose lines


async def ask(job: Job, reply: Reply, answer: str, last_stop: int) -> Closing:
    """`last_stop` is the index of the first event since the model stopped before."""
    history, uses = job.timeline.history, job.context.model.profile.uses
    has_listed = any(isinstance(event, TodoList) for event in history.task_events)
    open_items = [item.text for item in history.todo if has_listed and item.status != "completed"]
    is_idle = not has_changed_files(history.since_the_user_spoke())
    blocks = []
    if uses("code_blocks") and not _last_write_landed(job, last_stop):
        text = f"{reply.prose}\n\n{answer}" if reply.calls else answer
        blocks = await asyncio.to_thread(code_blocks.placeable, text, history, job.tool_access(0))
    if explicit := [block.explicit for block in blocks if block.explicit]:
        return Closing(calls=explicit)
    if not blocks and not (uses("coaching") and (open_items or (is_idle and not reply.calls))):
        return Closing()
    job.timeline.emit(Waiting("asking whether that was all"))
    keyed = {f"block_{number}": block for number, block in enumerate(blocks, 1)}
    options = {key: [*block.places, _NOWHERE] for key, block in keyed.items()} | {"next": _NEXT}
    chosen = await side_requests.choose(job.context, _question(keyed, is_idle, open_items), options)
    places = [b.places[chosen[key]] for key, b in keyed.items() if chosen.get(key) in b.places]
    calls, unplaced = code_blocks.calls_for(places)
    goes_on = chosen.get("next") == _NEXT[0]
    if keyed and keyed.keys().isdisjoint(chosen):
        job.timeline.notify("The model did not say where its code belongs, so none was written.")
    if open_items and not goes_on:
        left = f"{counted(len(open_items), 'to-do item')} open: {listed(open_items)}"
        job.timeline.notify(f"The model has stopped with {left}.", "warning")
    return Closing(goes_on, calls, unplaced)


def has_changed_files(events: list[Journalled]) -> bool:
    """Whether a call did. What a run of the tests leaves behind has no call."""
    calls = {event.call_id for event in events if isinstance(event, ToolResult)}
    return any(isinstance(e, FilesChanged | Drafted) and e.call_id in calls for e in events)


def _last_write_landed(job: Job, last_stop: int) -> bool:
    """Code in a reply that follows a change only reports on it."""
    events = job.timeline.history.since_the_user_spoke(last_stop)
    refused = [
        at
        for at, event in enumerate(events)
        if isinstance(event, ToolResult) and not event.ok and job.kind_of(event.tool) == "write"
    ]
    return has_changed_files(events[max(refused, default=0) :])


def _question(blocks: dict[str, Placeable], is_idle: bool, open_items: list[str]) -> str:
    lines = ["No file has been changed."] if is_idle else []
    if open_items:
        lines.append(f"Still open on your to-do list: {listed(open_items, 10)}.")
    if blocks:
        lines.append(
            "If the user asked for a change, say where each of your code blocks must be saved. "
            f'Say "{_NOWHERE}" for an example, or a command to type.'
        )
    lines.append("Reply in JSON, with:")
    for key, block in blocks.items():
        places = " or ".join(json.dumps(p, ensure_ascii=False) for p in (*block.places, _NOWHERE))
        lines.append(f'"{key}", which starts `{one_line(block.first_line, 60)}`: {places}')
    lines.append(
        '"next": "continue" if you have yet to do something that the user asked for, '
        'or "answer" if your reply is complete.'
    )
    return "\n".join(lines)
