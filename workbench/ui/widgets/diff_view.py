"""Pages that show diffs, with keys for hunks, context and layout."""

from textual.binding import Binding
from textual.message import Message

from workbench.edits import diffs
from workbench.review import render
from workbench.review.proposals import Command, Commit, Edit, Move, Proposal, Removal
from workbench.ui.widgets import blocks
from workbench.ui.widgets.diff_blocks import DiffDisplay, HunkRows
from workbench.ui.widgets.pages import Block, Pages

Part = Block | DiffDisplay


def parts_of(proposal: Proposal, context: int = diffs.CONTEXT) -> list[Part]:
    """Slow for a big file, so call it in a thread."""
    if isinstance(proposal, Edit) or (isinstance(proposal, Removal) and proposal.before):
        diff = diffs.compare(proposal.before, proposal.after if isinstance(proposal, Edit) else "")
        return [DiffDisplay(proposal.path, diff, context=context).prepare()]
    if isinstance(proposal, Commit):
        subject, _, body = proposal.message.partition("\n")
        files, shown = render.committed_files(proposal), list[Part]()
        for path, text in proposal.diffs.items():
            shown += [*blocks.heading(render.name(path)), *blocks.code(text, "diff")]
        return [
            blocks.Plain(subject, "bold", " "),
            *(blocks.plain(body, sign=" ") if body else []),
            *blocks.plain("\n".join(["", *files]), "muted", " ", exact=True),
            *shown,
        ]
    text = render.body(proposal)
    if isinstance(proposal, Move | Removal):
        return [*blocks.plain(text or "(an empty folder)", exact=True)]
    return [*blocks.code(text, "sh" if isinstance(proposal, Command) else "")]


def parts_of_all(changes: list[Proposal]) -> list[Part]:
    return [p for one in changes for p in (*blocks.heading(render.heading(one)), *parts_of(one))]


class DiffView(Pages):
    BINDINGS = [
        Binding("right_square_bracket,ctrl+down", "hunk(1)", "Next hunk", id="diff_next"),
        Binding("left_square_bracket,ctrl+up", "hunk(-1)", "Previous hunk", id="diff_previous"),
        Binding("plus,ctrl+k", "context", "More context", id="diff_context"),
        Binding("vertical_line,ctrl+s", "layout", "Side by side or unified", id="diff_layout"),
    ]

    class Moved(Message):
        """Another part of it is in view."""

    class Pointed(Message):
        """The user has gone to another hunk."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[Block] = set()  # those whose last row has been on the screen
        self.part_starts: list[int] = []  # the first block of each part
        self._moved_to: object = None
        self.out_of_view = (0, 0)  # rows above and below
        self._heights: dict[int, list[int]] = {}  # of each block, by the width
        self.parts: list[Part] = []
        self._side_by_side = False
        self._hunk_starts: list[tuple[DiffDisplay, int, int]] = []  # hunk number, first block
        self._at = 0

    def show_parts(self, parts: list[Part], in_place: bool = False) -> None:
        self.parts = parts
        if not in_place:
            self._at, self.top, self.seen = 0, (0, 0), set()
        self.rebuild()

    def rebuild(self) -> None:
        self.blocks, self._hunk_starts, self._heights, self.part_starts = [], [], {}, []
        self._frame, self._moved_to = [], None
        for part in self.parts:
            self.part_starts.append(len(self.blocks))
            if isinstance(part, Block):
                self.blocks.append(part)
                continue
            part.side_by_side, last = self._side_by_side, None
            for block in part.blocks() or blocks.plain("(empty)", "muted"):
                if isinstance(block, HunkRows) and block.number not in (None, last):
                    last = block.number
                    self._hunk_starts.append((part, last or 0, len(self.blocks)))
                self.blocks.append(block)
        self._at = min(self._at, max(len(self._hunk_starts) - 1, 0))
        self._point()
        self.refresh(layout=True)

    def paint(self) -> None:
        super().paint()
        if not self.size.height:
            return
        places = [place for place, _, _ in self._frame]
        self.seen.update(self.blocks[i] for i, at in places if at == len(self.rows(i)) - 1)
        self.out_of_view = self._count_out_of_view()
        if (places, self.out_of_view) != self._moved_to:
            self._moved_to = places, self.out_of_view
            self.post_message(self.Moved())

    @property
    def blocks_in_view(self) -> range:
        return range(self._frame[0][0][0], self._frame[-1][0][0] + 1) if self._frame else range(0)

    def show_blocks(self, blocks: range) -> None:
        """Scroll to the first, unless all of them are in view."""
        shown = self.blocks_in_view
        if blocks.start <= shown.start or blocks.stop >= shown.stop:
            self.top = blocks.start, 0
        self.paint()

    def show_line(self, display: DiffDisplay, line: int) -> None:
        """Scroll to a line of the new file, counted from 0."""
        start = self.part_starts[[part is display for part in self.parts].index(True)]
        for index, block in enumerate(display.blocks(), start):
            if isinstance(block, HunkRows) and line in block.new_lines:
                width = max(self.size.width - 1, 8)
                row = block.rows_above(line, width, self.palette)
                self.top = self.before((index, row), self.size.height // 3)
        self.paint()

    def point_within(self, blocks: range) -> None:
        """Go to the first hunk among some blocks, without scrolling."""
        within = (at for at, hunk in enumerate(self._hunk_starts) if hunk[2] in blocks)
        self._at = next(within, self._at)
        self._point()

    def _count_out_of_view(self) -> tuple[int, int]:
        width = max(self.size.width - 1, 8)
        if not self._frame or self._frame[-1][0][0] >= len(self.blocks):
            return 0, 0
        if width not in self._heights:
            self._heights = {width: [block.height(width) for block in self.blocks]}
        heights, (first, above), (last, at) = self._heights[width], self.top, self._frame[-1][0]
        below = len(self.rows(last)) - at - 1
        return sum(heights[:first]) + above, below + sum(heights[last + 1 :])

    @property
    def hunk(self) -> tuple[DiffDisplay, int] | None:
        return self._hunk_starts[self._at][:2] if self._hunk_starts else None

    def _point(self) -> None:
        for part in self.parts:
            if isinstance(part, DiffDisplay):
                pointed = self.hunk and self.hunk[0] is part and len(part.diff.hunks) > 1
                part.current = self.hunk[1] if self.hunk and pointed else None
        for block in self.blocks:
            block.drawn = None
        self.paint()

    def action_hunk(self, step: int) -> None:
        if self._hunk_starts:
            self._at = max(min(self._at + step, len(self._hunk_starts) - 1), 0)
            self._point()
            self.show_block(self._hunk_starts[self._at][2], margin=2)
            self.post_message(self.Pointed())

    def action_context(self) -> None:
        for part in self.parts:
            if isinstance(part, DiffDisplay):
                part.context = min(part.context * 3, 10**7)
        self._rebuild_in_place()

    def action_layout(self) -> None:
        self._side_by_side = not self._side_by_side
        self._rebuild_in_place()

    def _rebuild_in_place(self) -> None:
        self.top = (0, 0)
        self.rebuild()
        self.action_hunk(0)
