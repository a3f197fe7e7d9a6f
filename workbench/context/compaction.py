"""Making room in the context. It costs the server's cache, so it is rare and frees a lot."""

import asyncio
from collections.abc import Iterator

from workbench.context import summary, working_set
from workbench.context.context import Context
from workbench.context.history import Entry, id_of
from workbench.context.prompt import BULK, is_bulky
from workbench.context.views import attachment_keys, images_key
from workbench.events import (
    Compacted,
    Listener,
    Notice,
    Nudge,
    Reply,
    Shown,
    ToolResult,
    UserMessage,
    Waiting,
    new_id,
)
from workbench.problem import Problem
from workbench.visible import counted

_TALK_SHARE = 0.3  # of the room; once the words and stubs take more, they are summarised
_ASKED_SHARE = 0.5  # what /compact leaves to the working set


async def make_room(context: Context, emit: Listener) -> bool:
    """Bring the next request within the budget. True if anything had to go."""
    limit, history = context.room, context.history
    if context.used() <= limit:
        return False
    old = history.entries[: _last_turn(history.entries)]
    if _bare_size(context, old) > limit * _TALK_SHARE and summary.saves_room(context, old):
        await _summarise(context, emit, len(old), limit)
    else:
        await _drop_stale(context, emit)
    if context.used() > limit:
        _drop_oldest(context, emit)
    if context.used() > limit and summary.saves_room(context, history.entries):
        await _summarise(context, emit, len(history.entries), limit)
    if (used := context.used()) > limit:
        raise Problem(
            f"The conversation needs about {used:,} tokens, and this model's context has room for "
            f"{limit:,}. Shorten the task or AGENTS.md, or raise the model's context size."
        )
    return True


async def summarise(context: Context, emit: Listener, focus: str = "") -> None:
    """Put a summary in place of the whole conversation, at the user's wish."""
    room = int(context.room * _ASKED_SHARE)
    await _summarise(context, emit, len(context.history.entries), room, focus)


def _last_turn(entries: list[Entry]) -> int:
    starts = [at for at, entry in enumerate(entries) if isinstance(entry, Reply | UserMessage)]
    return starts[-1] if starts else 0


def _bulk(entries: list[Entry]) -> Iterator[str]:
    """The keys of all that can be dropped, oldest first."""
    for entry in entries:
        match entry:
            case Reply() if entry.thinking or any(map(is_bulky, entry.calls)):
                yield entry.id
            case ToolResult() if len(entry.output) > BULK + len(entry.correction):
                yield entry.call_id
            case ToolResult(tool="read_file") if entry.seen:  # however short, it goes out of date
                yield entry.call_id
            case Shown():
                yield entry.id
            case UserMessage():
                yield from (key for key, _ in attachment_keys(entry))
                if entry.images:
                    yield images_key(entry)


def _keys(entries: list[Entry]) -> set[str]:
    return {*map(id_of, entries), *_bulk(entries)}


def _size(context: Context, entries: list[Entry], dropped: set[str]) -> int:
    return context.meter.of_request(context.prompt().request(entries, dropped))


def _bare_size(context: Context, entries: list[Entry]) -> int:
    dropped = context.history.dropped | set(_bulk(entries))
    return context.meter.of_messages(context.prompt().messages(entries, dropped))


async def _drop_stale(context: Context, emit: Listener) -> None:
    history, before = context.history, context.used()
    in_hand = _keys(working_set.unanswered(history.entries))
    stale = [key for key in _bulk(history.entries) if key not in in_hand]
    used = _size(context, history.entries, history.dropped | set(stale))
    kept = await asyncio.to_thread(working_set.choose, context, in_hand, used, context.room)
    if dropped := [key for key in stale if key not in kept.keys and key not in history.dropped]:
        emit(Compacted(tuple(dropped)))
        _show(kept, emit)
        emit(Notice(_dropping(dropped, before - context.used()) + _keeping(kept)))


def _drop_oldest(context: Context, emit: Listener) -> None:
    """The last resort, which spares nothing."""
    history, before = context.history, context.used()
    dropped: list[str] = []
    for key in _bulk(history.entries):
        if key not in history.dropped:
            dropped.append(key)
            if _size(context, history.entries, history.dropped | set(dropped)) <= context.room:
                break
    if dropped:
        emit(Compacted(tuple(dropped)))
        emit(Notice(_dropping(dropped, before - context.used())))


async def _summarise(
    context: Context, emit: Listener, cut: int, room: int, focus: str = ""
) -> None:
    """The entries before `cut` give way to a summary, but for the working set."""
    history, before = context.history, context.used()
    old, rest = history.entries[:cut], history.entries[cut:]
    emit(Waiting("summarising the conversation"))
    # As they stand, the server has them in its cache.
    fits = _size(context, old, history.dropped) <= context.room
    unsent = history.dropped if fits else history.dropped | set(_bulk(old))
    text = await summary.write(context, old, unsent, focus)
    used = _size(context, [Nudge("", text), *rest], history.dropped)
    kept = await asyncio.to_thread(working_set.choose, context, _keys(rest), used, room)
    owners = {key.partition("/")[0] for key in kept.keys}
    carried = [entry for entry in old if id_of(entry) in owners]
    emit(
        Compacted(
            tuple(key for key in _bulk(carried) if key not in kept.keys),
            text,
            id_of(rest[0]) if rest else "",
            tuple(map(id_of, carried)),
        )
    )
    _show(kept, emit)
    freed = max(before - context.used(), 0)
    emit(
        Notice(f"Summarised the earlier conversation: about {freed:,} tokens less.{_keeping(kept)}")
    )


def _show(kept: working_set.Kept, emit: Listener) -> None:
    # The most wanted comes last: it is the likeliest to change, and the prompt before it is cached.
    for attachment in reversed(kept.afresh):
        emit(Shown(new_id(), attachment))


def _dropping(keys: list[str], tokens: int) -> str:
    messages = counted(len({key.partition("/")[0] for key in keys}), "earlier message")
    return (
        f"The context was full. Dropped thinking and output from {messages}, "
        f"about {max(tokens, 0):,} tokens."
    )


def _keeping(kept: working_set.Kept) -> str:
    more = f" and {len(kept.files) - 6} more" if len(kept.files) > 6 else ""
    return f" Kept {', '.join(kept.files[:6])}{more}." if kept.files else ""
