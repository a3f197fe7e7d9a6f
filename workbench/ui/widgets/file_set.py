"""Several files in one scroll, with a list beside it of which have been seen."""

from collections.abc import Iterator, Sequence
from posixpath import basename
from typing import Generic, TypeVar

from rich.cells import cell_len
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Horizontal
from textual.message import Message
from textual.strip import Strip

from workbench.ui.themes import Palette
from workbench.ui.widgets import drawing
from workbench.ui.widgets.diff_blocks import DiffDisplay, HunkRows
from workbench.ui.widgets.diff_view import DiffView, Part
from workbench.ui.widgets.listing import Item, Listing
from workbench.ui.widgets.pages import Block
from workbench.visible import one_line

_LIST_SHARE = 0.3  # of the width, at most
_LIST_MARGIN = 12  # columns beside a name, for its sign and its counts


class Section:
    """One file of a set."""

    def __init__(self, path: str, title: str = "", parts: Sequence[Part] = ()) -> None:
        self.path, self.title, self.parts = path, title, list(parts)
        self.notes: list[Part] = []  # shown above the parts
        self.seen = False  # Each of its changed lines has been on the screen.

    @property
    def display(self) -> DiffDisplay | None:
        return next((part for part in self.parts if isinstance(part, DiffDisplay)), None)

    @property
    def mark(self) -> tuple[str, str]:
        """Its sign in the list, and the sign's tone."""
        if self.display and self.display.findings:
            return "✗", "error"
        return ("·", "muted") if self.seen else ("●", "primary")


class _Heading(Block):
    def __init__(self, section: Section, is_current: bool) -> None:
        self.section, self.is_current = section, is_current

    @property
    def text(self) -> str:
        return self.section.title

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        style = palette.bold + palette.primary if self.is_current else palette.bold
        rows = drawing.folded(Text(self.section.title.expandtabs(1), style), width - 2)
        rows = drawing.with_gutter(rows, "▸ " if self.is_current else "  ", style)
        return [drawing.filled(row, width, palette.surface) for row in rows]


class _Entry(Item):
    def __init__(self, section: Section) -> None:
        self.section = section

    def lines(self, width: int, palette: Palette) -> list[Text]:
        sign, tone = self.section.mark
        diff = self.section.display.diff if self.section.display else None
        counts = drawing.counts(diff.added, diff.removed, palette) if diff else Text()
        room, name = width - 2 - len(counts), one_line(self.section.path)
        if cell_len(name) > room:
            name = basename(name)
        if cell_len(name) > room:  # The file's heading has the counts too.
            room, counts = width - 2, Text()
            name = drawing.tail(name, room)
        padding = " " * (room - cell_len(name))
        return [Text.assemble((f"{sign} ", getattr(palette, tone)), name, padding, counts)]


S = TypeVar("S", bound=Section)


class FileSet(Horizontal, Generic[S]):
    class Turned(Message):
        """Another file is the current one, or another part of the set is in view."""

    def __init__(self) -> None:
        super().__init__()
        self.view, self._list = DiffView(), Listing()
        self._list.can_focus, self._list.always_marked, self._list.display = False, True, False
        self.sections: list[S] = []
        self._at = 0
        self._first_parts: list[int] = []  # of each section, among the parts of the view

    def compose(self) -> ComposeResult:
        yield self._list
        yield self.view

    @property
    def current(self) -> S:
        return self.sections[self._at]

    def show(self, sections: Sequence[S], current: S | None = None) -> None:
        """The same sections again keep their place on the screen."""
        is_same = list(sections) == self.sections
        if not is_same:
            self.sections, self._at = list(sections), 0
        several = len(sections) > 1
        displays = [display for section in sections if (display := section.display)]
        digits = max((display.digits for display in displays), default=0)
        for display in displays:  # One scroll has one gutter, so that its code lines up.
            display.digits = digits
        parts: list[Part] = []
        self._first_parts = []
        for at, section in enumerate(sections):
            self._first_parts.append(len(parts))
            parts += [_Heading(section, at == self._at)] if several else []
            parts += section.notes + section.parts
        self._list.display = several
        self.set_class(several, "several")
        self._list.blocks = [_Entry(section) for section in sections]
        self._list.refresh(layout=True)
        self.on_resize()
        self.view.show_parts(parts, in_place=is_same)
        if current and (not is_same or current is not self.current):
            self.turn_to(current)
        else:
            self._make_current(self._at)

    def on_resize(self) -> None:
        longest = max((cell_len(section.path) for section in self.sections), default=0)
        widest = int(self.app.size.width * _LIST_SHARE) - 1  # The rule takes a column.
        self._list.styles.width = min(longest + _LIST_MARGIN, widest)

    def fit(self, rows: int) -> None:
        self.view.styles.max_height = self._list.styles.max_height = rows

    def turn_to(self, section: S) -> None:
        at = self.sections.index(section)
        self.view.show_blocks(self._blocks_of(at))
        self.view.point_within(self._blocks_of(at))
        self._make_current(at)

    def step(self, step: int) -> None:
        self.turn_to(self.sections[(self._at + step) % len(self.sections)])

    def _blocks_of(self, at: int) -> range:
        starts, firsts = self.view.part_starts, self._first_parts
        stop = starts[firsts[at + 1]] if at + 1 < len(firsts) else len(self.view.blocks)
        return range(starts[firsts[at]], stop)

    def _make_current(self, at: int) -> None:
        for place, is_current in ((self._at, False), (at, True)):
            if isinstance(heading := self.view.parts[self._first_parts[place]], _Heading):
                heading.is_current, heading.drawn = is_current, None
        self._at = self._list.cursor = at
        self.view.paint()
        if self._list.size.height:
            self._list.show_block(at, self._list.size.height // 2)
        self.post_message(self.Turned())

    def on_diff_view_moved(self, message: DiffView.Moved) -> None:
        message.stop()
        if not self.sections:  # They are still being read.
            return
        shown = self.view.blocks_in_view
        in_view = [
            at
            for at in range(len(self.sections))
            if (blocks := self._blocks_of(at)).start < shown.stop and shown.start < blocks.stop
        ]
        for at in in_view:
            self._note_seen(at)
        # An answer is for the current file, so that must not be one whose changes are out of view.
        in_view = [at for at in in_view if any(i in shown for i in self._changes_of(at))] or in_view
        if in_view and self._at not in in_view:
            self._make_current(in_view[0])
            self.view.point_within(self._blocks_of(in_view[0]))
        self._list.paint()
        self.post_message(self.Turned())

    def _changes_of(self, at: int) -> Iterator[int]:
        """Its blocks, but for the heading, the notes and the unchanged lines."""
        for index in self._blocks_of(at):
            block = self.view.blocks[index]
            is_changed = isinstance(block, HunkRows) and block.number is not None
            if is_changed or block in self.sections[at].parts:
                yield index

    def _note_seen(self, at: int) -> None:
        view = self.view
        self.sections[at].seen |= all(view.blocks[i] in view.seen for i in self._changes_of(at))
        self._list.blocks[at].drawn = None

    def on_diff_view_pointed(self, message: DiffView.Pointed) -> None:
        message.stop()
        for at, section in enumerate(self.sections):
            if self.view.hunk and section.display is self.view.hunk[0]:
                self._make_current(at)

    def on_listing_chosen(self, message: Listing.Chosen) -> None:
        message.stop()
        if message.item in self._list.blocks:
            self.turn_to(self.sections[self._list.blocks.index(message.item)])
