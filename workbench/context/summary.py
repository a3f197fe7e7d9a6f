"""A summary of the conversation: the model's account, the facts that we know, the user's words."""

from collections.abc import Collection
from contextlib import suppress
from typing import Protocol

from workbench.context.context import Context
from workbench.context.history import Entry, History, id_of
from workbench.events import Drafted, FilesChanged, Nudge, Reply, TaskEnded, ToolResult, UserMessage
from workbench.models.chat import ServerProblem
from workbench.tools import update_todo_list
from workbench.tools.read_file import JOB_PREFIX
from workbench.visible import one_line

_ASK = (
    "Summarise the work so far in under {words} words: what is done, what you learnt, what is "
    "left. Use no tools."
)
_MAX_FILES, _STEPS = 40, 12


class Ask(Protocol):
    """Sends a request that stays out of the history."""

    async def __call__(
        self, context: Context, entries: list[Entry], *, tokens: int, dropped: Collection[str]
    ) -> Reply: ...


def _tokens(context: Context) -> int:
    return min(max(context.model.window // 28, 200), 2000)


def saves_room(context: Context, old: list[Entry]) -> bool:
    meter = context.meter
    size = meter.of_messages(context.prompt().messages(old, context.history.dropped))
    return size > meter.of_text(_users_words(context, old)) + _tokens(context) * 1.5


async def write(context: Context, ask: Ask, old: list[Entry], dropped: set[str], focus: str) -> str:
    """`focus` is what the user wants it to keep."""
    account = await _account(context, ask, old, dropped, focus)
    steps = [f"{e.tool} {e.subject}: {e.state}" for e in old if isinstance(e, ToolResult)]
    parts = [
        "The earlier conversation was shortened.",
        account,
        "\n".join(steps[-_STEPS:]),
        *_facts(context),
        _users_words(context, old),
        f"The user asked to keep in mind: {focus}" if focus else "",
    ]
    return "\n\n".join(filter(None, parts))


def _facts(context: Context) -> list[str]:
    history, facts = context.history, []
    changed: dict[str, bool] = {}  # whether it exists, the latest last
    for event in history.events:
        for change in event.changes if isinstance(event, FilesChanged) else ():
            changed.pop(change.path, None)
            changed[change.path] = change.after is not None
        for path in event.paths if isinstance(event, Drafted) else ():
            changed[path] = context.workspace.locate(path).exists()
    if names := [name if exists else f"{name} (deleted)" for name, exists in changed.items()]:
        more = f" and {len(names) - _MAX_FILES} more" if len(names) > _MAX_FILES else ""
        facts.append(f"Files changed so far: {', '.join(names[-_MAX_FILES:])}{more}")
    running = [job for job in context.jobs.values() if job.running]
    facts += [f"Still running as {JOB_PREFIX}{j.number}: {one_line(j.command)}" for j in running]
    if plan := _plan(history):
        facts.append(f"The plan, as proposed in plan mode:\n{plan[: context.spare_bytes(0.1)]}")
    if history.todo:
        facts.append(f"The to-do list:\n{update_todo_list.written(history.todo)}")
    return facts


def _plan(history: History) -> str:
    """The last answer in plan mode, while that task or the next is in hand."""
    tasks = list(dict.fromkeys(message.task for message in history.messages))[-2:]
    plan, planning = "", False
    for event in history.events:
        if isinstance(event, UserMessage):
            planning = event.planning and event.task in tasks
        elif isinstance(event, TaskEnded) and planning and event.outcome == "finished":
            plan = event.text
    return plan


def _users_words(context: Context, old: list[Entry]) -> str:
    """All that the user said in this task, and from before it what a fifth of the room holds."""
    history = context.history
    still_shown = {id_of(entry) for entry in history.entries[len(old) :]}
    spare, earlier = context.room // 5, False
    said: list[str] = []
    for event in reversed(history.events):
        if isinstance(event, UserMessage | ToolResult) and id_of(event) not in still_shown:
            text = event.text if isinstance(event, UserMessage) else event.correction
            if earlier:
                text = one_line(text, 400)
                spare -= context.meter.of_text(text)
            if text and spare >= 0:
                said.append(text)
        earlier = earlier or (isinstance(event, UserMessage) and event.id == history.task)
    return "\n- ".join(["The user said, oldest first:", *reversed(said)]) if said else ""


async def _account(
    context: Context, ask: Ask, old: list[Entry], dropped: set[str], focus: str
) -> str:
    tokens = _tokens(context)
    question = _ASK.format(words=tokens * 3 // 80 * 10)
    if focus:
        question += f"\nThe user says of this summary: {focus}"
    account = ""
    # Without the model's account, the facts and the user's words still stand.
    with suppress(ServerProblem):
        entries = [*old, Nudge("", question)]
        account = (await ask(context, entries, tokens=tokens, dropped=dropped)).prose
    earlier = [entry.text for entry in old[:1] if isinstance(entry, Nudge)]
    return (account or "".join(earlier))[: tokens * 4]
