"""The queue's inbox: each task with its verdict, evidence, size and time, kept up to date."""

import asyncio
from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from workbench.problem import Problem
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.themes import Palette
from workbench.ui.widgets import verdicts
from workbench.ui.widgets.diff_view import DiffView, Part, parts_of_all
from workbench.ui.widgets.listing import Item, Listing
from workbench.visible import one_line

if TYPE_CHECKING:
    from workbench.session.queue import Queue
    from workbench.session.queue_rows import Row

_REFRESH_SECONDS, _CURSOR_SECONDS = 0.5, 0.05
_LOOKS = verdicts.LOOKS | {
    "failed": ("error", "✗ "),
    "question": ("warning", "! "),
    "running": ("primary", "▸ "),
}


class _RowItem(Item):
    def __init__(self, row: "Row") -> None:
        self.row = row

    def lines(self, width: int, palette: Palette) -> list[Text]:
        row = self.row
        style, sign = _LOOKS.get(row.status, ("muted", "  "))
        status = f"{sign}{row.status:<10}", getattr(palette, style)
        lines = [Text.assemble(f"{row.name:<4}", status, one_line(row.title))]
        if about := " · ".join(filter(None, [row.size, row.time, row.details])):
            lines.append(Text.assemble("      ", (about, palette.muted)))
        if row.warning:
            lines.append(Text.assemble("      ", (f"! {row.warning}", palette.warning)))
        return lines


class QueueInbox(Dialog[tuple[str, "Row | None"]]):
    """Answers with an action, and the row that it is for."""

    AUTO_FOCUS = "Listing"
    HINT = "Enter open · c commit · a land all green · r run · n send back · d drop"
    BINDINGS = [
        Binding("r", "pick('run')", "Run or stop the queue", id="queue_run"),
        Binding("c", "pick('commit')", "Open a task, to land it as a commit", id="queue_commit"),
        Binding("a", "pick('all')", "Land all that are green", id="queue_all"),
        Binding("pagedown", "scroll_diff(1)", priority=True),
        Binding("pageup", "scroll_diff(-1)", priority=True),
        Binding("n", "pick('reply')", "Send a task back, with words", id="queue_reply"),
        Binding("d,delete", "pick('drop')", "Drop a task", id="queue_drop"),
    ]

    def __init__(self, queue: "Queue", rows: list["Row"], start: int = 0) -> None:
        super().__init__("Queue")
        self.add_class("full")
        self._queue, self._rows = queue, rows
        self._listing = Listing(map(_RowItem, rows))
        self._listing.styles.max_height = "40vh"
        self._diff = DiffView()
        self._diff.can_focus = False
        self._shown: Row | None = None  # whose diff it is
        self._listing.cursor = start

    def contents(self) -> Iterable[Widget]:
        yield self._listing
        yield self._diff

    def on_mount(self) -> None:
        self.set_interval(_REFRESH_SECONDS, self._reload)
        self.set_interval(_CURSOR_SECONDS, self._follow_the_cursor)

    async def _follow_the_cursor(self) -> None:
        def parts(name: str) -> list[Part]:
            with suppress(Problem, OSError):  # Opening the task reports it.
                return parts_of_all(self._queue.changes(name))
            return []

        if (row := self._current) != self._shown:
            self._shown = row
            self._diff.show_parts(await asyncio.to_thread(parts, row.name) if row else [])

    def action_scroll_diff(self, pages: int) -> None:
        self._diff.action_page(pages)

    async def _reload(self) -> None:
        with suppress(Problem, OSError):  # The next action reports it.
            if (rows := await self._queue.rows()) != self._rows:
                name = self._current.name if self._current else ""
                self._rows, names = rows, [row.name for row in rows]
                self._listing.update(map(_RowItem, rows))
                self._listing.refresh(layout=True)
                if name in names:
                    self._listing.cursor = names.index(name)

    @property
    def _current(self) -> "Row | None":
        return item.row if isinstance(item := self._listing.current, _RowItem) else None

    def action_pick(self, action: str) -> None:
        self.answer((action, self._current))

    def on_listing_chosen(self, message: Listing.Chosen) -> None:
        message.stop()
        self.action_pick("open")
