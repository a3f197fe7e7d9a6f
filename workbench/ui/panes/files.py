"""The Files pane: what was proposed, written or rejected, and each file's total change."""

import asyncio
import posixpath
from collections.abc import Callable
from pathlib import Path

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding
from textual.message import Message

from workbench import events
from workbench.edits import diffs
from workbench.problem import Problem, explain
from workbench.review.proposals import Edit, Write
from workbench.session.changed_files import ChangedFile, Standing
from workbench.ui.panes.call_record import SIGNS, CallRecord
from workbench.ui.themes import Palette
from workbench.ui.widgets import blocks, drawing
from workbench.ui.widgets.diff_blocks import DiffDisplay
from workbench.ui.widgets.diff_view import Part, parts_of
from workbench.ui.widgets.listing import Item, Listing
from workbench.ui.widgets.pages import FRAME_SECONDS
from workbench.visible import one_line
from workbench.workspace import watcher
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

_KINDS = {
    "same": ("=", "muted"),
    "added": ("A", "success"),
    "deleted": ("D", "error"),
    "modified": ("M", "primary"),
}


class _Entry(Item):
    """Drawing never waits for a diff: it asks for one, and shows what is known meanwhile."""

    def __init__(self, want: Callable[["_Entry"], None], standing: Standing) -> None:
        self._want, self.standing = want, standing
        self.measured = False

    def measure(self) -> Standing:
        """Runs in a thread."""
        raise NotImplementedError

    def forget(self) -> None:
        self.measured, self.drawn = False, None

    def line(self, sign: str, tone: str, name: str, width: int, palette: Palette) -> Text:
        if not self.measured:
            self._want(self)
        tail = drawing.counts(self.standing.added, self.standing.removed, palette)
        room = width - 2 - len(tail)
        name = drawing.tail(one_line(name), room)
        return Text.assemble(
            (f"{sign} ", getattr(palette, tone)), name, " " * (room - cell_len(name)), tail
        )


class ProposalItem(_Entry):
    """A write that is streaming, waiting, or never landed."""

    def __init__(self, want: Callable[[_Entry], None], record: CallRecord) -> None:
        super().__init__(want, Standing("modified"))
        self.record = record

    @property
    def path(self) -> str:
        proposal = self.record.proposal
        return (
            proposal.path if isinstance(proposal, Write) else self.record.argument("path").strip()
        )

    def measure(self) -> Standing:
        if isinstance(proposal := self.record.proposal, Edit):
            diff = diffs.compare(proposal.before, proposal.after)
            return Standing("modified", added=diff.added, removed=diff.removed)
        return self.standing

    def lines(self, width: int, palette: Palette) -> list[Text]:
        if not isinstance(self.record.proposal, Edit):
            self.standing = Standing("added", added=self.record.line_counts.get("content", 0))
            self.measured = True
        return [self.line(*SIGNS[self.record.state], self.path, width, palette)]

    def parts(self) -> list[Part]:
        record = self.record
        return parts_of(record.proposal or Edit(self.path, None, record.argument("content")))


class FileItem(_Entry):
    """A file that was changed, compared with how it was when the conversation first touched it."""

    def __init__(self, want: Callable[[_Entry], None], file: ChangedFile) -> None:
        super().__init__(want, Standing(file.kind(file.last)))
        self.file, self.path = file, file.path

    def measure(self) -> Standing:
        return self.file.standing()

    def lines(self, width: int, palette: Palette) -> list[Text]:
        name = f"{self.path} (edited since)" if self.standing.edited_since else self.path
        return [self.line(*_KINDS[self.standing.kind], name, width, palette)]

    def parts(self) -> list[Part]:
        try:
            display = DiffDisplay(self.path, self.file.diff()).prepare()
        except (Problem, OSError) as error:
            return [*blocks.plain(explain(error), "muted")]
        return [display] if display.diff.hunks else [*display.content()]


class DraftItem(_Entry):
    """A file that has changed in the draft only. The Tool calls pane has each step."""

    def __init__(self, want: Callable[[_Entry], None], path: str) -> None:
        super().__init__(want, Standing("modified"))
        self.path, self.measured = path, True

    def lines(self, width: int, palette: Palette) -> list[Text]:
        return [self.line("◇", "primary", f"{self.path} (draft)", width, palette)]


class Files(Listing):
    BORDER_TITLE = "Files"
    BINDINGS = [Binding("r,ctrl+z", "revert", "Revert this file", id="files_revert")]

    class RevertAsked(Message):
        def __init__(self, file: ChangedFile) -> None:
            super().__init__()
            self.file = file

    class ChangedOnDisk(Message):
        def __init__(self, paths: set[str]) -> None:
            super().__init__()
            self.paths = paths

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(follows=True, id="files")
        self._workspace = workspace
        self._watch_due = self._listing_due = False
        self._touched: set[str] = set()
        self._wanted: asyncio.Queue[_Entry] = asyncio.Queue()
        self.clear()

    def on_mount(self) -> None:
        self.run_worker(self._measure())

    def _want(self, entry: _Entry) -> None:
        entry.measured = True  # so that a change from now on asks again
        self._wanted.put_nowait(entry)

    async def _measure(self) -> None:
        while True:
            entry = await self._wanted.get()
            entry.standing = await asyncio.to_thread(entry.measure)
            self.changed(entry)

    def clear(self) -> None:
        self.blocks, self.top, self.following = [], (0, 0), True
        self._entries: list[FileItem | ProposalItem | DraftItem] = []
        self.files: dict[str, FileItem] = {}
        self._proposals: dict[str, ProposalItem] = {}
        self._drafted: set[str] = set()

    def show(self, event: events.Event, record: CallRecord | None) -> None:
        if isinstance(event, events.FilesChanged):
            for change in event.changes:
                if any(state and not state.is_folder for state in (change.before, change.after)):
                    self._file(change)
            self._watch_soon()
        elif isinstance(event, events.Drafted):
            new = [path for path in event.paths if path not in self._drafted]
            self._entries += [DraftItem(self._want, path) for path in new]
            self._drafted.update(new)
        elif isinstance(event, events.DraftEnded) and event.outcome != "kept":
            self._drafted.clear()
            self._entries = [item for item in self._entries if not isinstance(item, DraftItem)]
        elif isinstance(event, events.Discarded):
            for item in list(self._proposals.values()):
                self._remove(item)
        elif record and (isinstance(record.proposal, Write) or "content" in record.pieces):
            self._proposal(record)
        else:
            return
        if not self._listing_due:
            self._listing_due = True
            self.set_timer(FRAME_SECONDS / 2, self._list)

    def _list(self) -> None:
        """A path is listed once: as it is proposed now, or else as it changed, or was refused."""
        self._listing_due = False

        def rank(item: _Entry) -> int:
            if isinstance(item, ProposalItem):
                return 3 if item.record.id in self._proposals else 0
            return 2 if isinstance(item, DraftItem) else 1

        by_path: dict[str, _Entry] = {}
        for item in self._entries:
            if item.path not in by_path or rank(item) >= rank(by_path[item.path]):
                by_path[item.path] = item
        count = len(self.blocks)
        self.update(by_path.values())
        if count != len(self.blocks):
            self.refresh(layout=True)

    def _file(self, change: Change) -> None:
        item = self.files.get(change.path)
        first = item.file.first if item else change.before
        file = ChangedFile(self._workspace, change.path, first, change.after)
        if item:
            item.file = file
            item.forget()
        else:
            self.files[file.path] = FileItem(self._want, file)
            self._entries.append(self.files[file.path])

    def _proposal(self, record: CallRecord) -> None:
        if record.id not in self._proposals:
            self._proposals[record.id] = ProposalItem(self._want, record)
            self._entries.append(self._proposals[record.id])
        item = self._proposals[record.id]
        item.forget()
        if record.state == "waiting":
            self._watch_soon()
        elif record.result and (record.state == "done" or not record.proposal):
            self._remove(item)
        elif record.result:  # it never landed, so its diff stays to be looked at
            del self._proposals[record.id]

    def _remove(self, item: ProposalItem) -> None:
        del self._proposals[item.record.id]
        self._entries.remove(item)

    def _watch_soon(self) -> None:
        if not self._watch_due:
            self._watch_due = True
            self.run_worker(self._follow_disk(), group="watch", exclusive=True)

    async def _follow_disk(self) -> None:
        await asyncio.sleep(0.05)  # a burst of changes then starts one watcher
        self._watch_due = False
        root = self._workspace.root
        proposed = (item.path for item in self._proposals.values() if item.record.proposal)
        names = {*self.files, *proposed}

        def changed(path: Path) -> None:
            if (name := path.relative_to(root).as_posix()) in names:
                if not self._touched:
                    self.call_later(self._report_touched)
                self._touched.add(name)

        def folders() -> set[Path]:
            wanted = {root / folder for folder in set(map(posixpath.dirname, names))}
            return {folder for folder in wanted if folder.is_dir()}

        await watcher.watch(await asyncio.to_thread(folders), changed)

    def _report_touched(self) -> None:
        touched, self._touched = self._touched, set()
        for name in touched & self.files.keys():
            self.files[name].forget()
        self.changed()
        self.post_message(self.ChangedOnDisk(touched))

    def action_revert(self) -> None:
        if isinstance(item := self.current, FileItem):
            self.post_message(self.RevertAsked(item.file))
