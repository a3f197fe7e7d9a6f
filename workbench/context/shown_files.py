"""Which files, or lines of them, the prompt shows."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.context.history import Entry, History, id_of
from workbench.edits import line_numbers
from workbench.events import Attachment, Reply, Shown, ToolResult, UserMessage
from workbench.tools.tool import Part


@dataclass(frozen=True, slots=True)
class ShownFile:
    key: str  # what to drop, to be rid of it
    name: str
    version: str
    text: str
    part: Part | None = None
    written: bool = False  # it is the body of the model's own call

    @property
    def lines(self) -> list[str]:
        """Its lines, without the numbers that a read puts in front."""
        lines = self.text.split("\n")
        numbering = line_numbers.find(lines[:3])
        return numbering.removed(lines) if numbering else lines

    def covers(self, other: "ShownFile") -> bool:
        if not self.part or not other.part:
            return not self.part
        return self.part.first <= other.part.first and other.part.last <= self.part.last


def attachment_keys(message: UserMessage) -> list[tuple[str, Attachment]]:
    return [(f"{message.id}/{at}", given) for at, given in enumerate(message.attachments)]


def images_key(message: UserMessage) -> str:
    return f"{message.id}/images"


def every(history: History) -> list[ShownFile]:
    """Oldest first."""
    results = {e.call_id: e for e in history.entries if isinstance(e, ToolResult)}
    return [
        view
        for entry in history.entries
        for view in _of_entry(entry, results)
        if view.key not in history.dropped and view.key.partition("/")[0] not in history.dropped
    ]


def current(history: History) -> list[ShownFile]:
    """Oldest first, without those that a later one covers."""
    by_name: dict[str, list[ShownFile]] = {}
    found = []
    for view in reversed(every(history)):
        later = by_name.setdefault(view.name, [])
        if not any(other.covers(view) for other in later):
            later.append(view)
            found.append(view)
    return found[::-1]


def parts_of(history: History, name: str, version: str) -> list[Part]:
    views = (view for view in every(history) if (view.name, view.version) == (name, version))
    parts = [view.part for view in views]
    return [part for part in parts if part] if all(parts) else []


def with_edits(history: History, view: ShownFile) -> tuple[str, ...]:
    """The keys of a view and of the model's edits since. Empty if they no longer add up."""
    ids = [id_of(entry) for entry in history.entries]
    keys, known, reply = [view.key], view.version, ""
    for entry in history.entries[ids.index(view.key.partition("/")[0]) :]:
        if isinstance(entry, Reply):
            reply = entry.id
        elif isinstance(entry, ToolResult) and entry.seen.get(view.name, known) != known:
            if entry.tool == "read_file" or not entry.ok:  # it changed behind the model's back
                return ()
            keys += [reply, entry.call_id]
            known = entry.seen[view.name]
    return tuple(keys) if history.dropped.isdisjoint(keys) else ()


def attachments(history: History) -> Iterator[Attachment]:
    """All that the prompt still shows."""
    for entry in history.entries:
        if isinstance(entry, Shown) and entry.id not in history.dropped:
            yield entry.attachment
        elif isinstance(entry, UserMessage) and entry.id not in history.dropped:
            yield from (a for key, a in attachment_keys(entry) if key not in history.dropped)


def _of_entry(entry: Entry, results: dict[str, ToolResult]) -> Iterator[ShownFile]:
    match entry:
        case UserMessage() | Shown():
            keyed = (
                [(entry.id, entry.attachment)]
                if isinstance(entry, Shown)
                else attachment_keys(entry)
            )
            for key, given in keyed:
                for name, version in given.seen.items():
                    yield ShownFile(key, name, version, given.text, given.part)
        case ToolResult() if entry.tool == "read_file" or not entry.ok:  # A refusal may show it.
            for name, version in entry.seen.items():
                yield ShownFile(entry.call_id, name, version, entry.output, entry.part)
        case Reply():
            for call in entry.calls:
                if call.tool == "write_to_file" and (result := results.get(call.id)) and result.ok:
                    text = call.arguments["content"]
                    for name, version in result.seen.items():
                        yield ShownFile(entry.id, name, version, text, written=True)
