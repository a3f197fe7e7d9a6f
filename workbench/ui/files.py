"""The Files pane: what was proposed, written or rejected, and each file's total change."""

import asyncio
from contextlib import suppress
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from workbench import events
from workbench.problem import Problem, explain
from workbench.tools.proposals import Command, Edit, Move, Proposal, Removal, Write, detail
from workbench.ui import blocks
from workbench.ui.call_record import SIGNS, CallRecord
from workbench.ui.diff_blocks import DiffDisplay
from workbench.ui.diff_view import Part
from workbench.ui.listing import Item, Listing
from workbench.ui.themes import Palette
from workbench.visible import one_line
from workbench.workspace import diffs, textfile, watcher
from workbench.workspace.checkpoints import Checkpoints
from workbench.workspace.paths import Workspace
from workbench.workspace.states import State, alike, examine


def parts_of(proposal: Proposal) -> list[Part]:
    if isinstance(proposal, Edit):
        return [DiffDisplay(proposal.path, diffs.compare(proposal.before, proposal.after))]
    if isinstance(proposal, Removal) and proposal.before:
        return [DiffDisplay(proposal.path, diffs.compare(proposal.before, ""))]
    if isinstance(proposal, Move | Removal):
        return [*blocks.plain(detail(proposal) or "(an empty folder)", exact=True)]
    return [*blocks.code(detail(proposal), "sh" if isinstance(proposal, Command) else "")]


def _line(
    sign: str, tone: str, path: str, counts: tuple[int, int] | None, width: int, palette: Palette
) -> Text:
    added, removed = counts or (0, 0)
    tail = Text.assemble(
        (f" +{added}" * bool(added), palette.success),
        (f" −{removed}" * bool(removed), palette.error),
    )
    name, room = one_line(path), width - 2 - len(tail)
    while cell_len(name) > room and len(name) > 2:  # the end of a path tells more than its start
        name = "…" + name[2:]
    return Text.assemble(
        (f"{sign} ", getattr(palette, tone)), name, " " * (room - cell_len(name)), tail
    )


class ProposalItem(Item):
    """A write that is streaming, waiting, or never landed."""

    def __init__(self, record: CallRecord) -> None:
        self.record = record

    @property
    def path(self) -> str:
        proposal = self.record.proposal
        return (
            proposal.path if isinstance(proposal, Write) else self.record.argument("path").strip()
        )

    def lines(self, width: int, palette: Palette) -> list[Text]:
        proposal, counts = self.record.proposal, (self.record.line_counts.get("content", 0), 0)
        if isinstance(proposal, Edit):
            diff = diffs.compare(proposal.before, proposal.after)
            counts = diff.added, diff.removed
        return [_line(*SIGNS[self.record.state], self.path, counts, width, palette)]

    def parts(self) -> list[Part]:
        record = self.record
        return parts_of(record.proposal or Edit(self.path, None, record.argument("content")))


class FileItem(Item):
    """A file that was changed, compared with how it was when the conversation first touched it."""

    def __init__(self, workspace: Workspace, path: str, first: State | None) -> None:
        self._workspace, self.path, self.first = workspace, path, first
        self.last: State | None = None
        self._status: tuple[str, bool, tuple[int, int] | None] | None = None

    @property
    def differs(self) -> bool:
        return not alike(examine(self._workspace.root / self.path)[0], self.first)

    def forget(self) -> None:
        self._status = self.drawn = None

    def lines(self, width: int, palette: Palette) -> list[Text]:
        sign, by_hand, counts = self._status = self._status or self._look()
        tone = {"A": "success", "D": "error", "M": "primary"}.get(sign, "muted")
        return [_line(sign, tone, self.path + " (edited since)" * by_hand, counts, width, palette)]

    def _look(self) -> tuple[str, bool, tuple[int, int] | None]:
        now, counts = self.last, None
        with suppress(Problem, OSError):
            now = examine(self._workspace.root / self.path)[0]
            diff = self._diff()
            counts = diff.added, diff.removed
        sign = "=" if alike(now, self.first) else "A" if not self.first else "D" if not now else "M"
        return sign, not alike(now, self.last), counts

    def _diff(self) -> diffs.Diff:
        with Checkpoints(self._workspace.root).open() as ledger:
            old = ledger.content(self.first)
        state, new = examine(self._workspace.root / self.path)
        if (
            old is None
            or (state and new is None)
            or max(len(old), len(new or b"")) > textfile.MAX_BYTES
        ):
            raise Problem(f"{self.path} is too large to compare, or its checkpoint was pruned.")
        encoding = self._workspace.encoding
        return diffs.compare(
            *(textfile.decode(data, self.path, encoding) for data in (old, new or b""))
        )

    def parts(self) -> list[Part]:
        try:
            display = DiffDisplay(self.path, self._diff())
        except (Problem, OSError) as error:
            return [*blocks.plain(explain(error), "muted")]
        return [display] if display.diff.hunks else [*display.content()]


class Files(Listing):
    BORDER_TITLE = "Files"
    BINDINGS = [Binding("r,ctrl+z", "revert", "Revert this file", id="files_revert")]

    class RevertAsked(Message):
        def __init__(self, item: FileItem) -> None:
            super().__init__()
            self.item = item

    class ChangedOnDisk(Message):
        def __init__(self, path: str) -> None:
            super().__init__()
            self.path = path

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(follows=True, id="files")
        self._workspace = workspace
        self._watch_due = False
        self.clear()

    def clear(self) -> None:
        self.blocks, self.top, self.following = [], (0, 0), True
        self.files: dict[str, FileItem] = {}
        self._proposals: dict[str, ProposalItem] = {}

    def show(self, event: events.Event, record: CallRecord | None) -> None:
        if isinstance(event, events.FilesChanged):
            for change in event.changes:
                if any(state and not state.is_folder for state in (change.before, change.after)):
                    self._file(change.path, change.before).last = change.after
            self._watch_soon()
        elif isinstance(event, events.Discarded):
            for item in list(self._proposals.values()):
                self._remove(item)
        elif record and (isinstance(record.proposal, Write) or "content" in record.pieces):
            self._proposal(record)
        else:
            return
        self.changed()

    def _file(self, path: str, first: State | None) -> FileItem:
        if path not in self.files:
            self.files[path] = FileItem(self._workspace, path, first)
            self.blocks.append(self.files[path])
        self.files[path].forget()
        return self.files[path]

    def _proposal(self, record: CallRecord) -> None:
        if record.id not in self._proposals:
            self._proposals[record.id] = ProposalItem(record)
            self.blocks.append(self._proposals[record.id])
        item = self._proposals[record.id]
        item.drawn = None
        if record.state == "waiting":
            self._watch_soon()
        elif record.result and (record.state == "done" or not record.proposal):
            self._remove(item)
        elif record.result:  # it never landed, so its diff stays to be looked at
            del self._proposals[record.id]

    def _remove(self, item: ProposalItem) -> None:
        del self._proposals[item.record.id]
        self.blocks.remove(item)

    def _watch_soon(self) -> None:
        if not self._watch_due:
            self._watch_due = True
            self.run_worker(self._follow_disk(), group="watch", exclusive=True)

    async def _follow_disk(self) -> None:
        await asyncio.sleep(0.05)  # a burst of changes then starts one watcher
        self._watch_due = False
        root = self._workspace.root
        paths = [
            *self.files,
            *(item.path for item in self._proposals.values() if item.record.proposal),
        ]

        def changed(path: Path) -> None:
            name = path.relative_to(root).as_posix()
            if name in self.files:
                self.files[name].forget()
                self.changed()
            self.post_message(self.ChangedOnDisk(name))

        await watcher.watch({root / path for path in paths}, changed)

    def action_revert(self) -> None:
        if isinstance(item := self.current, FileItem):
            self.post_message(self.RevertAsked(item))
