"""Making room in the context. It costs the server's cache, so it is rare and frees a lot."""

from collections.abc import Iterator

from workbench.context import briefing, shown_files, summary, working_set
from workbench.context.context import Context
from workbench.context.history import Entry, id_of
from workbench.context.prompt import BULK, is_bulky
from workbench.context.shown_files import attachment_keys, images_key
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
)
from workbench.problem import Problem
from workbench.visible import counted

_TALK_SHARE = 0.3  # of the room; once the words and stubs take more, they are summarised
_ENOUGH = 0.85  # of the room; with more than this left in it, the next step would fill it again
_ASKED_SHARE = 0.6  # what /compact leaves to the working set


async def make_room(context: Context, ask: summary.Ask, emit: Listener) -> bool:
    """Bring the next request within the budget. True if anything had to go."""
    limit, history = context.room, context.history
    if context.used() <= limit:
        return False
    old = history.entries[: _last_turn(history.entries)]
    stale = _stale(context)
    frees_little = _size(context, history.entries, history.dropped | {*stale}) > limit * _ENOUGH
    is_talkative = _bare_size(context, old) > limit * _TALK_SHARE
    if (is_talkative or frees_little) and summary.saves_room(context, old):
        await _summarise(context, ask, emit, len(old), limit)
    else:
        _drop(context, stale, emit)
    if context.used() > limit:
        _drop(context, _oldest(context), emit)
    if context.used() > limit and summary.saves_room(context, history.entries):
        await _summarise(context, ask, emit, len(history.entries), limit)
    if (used := context.used()) > limit:
        raise Problem(
            f"The conversation needs about {used:,} tokens, and this model's context has room for "
            f"{limit:,}. Shorten the task or AGENTS.md, or raise the model's context size."
        )
    briefing.remind_of_the_todo_list(history, emit)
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


def _size(context: Context, entries: list[Entry], dropped: set[str]) -> int:
    return context.meter.of_request(context.prompt().request(entries, dropped))


def _bare_size(context: Context, entries: list[Entry]) -> int:
    dropped = context.history.dropped | set(_bulk(entries))
    return context.meter.of_messages(context.prompt().messages(entries, dropped))


def _staying(context: Context, going: set[str], used: int, room: int) -> set[str]:
    """Which keys of `going` are worth their room, if `used` tokens are taken without them."""
    history, staying = context.history, set[str]()
    gone = history.dropped | going
    bare = _size(context, history.entries, gone)
    for ceiling, keys in working_set.wanted(history):
        more = staying | set(keys)
        cost = _size(context, history.entries, history.dropped | (going - more)) - bare
        if used + cost <= room * ceiling:
            staying = more
    return staying


def _stale(context: Context) -> list[str]:
    """What earlier tasks left, if that frees enough, and else all but the working set."""
    history, entries = context.history, context.history.entries
    answered = entries[: len(entries) - len(working_set.unanswered(entries))]
    bulk = [key for key in _bulk(answered) if key not in history.dropped]
    used = _size(context, entries, history.dropped | set(bulk))
    staying = _staying(context, set(bulk), used, context.room)
    stale = [key for key in bulk if key not in staying]
    earlier = [key for key in stale if not history.is_of_this_task(key)]
    left = _size(context, entries, history.dropped | set(earlier))
    return earlier if left <= context.room * _ENOUGH else stale


def _oldest(context: Context) -> list[str]:
    """The last resort, which spares nothing."""
    history, going = context.history, list[str]()
    for key in _bulk(history.entries):
        if _size(context, history.entries, history.dropped | set(going)) <= context.room:
            break
        going += [key] * (key not in history.dropped)
    return going


def _drop(context: Context, keys: list[str], emit: Listener) -> None:
    if not keys:
        return
    before = context.used()
    emit(Compacted(tuple(keys)))
    messages = counted(len({key.partition("/")[0] for key in keys}), "earlier message")
    text = f"The context was full. Dropped thinking and output from {messages}, about "
    emit(Notice(f"{text}{max(before - context.used(), 0):,} tokens.{_kept_files(context)}"))


async def _summarise(
    context: Context, ask: summary.Ask, emit: Listener, cut: int, room: int, focus: str = ""
) -> None:
    """The entries before `cut` give way to a summary, but for the working set."""
    history = context.history
    old, rest = history.entries[:cut], history.entries[cut:]
    emit(Waiting("summarising the conversation"))
    # As they stand, the server has them in its cache. A summary needs less room than a reply.
    fits = _size(context, old, history.dropped) <= (context.room + context.model.window) / 2
    unsent = history.dropped if fits else history.dropped | set(_bulk(old))
    text = await summary.write(context, ask, old, unsent, focus)
    used = _size(context, [Nudge("", text), *rest], history.dropped)
    staying = _staying(context, set(_bulk(old)), used, room) - history.dropped
    owners = {key.partition("/")[0] for key in staying}
    carried = _with_their_results(old, owners)
    dropped = tuple(key for key in _bulk(carried) if key not in staying)
    emit(Compacted(dropped, text, id_of(rest[0]) if rest else "", tuple(map(id_of, carried))))
    now = f"The context holds about {context.used():,} tokens."
    emit(Notice(f"Summarised the earlier conversation.{_kept_files(context)} {now}"))


def _with_their_results(entries: list[Entry], ids: set[str]) -> list[Entry]:
    """Servers refuse a call that has no result after it."""
    calls = {c.id for e in entries if isinstance(e, Reply) and e.id in ids for c in e.calls}
    return [entry for entry in entries if id_of(entry) in ids | calls]


def _kept_files(context: Context) -> str:
    files = list(dict.fromkeys(view.name for view in shown_files.current(context.history)))
    more = f" and {len(files) - 6} more" if len(files) > 6 else ""
    return f" Kept {', '.join(files[:6])}{more}." if files else ""
