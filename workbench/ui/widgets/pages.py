"""A scrolling view of blocks, on the Line API. Its cost depends on what is in view and no more.

Its position is a block and a row in it, so nothing off screen is ever measured.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from typing import Self, cast

from rich.segment import Segment
from rich.style import Style
from textual import events
from textual.binding import Binding
from textual.geometry import Region, Size
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from workbench.ui.themes import Palette, Themed
from workbench.ui.widgets import drawing

FRAME_SECONDS = 0.1
_SCROLLING_FRAME_SECONDS = 0.16  # such a frame repaints every row, and the model needs the CPU
_KEPT_BLOCKS = 300
_STRIDE = 1_000_000  # a selection counts rows as block × stride + row

Place = tuple[int, int]
Row = tuple[Place, Strip, str]  # with its mark in the last column


class Block:
    """A bounded piece of content that can draw itself at any width."""

    drawn: tuple[int, Palette, list[Strip]] | None = None

    @property
    def text(self) -> str:
        """What a search looks in."""
        return ""

    def height(self, width: int) -> int:
        """About how many rows it takes, without the cost of drawing it."""
        return sum(drawing.height(line, width) for line in self.text.removesuffix("\n").split("\n"))

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        raise NotImplementedError


class Pages(Widget, can_focus=True):
    BINDINGS = [
        Binding("up", "move(-1)", "Up", id="view_up"),
        Binding("down", "move(1)", "Down", id="view_down"),
        Binding("pageup", "page(-1)", "Page up", id="view_page_up"),
        Binding("pagedown", "page(1)", "Page down", id="view_page_down"),
        Binding("home", "edge(False)", "To the start", id="view_start"),
        Binding("end", "edge(True)", "To the end", id="view_end"),
    ]

    def __init__(
        self, blocks: Iterable[Block] = (), *, follows: bool = False, id: str | None = None
    ) -> None:
        super().__init__(id=id)
        self.blocks = list(blocks)
        self.follows = self.following = follows
        self.top: Place = (0, 0)
        self.sought = ""
        self.more_below = False
        self._frame: list[Row] = []
        self._painted_size = Size()
        self._finished: dict[Place, tuple[Row, Strip]] = {}
        self._style: Style | None = None  # while rows are rendered: it is slow to work out
        self._recent: deque[Block] = deque()
        self._frame_due = self._scrolled = False

    @property
    def palette(self) -> Palette:
        return cast(Themed, self.app).palette

    def replace(self, blocks: Iterable[Block]) -> None:
        self.blocks, self.top, self.following = list(blocks), (0, 0), self.follows
        self.paint()

    def folds_when_empty(self) -> None:
        self.add_class("folding", "empty")

    def changed(self, block: Block | None = None) -> None:
        """Paint soon. Painting is most of the cost of a stream, so it is done at a fixed rate."""
        if self.has_class("folding") and self.has_class("empty") == bool(self.blocks):
            self.set_class(not self.blocks, "empty")
        if block:
            block.drawn = None
        if not self._frame_due:
            self._frame_due = True
            self.set_timer(
                _SCROLLING_FRAME_SECONDS if self._scrolled else FRAME_SECONDS, self.paint
            )

    def rows(self, index: int, width: int = 0) -> list[Strip]:
        block, palette = self.blocks[index], self.palette
        width = max((width or self.size.width) - 1, 8)  # the last column shows the position
        if not block.drawn or block.drawn[:2] != (width, palette):
            if not block.drawn and not (self._recent and self._recent[-1] is block):
                self._recent.append(block)
            if len(self._recent) > _KEPT_BLOCKS:
                self._recent.popleft().drawn = None
            block.drawn = width, palette, block.draw(width, palette)
        return block.drawn[2]

    def _from(self, place: Place, width: int = 0) -> Iterator[tuple[Place, Strip]]:
        for index in range(place[0], len(self.blocks)):
            rows = self.rows(index, width)
            for at in range(place[1] if index == place[0] else 0, len(rows)):
                yield (index, at), rows[at]

    def before(self, place: Place, count: int) -> Place:
        index, at = place
        while at < count and index > 0:
            index -= 1
            at += len(self.rows(index))
        return index, max(at - count, 0)

    def paint(self) -> None:
        self._frame_due, self._painted_size = False, self.size
        if not (height := self._painted_size.height):  # hidden
            return
        rows = [] if self.following else list(islice(self._from(self.top), height + 1))
        self.more_below = len(rows) > height
        if not self.more_below:
            self.top, self.following = self.before((len(self.blocks), 0), height), self.follows
            rows = list(self._from(self.top))
        thumb = -1
        if self.more_below:
            thumb = min(height * self.top[0] // len(self.blocks), height - 2)
        elif self.top != (0, 0) and not self.follows:
            thumb = height - 1
        frame = [
            (place, self.decorated(place, strip), "▐" if y == thumb else " ")
            for y, (place, strip) in enumerate(rows[:height])
        ]
        if self.more_below:
            frame[-1] = (*frame[-1][:2], "↓")
        old, self._frame = self._frame, frame
        self._finished = {p: self._finished[p] for p, _, _ in frame if p in self._finished}
        dirty = [y for y in range(height) if old[y : y + 1] != frame[y : y + 1]]
        self._scrolled = len(dirty) == height
        if dirty:
            self.refresh(Region(0, dirty[0], self.size.width, dirty[-1] - dirty[0] + 1))

    def decorated(self, place: Place, strip: Strip) -> Strip:
        if self.sought and (at := strip.text.lower().find(self.sought)) >= 0:
            return drawing.painted(strip, at, at + len(self.sought), Style(reverse=True))
        return strip

    def refresh(self, *regions: Region, **how: bool) -> Self:
        if not regions:  # the size, style or selection has changed
            self._finished = {}
        return super().refresh(*regions, **how)

    def render_lines(self, crop: Region) -> list[Strip]:
        """A stream mostly moves rows up, so each is kept as Textual finished it, border and all."""
        # Not on Show or Resize: Textual skips them if its map was read just before the layout.
        if self._painted_size != self.size:
            self.paint()
        width = self.outer_size.width
        rows = dict(enumerate(self._frame[: self.size.height], self.gutter.top))
        lines = {
            y: kept[1]
            for y, row in rows.items()
            if (kept := self._finished.get(row[0]))
            and kept[0] == row
            and kept[1].cell_length == width
        }
        missing = [
            list(run) for found, run in groupby(crop.line_range, lines.__contains__) if not found
        ]
        self._style = self.rich_style if missing else None
        for run in missing:
            lines.update(
                zip(run, super().render_lines(Region(0, run[0], width, len(run))), strict=True)
            )
            self._finished |= {rows[y][0]: (rows[y], lines[y]) for y in run if y in rows}
        self._style = None
        return [lines[y].crop(*crop.column_span) for y in crop.line_range]

    def render_line(self, y: int) -> Strip:
        width, style = self.size.width, self._style or self.rich_style
        if y >= len(self._frame):
            return Strip.blank(width, style)
        (index, at), strip, mark = self._frame[y]
        line = index * _STRIDE + at
        if (selection := self.text_selection) and (span := selection.get_span(line)):
            stop = len(strip.text) if span[1] < 0 else span[1]
            strip = drawing.painted(strip, span[0], stop, Style(reverse=True))
        padding = Segment(" " * (width - 1 - strip.cell_length))
        segments = [*strip, padding, Segment(mark, self.palette.primary)]
        return Strip(Segment.apply_style(segments, style)).apply_offsets(0, line)

    def get_content_height(self, container: Size, viewport: Size, width: int) -> int:
        return sum(1 for _ in islice(self._from((0, 0), width), viewport.height))

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        lines = []
        start = divmod(selection.start.y, _STRIDE) if selection.start else self.top
        for (index, at), strip in self._from(start):
            span = selection.get_span(index * _STRIDE + at)
            if not span or (not selection.end and self._frame and (index, at) > self._frame[-1][0]):
                break
            lines.append(strip.text[span[0] : None if span[1] < 0 else span[1]].rstrip())
        return "\n".join(lines), "\n"

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def block_at(self, event: events.MouseEvent) -> int | None:
        offset = event.get_content_offset(self)
        if not offset or offset.y >= len(self._frame):
            return None
        index = self._frame[offset.y][0][0]
        return index if index < len(self.blocks) else None  # it may have gone since it was painted

    def show_block(self, index: int, margin: int = 0) -> None:
        """Scroll only if the block is not already in view."""
        end = index, max(len(self.rows(index)) - 1, 0)
        if not (self._frame and self._frame[0][0] <= (index, 0) and end <= self._frame[-1][0]):
            self.top, self.following = self.before((index, 0), margin), False
        self.paint()

    def find(self, sought: str, start: int, step: int) -> int | None:
        """Show the next block that holds the text, going round at the ends."""
        self.sought, count = sought.lower(), len(self.blocks)
        for index in ((start + step * n) % count for n in range(1, count + 1)):
            if self.sought in self.blocks[index].text.lower():
                hits = [n for n, r in enumerate(self.rows(index)) if self.sought in r.text.lower()]
                self.top, self.following = self.before((index, hits[0] if hits else 0), 2), False
                self.paint()
                return index
        self.paint()
        return None

    def action_move(self, rows: int) -> None:
        self.scroll_rows(rows)

    def action_page(self, pages: int) -> None:
        self.scroll_rows(pages * max(self.size.height - 2, 1))

    def action_edge(self, end: bool) -> None:
        self.top, self.following = (len(self.blocks) if end else 0, 0), False
        self.paint()

    def scroll_rows(self, rows: int) -> None:
        if rows < 0:
            self.top, self.following = self.before(self.top, -rows), False
        elif below := list(islice(self._from(self.top), rows + 1)):
            self.top = below[-1][0]
        self.paint()

    def on_mouse_scroll_up(self) -> None:
        self.scroll_rows(-3)

    def on_mouse_scroll_down(self) -> None:
        self.scroll_rows(3)
