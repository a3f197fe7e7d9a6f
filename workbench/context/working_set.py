"""What the model still works with, and so what stays when the context is full.

All that stays is read again by the server, and what goes costs only a call to get back. So little
stays.
"""

from collections.abc import Iterator

from workbench.context import task_names
from workbench.context.context import Context
from workbench.context.history import Entry, History, id_of
from workbench.context.shown_files import (
    ShownFile,
    attachment_keys,
    current,
    images_key,
    with_edits,
)
from workbench.events import Reply, Shown, ToolResult, UserMessage

# How full the room may be with a thing in it, for that thing to stay.
_VITAL, _SPARE = 0.95, 0.4
_LATELY = 6  # replies
_OUTPUT_SECONDS, _LEAST_OUTPUT = 90, 4000  # for a slow server to read one result; bytes


def unanswered(entries: list[Entry]) -> list[Entry]:
    """The last reply, and all that the model has not seen yet."""
    replies = (at for at in reversed(range(len(entries))) if isinstance(entries[at], Reply))
    return entries[next(replies, 0) :]


def wanted(history: History) -> Iterator[tuple[float, tuple[str, ...]]]:
    """Each thing's ceiling and the keys that it needs, the most wanted first."""
    vital, others = _files(history)
    yield from ((_VITAL, with_edits(history, view)) for view in vital)
    yield from ((_VITAL, (key,)) for key in _guidance(history))
    results = [entry for entry in history.entries if isinstance(entry, ToolResult)]
    failures = [r.call_id for r in results if r.state == "failed" and not r.seen]
    yield from ((_SPARE, (key,)) for key in failures[-1:] if history.age(key) <= _LATELY)
    yield from ((_SPARE, with_edits(history, view)) for view in others)


def output_bytes(context: Context, *shares: float) -> list[int]:
    """The room for new output: each share, or less where it would push out a file being edited.

    On a slow server it is less again, since the model can ask for the rest.
    """
    history = context.history
    held = (view for view in _files(history)[0] if view.name in {*history.edited, *history.pinned})
    taken = sum(context.meter.of_text(view.text) for view in held) / max(context.spare_tokens(), 1)
    sizes = [
        context.spare_bytes(min(share, max(_VITAL - 0.15 - taken, share / 3))) for share in shares
    ]
    in_time = max(context.pace * _OUTPUT_SECONDS, _LEAST_OUTPUT) if context.pace else sizes[0]
    return [int(size * min(in_time / sizes[0], 1)) for size in sizes]


def _files(history: History) -> tuple[list[ShownFile], list[ShownFile]]:
    """The vital ones, and then the others that this task used lately."""
    views = sorted(current(history), key=lambda v: (history.idle(v.name), history.age(v.key)))
    paths = tuple(
        f"/{path.removeprefix('./').lstrip('@')}"
        for path, _ in task_names.places(history.task_text)
    )
    last_edit = min(map(history.idle, history.edited), default=0)
    unedited = [v for v in views if v.name not in history.edited]
    edited = [v for v in views if v.name in history.edited]
    vital = [
        *(view for view in views if view.name in history.pinned),
        *(view for view in edited if history.idle(view.name) == last_edit),
        *{v.name: v for v in views[::-1] if f"/{v.name}".endswith(paths)}.values(),
        *(view for view in unedited if history.age(view.key) <= 1 and last_edit),
    ]
    # A file that was read and not yet edited may be next, while an edited one may be finished.
    lately = [v for v in (*unedited, *edited) if history.idle(v.name) <= _LATELY]
    return vital, [view for view in lately if view not in vital]


def _guidance(history: History) -> Iterator[str]:
    """What the user gave for this task: instructions, skills, logs and pictures."""
    for entry in reversed(history.entries):
        key = id_of(entry)
        match entry:
            case _ if not history.is_of_this_task(key):
                return
            case Shown() if entry.attachment.kind == "instructions":
                yield key
            case ToolResult(lasting=True):
                yield key
            case UserMessage():
                for part, given in attachment_keys(entry):
                    is_fresh = history.age(key) <= _LATELY and given.kind != "map"
                    yield from [part] * (given.kind == "setting" or (is_fresh and not given.seen))
                yield from [images_key(entry)] * (history.age(key) <= _LATELY)
