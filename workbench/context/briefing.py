"""What joins the prompt's end before a step: pinned files, a folder's instructions, the to-dos."""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from workbench.context import instructions, shown_files, working_set
from workbench.context.context import Context
from workbench.context.history import History
from workbench.context.mentions import of_file
from workbench.events import (
    Attachment,
    Listener,
    Notice,
    Reply,
    Shown,
    TodoList,
    ToolResult,
    UserMessage,
    new_id,
)
from workbench.problem import Problem
from workbench.tools import update_todo_list
from workbench.tools.tool import version
from workbench.workspace import textfile

PINNED_SHARE = 0.5
_INSTRUCTIONS_SHARE = 0.2
_TODO_EVERY = 5  # replies


async def catch_up(context: Context, emit: Listener) -> None:
    await context.read_pace()  # The last request may have measured it.
    entered = _entered(context)
    if entered or context.history.pinned:
        for event in await asyncio.to_thread(
            lambda: [*_folders(context, entered), *_pins(context)]
        ):
            emit(event)
    remind_of_the_todo_list(context.history, emit)


def remind_of_the_todo_list(history: History, emit: Listener) -> None:
    """A model loses its way once its plan is far up the prompt, or gone from it."""
    if all(item.status == "completed" for item in history.todo):
        return
    shown = [
        key
        for entry in history.entries
        if (isinstance(entry, Shown) and entry.attachment.kind == "todo")
        or (isinstance(entry, Reply) and any(c.tool == "update_todo_list" for c in entry.calls))
        if (key := entry.id) not in history.dropped
    ]
    is_due = not shown or history.age(shown[-1]) >= _TODO_EVERY
    if is_due and any(isinstance(event, TodoList) for event in history.task_events):
        todo = Attachment("Your to-do list", update_todo_list.written(history.todo), kind="todo")
        emit(Shown(new_id(), todo))


def _entered(context: Context) -> list[str]:
    """The files in subfolders that the last step read or wrote, or that the user just gave."""
    names: list[str] = []
    for entry in working_set.unanswered(context.history.entries):
        if isinstance(entry, ToolResult):
            names += entry.seen
        elif isinstance(entry, UserMessage):
            names += [name for attachment in entry.attachments for name in attachment.seen]
    return [name for name in names if "/" in name]


def _folders(context: Context, entered: list[str]) -> Iterator[Shown | Notice]:
    shown = {(given.label, given.text) for given in shown_files.attachments(context.history)}
    told = {event.text for event in context.history.events if isinstance(event, Notice)}
    room = int(context.room * _INSTRUCTIONS_SHARE)
    found, warnings = instructions.of_folders(context.workspace, entered, context.meter, room)
    yield from (warning for warning in warnings if warning.text not in told)
    for name, text in found.items():
        label = f"The user's instructions for {name.rpartition('/')[0]}/ ({name})"
        if (label, text) not in shown:
            yield Shown(new_id(), Attachment(label, text, kind="instructions"))
            if (news := f"Using {name}.") not in told:
                yield Notice(news)


def _pins(context: Context) -> Iterator[Shown]:
    """Those that the prompt lacks, or that changed behind the model's back."""
    history, workspace = context.history, context.workspace
    whole = {view.name for view in shown_files.current(history) if not view.part}
    for name in history.pinned:
        with suppress(Problem, OSError):
            text = textfile.read(workspace, name) if workspace.admit(name) == name else None
            if text is None:
                continue
            given = of_file(name, text, context.spare_bytes(PINNED_SHARE))
            if history.seen.get(name) != version(text) or (name not in whole and not given.part):
                yield Shown(new_id(), given)
