"""Making room in the context. It costs the server's cache, so it is rare and frees a lot."""

from contextlib import aclosing, suppress

from msgspec.structs import replace

from workbench.context.context import Context
from workbench.context.history import Entry, id_of
from workbench.context.prompt import BULK, is_bulky
from workbench.events import (
    Compacted,
    Listener,
    Notice,
    Nudge,
    Reply,
    ToolResult,
    UserMessage,
    Waiting,
)
from workbench.models.chat import Message, ServerProblem
from workbench.problem import Problem
from workbench.visible import counted, one_line

_TARGET = 0.6
_SUMMARY_TOKENS = 400
_ASK = (
    "Summarise the work so far in under 150 words: what is done, what you learnt, what is left. "
    "Use no tools."
)


async def make_room(context: Context, emit: Listener) -> bool:
    """Bring the next request within the budget. True if anything had to go."""
    limit = context.room
    if context.used() <= limit:
        return False
    entries = context.history.entries
    in_hand = _in_hand(entries)
    _drop(context, emit, [e for e in entries if id_of(e) not in in_hand], limit * _TARGET)
    if context.used() > limit:
        await summarise(context, emit, only_if_useful=True)
    _drop(context, emit, context.history.entries, limit)
    if context.used() > limit:
        await summarise(context, emit, keep_last=False, only_if_useful=True)
    if (used := context.used()) > limit:
        raise Problem(
            f"The conversation needs about {used:,} tokens, and this model's context has room for "
            f"{limit:,}. Shorten the task or AGENTS.md, or raise the model's context size."
        )
    return True


def _in_hand(entries: list[Entry]) -> set[str]:
    """What goes last: what the model has not answered yet, its latest file and latest failure."""
    replies = [at for at, entry in enumerate(entries) if isinstance(entry, Reply)]
    fresh = entries[replies[-1] + 1 :] if replies else entries[-1:]
    files = [
        e
        for e in entries
        if (isinstance(e, ToolResult) and e.tool == "read_file" and e.ok)
        or (isinstance(e, UserMessage) and e.attachments)
    ]
    failures = [e for e in entries if isinstance(e, ToolResult) and e.state == "failed"]
    return {id_of(entry) for entry in (*fresh, *files[-1:], *failures[-1:])}


def _has_bulk(entry: Entry) -> bool:
    match entry:
        case Reply():
            return bool(entry.thinking) or any(map(is_bulky, entry.calls))
        case ToolResult():
            return len(entry.output) > BULK + len(entry.correction)
        case UserMessage():
            return bool(entry.attachments or entry.images)
    return False


def _drop(context: Context, emit: Listener, candidates: list[Entry], target: float) -> None:
    """Take the bulk from entries, oldest first, until the request is down to the target."""
    prompt, meter = context.prompt(), context.meter
    before = used = context.used()
    dropped = []
    for entry in candidates:
        name = id_of(entry)
        if used > target and name not in context.history.dropped and _has_bulk(entry):
            whole, short = (meter.of_messages(prompt.messages([entry], d)) for d in ((), (name,)))
            used -= whole - short
            dropped.append(name)
    if dropped:
        emit(Compacted(tuple(dropped)))
        emit(
            Notice(
                f"The context was full. Dropped thinking and output from "
                f"{counted(len(dropped), 'earlier message')}, about {before - used:,} tokens."
            )
        )


async def summarise(
    context: Context, emit: Listener, *, keep_last: bool = True, only_if_useful: bool = False
) -> None:
    """Put a summary in place of the older entries. The user's own words are kept as they are."""
    history, meter = context.history, context.meter
    starts = [at for at, e in enumerate(history.entries) if isinstance(e, Reply | UserMessage)]
    cut = starts[-1] if starts and keep_last else len(history.entries)
    old, kept = history.entries[:cut], history.entries[cut:]
    words = _users_words(context, kept)
    size = meter.of_messages(context.prompt().messages(old, history.dropped))
    if not old or (only_if_useful and size < meter.of_text(words) + _SUMMARY_TOKENS * 1.5):
        return
    emit(Waiting("summarising the conversation"))
    summary = await _ask_for_summary(context, old)
    steps = [f"{e.tool} {e.subject}: {e.state}" for e in old if isinstance(e, ToolResult)][-12:]
    parts = ["The earlier conversation was shortened.", summary, "\n".join(steps), words]
    text = "\n\n".join(filter(None, parts))
    emit(Compacted(summary=text, kept_from=id_of(kept[0]) if kept else ""))
    emit(Notice(f"Summarised the earlier conversation, about {size:,} tokens."))


def _users_words(context: Context, kept: list[Entry]) -> str:
    """All that the user said in this task, and from before it what a fifth of the room holds."""
    history, still_shown = context.history, {id_of(entry) for entry in kept}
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


async def _ask_for_summary(context: Context, old: list[Entry]) -> str:
    request = context.prompt().request(old, context.history.dropped)
    request = replace(
        request,
        messages=[*request.messages, Message("user", _ASK)],
        options=request.options | {"num_predict": _SUMMARY_TOKENS},
        think=False if "thinking" in context.model.info.abilities else None,
    )
    reader = context.reader()
    # Without the model's summary, the list of steps and the user's words still stand.
    with suppress(ServerProblem):
        async with aclosing(context.model.client.chat(request)) as chunks:
            async for chunk in chunks:
                reader.feed(chunk.content)
    reader.close(normally=True)
    earlier = [entry.text for entry in old[:1] if isinstance(entry, Nudge)]
    summary = Reply("", tuple(reader.draft.parts)).prose or "".join(earlier)
    return summary[: _SUMMARY_TOKENS * 4]
