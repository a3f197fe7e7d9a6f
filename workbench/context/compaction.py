"""Making room in the context. It costs the server's cache, so it is rare and frees a lot."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from workbench.context import summary, working_set
from workbench.context.context import Context
from workbench.context.history import Entry, id_of
from workbench.context.prompt import BULK, is_bulky
from workbench.context.shown_files import attachment_keys, images_key
from workbench.context.working_set import Wanted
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
_LEAST_FREE = 0.1  # of the room, for a compaction to be worth it
_MAX_STARTS = 40
_ASKED_SHARE = 0.5  # what /compact leaves to the working set


async def make_room(context: Context, ask: summary.Ask, emit: Listener) -> bool:
    """Bring the next request within the budget. True if anything had to go."""
    limit, history = context.room, context.history
    if context.used() <= limit:
        return False
    old = history.entries[: _last_turn(history.entries)]
    if _bare_size(context, old) > limit * _TALK_SHARE and summary.saves_room(context, old):
        await _summarise(context, ask, emit, len(old), limit)
    else:
        await _drop_stale(context, emit)
    if context.used() > limit:
        _drop_oldest(context, emit)
    if context.used() > limit and summary.saves_room(context, history.entries):
        await _summarise(context, ask, emit, len(history.entries), limit)
    if (used := context.used()) > limit:
        raise Problem(
            f"The conversation needs about {used:,} tokens, and this model's context has room for "
            f"{limit:,}. Shorten the task or AGENTS.md, or raise the model's context size."
        )
    return True


async def summarise(context: Context, ask: summary.Ask, emit: Listener, focus: str = "") -> None:
    """Put a summary in place of the whole conversation, at the user's wish."""
    room = int(context.room * _ASKED_SHARE)
    await _summarise(context, ask, emit, len(context.history.entries), room, focus)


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
    plan = await asyncio.to_thread(_cheapest, context, stale, kept)
    if plan.dropped:
        emit(Compacted(plan.dropped))
        for shown in plan.shown:
            emit(shown)
        emit(Notice(_dropping(plan.dropped, before - context.used()) + _keeping(kept)))


@dataclass(frozen=True, slots=True)
class _Plan:
    dropped: tuple[str, ...]
    shown: list[Shown]
    free: int  # tokens, afterwards
    read_again: int


def _cheapest(context: Context, stale: list[str], kept: list[Wanted]) -> _Plan:
    """The server reads again all that follows the first change, so it may pay to begin late."""
    history = context.history
    places = {key: at for at, entry in enumerate(history.entries) for key in _keys([entry])}
    in_hand = working_set.unanswered(history.entries)
    answered = history.entries[: len(history.entries) - len(in_hand)]

    def beginning_at(start: int) -> _Plan:
        # A file before the start stays with the edits to it. After it, a new copy costs no more.
        in_place = [w for w in kept if w.keys and (not w.afresh or places[w.keys[0]] < start)]
        staying = history.dropped | {key for wanted in in_place for key in wanted.keys}
        dropped = tuple(key for key in stale if places[key] >= start and key not in staying)
        shown = _shown([wanted for wanted in kept if wanted not in in_place])
        gone = history.dropped | set(dropped)
        after = _size(context, [*answered, *shown], gone)
        cached = _size(context, answered[: min(map(places.__getitem__, dropped), default=0)], gone)
        free = context.room - _size(context, [*history.entries, *shown], gone)
        return _Plan(dropped, shown, free, after - cached)

    left = [key for key in stale if key not in history.dropped]
    plans = [beginning_at(0)]
    if all(map(history.is_of_this_task, left)):  # what earlier tasks left behind always goes
        later = map(beginning_at, sorted({places[key] for key in left})[-_MAX_STARTS:])
        plans += [plan for plan in later if plan.free >= context.room * _LEAST_FREE]
    return min(plans, key=lambda plan: plan.read_again / max(plan.free, 1))


def _drop_oldest(context: Context, emit: Listener) -> None:
    """The last resort, which spares nothing. What the task asks about goes last."""
    history, before = context.history, context.used()
    dropped: list[str] = []
    named = {view.key for view in working_set.asked_about(history).values()}
    for key in sorted(_bulk(history.entries), key=named.__contains__):
        if key not in history.dropped:
            dropped.append(key)
            if _size(context, history.entries, history.dropped | set(dropped)) <= context.room:
                break
    if dropped:
        emit(Compacted(tuple(dropped)))
        emit(Notice(_dropping(dropped, before - context.used())))


async def _summarise(
    context: Context, ask: summary.Ask, emit: Listener, cut: int, room: int, focus: str = ""
) -> None:
    """The entries before `cut` give way to a summary, but for the working set."""
    history = context.history
    old, rest = history.entries[:cut], history.entries[cut:]
    emit(Waiting("summarising the conversation"))
    # As they stand, the server has them in its cache.
    fits = _size(context, old, history.dropped) <= context.room
    unsent = history.dropped if fits else history.dropped | set(_bulk(old))
    text = await summary.write(context, ask, old, unsent, focus)
    used = _size(context, [Nudge("", text), *rest], history.dropped)
    kept = await asyncio.to_thread(working_set.choose, context, _keys(rest), used, room)
    staying = {key for wanted in kept if not wanted.afresh for key in wanted.keys}
    owners = {key.partition("/")[0] for key in staying}
    carried = [entry for entry in old if id_of(entry) in owners]
    emit(
        Compacted(
            tuple(key for key in _bulk(carried) if key not in staying),
            text,
            id_of(rest[0]) if rest else "",
            tuple(map(id_of, carried)),
        )
    )
    for shown in _shown(kept):
        emit(shown)
    now = f"The context holds about {context.used():,} tokens."
    emit(Notice(f"Summarised the earlier conversation.{_keeping(kept)} {now}"))


def _shown(kept: list[Wanted]) -> list[Shown]:
    # The most wanted comes first, since it should outlast the others in the server's cache.
    return [Shown(new_id(), wanted.afresh) for wanted in kept if wanted.afresh]


def _dropping(keys: Iterable[str], tokens: int) -> str:
    messages = counted(len({key.partition("/")[0] for key in keys}), "earlier message")
    return (
        f"The context was full. Dropped thinking and output from {messages}, "
        f"about {max(tokens, 0):,} tokens."
    )


def _keeping(kept: list[Wanted]) -> str:
    files = list(dict.fromkeys(wanted.file for wanted in kept if wanted.file))
    more = f" and {len(files) - 6} more" if len(files) > 6 else ""
    return f" Kept {', '.join(files[:6])}{more}." if files else ""
