"""A diff as blocks. Rows are coloured only when they come into view."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice, zip_longest

from rich.style import Style
from rich.text import Text
from textual.strip import Strip

from workbench.edits import diffs
from workbench.review import render
from workbench.ui.themes import Palette
from workbench.ui.widgets import drawing, highlighting
from workbench.ui.widgets.blocks import MAX_LINES, Plain
from workbench.ui.widgets.pages import Block
from workbench.visible import counted
from workbench.workspace import textfile

_EXACT_LINES = 1500  # so far, lexing starts at the top; beyond, a little above the block
_RUN_UP = 60
_UNRUN = "  ○ no test ran this"


class _Side:
    """One version of the file."""

    def __init__(self, lines: list[str], language: str) -> None:
        self.lines, self._language = lines, language
        self._tokens: dict[int, highlighting.Tokens] = {}
        self._from_top: Iterator[tuple[int, highlighting.Tokens]] | None = None

    def bare(self, at: int) -> str:
        return render.line(self.lines[at].rstrip("\r\n"))

    def heights(self, span: range, width: int) -> Iterator[int]:
        for at in span:
            is_short = len(self.lines[at]) <= width and self.lines[at].isascii()
            yield 1 if is_short else drawing.height(self.bare(at), width)

    def widest(self, span: range) -> float:
        """The width from which none of these lines wraps, as far as that is cheap to tell."""
        lines = self.lines[span.start : span.stop]
        return max(map(len, lines), default=0) if all(map(str.isascii, lines)) else math.inf

    def is_blank(self, span: range, offset: int) -> bool:
        return offset >= len(span) or render.is_blank(self.lines[span[offset]])

    def tokens(self, at: int) -> highlighting.Tokens:
        if at not in self._tokens and at < _EXACT_LINES:
            self._from_top = self._from_top or self._lexed(range(_EXACT_LINES))
            while at not in self._tokens:
                self._tokens.update(islice(self._from_top, 1))
        elif at not in self._tokens:
            above = range(at - _RUN_UP, at)
            start = next(
                (n for n in above if not self.lines[n - 1].strip() and self.lines[n][0].strip()), at
            )
            self._tokens = dict(self._lexed(range(start, at + 2 * MAX_LINES))) | self._tokens
        return self._tokens[at]

    def _lexed(self, span: range) -> Iterator[tuple[int, highlighting.Tokens]]:
        lines = [self.bare(at) for at in span if at < len(self.lines)]
        return enumerate(highlighting.lex(lines, self._language), span.start)


@dataclass
class DiffDisplay:
    """How one diff is shown. Its blocks read this as they draw."""

    path: str
    diff: diffs.Diff
    side_by_side: bool = False
    context: int = diffs.CONTEXT
    current: int | None = None
    dropped: set[int] = field(default_factory=set)
    remarks: dict[tuple[str, int], list[str]] = field(default_factory=dict)  # by side and line
    findings: dict[int, list[str]] = field(default_factory=dict)  # a trial's, by new line
    unrun: set[int] = field(default_factory=set)  # the new lines that no test ran
    unneeded: set[int] = field(default_factory=set)  # the hunks that the fix does not need

    def __post_init__(self) -> None:
        language = highlighting.language_of(self.path)
        sides = [self.diff.old, self.diff.new]
        if all(lines and lines[0].startswith("\ufeff") for lines in sides):  # so it is no change
            sides = [[lines[0][1:] or "\n", *lines[1:]] for lines in sides]
        self.old, self.new = (_Side(lines, language) for lines in sides)
        self.digits = len(str(max(len(self.diff.old), len(self.diff.new))))
        self._blocks: dict[tuple[bool, int], list[Block]] = {}

    def prepare(self) -> "DiffDisplay":
        """Make the blocks and lex down to the first hunk, which is too slow for a frame."""
        self.blocks()
        for hunk in self.diff.hunks[:1]:
            for side, span in ((self.old, hunk.old), (self.new, hunk.new)):
                if side.lines:
                    side.tokens(min(span.start, len(side.lines) - 1))
        return self

    def blocks(self) -> list[Block]:
        if (layout := (self.side_by_side, self.context)) not in self._blocks:
            self._blocks = {layout: self._lay_out()}
        return self._blocks[layout]

    def _lay_out(self) -> list[Block]:
        shown: list[Block] = []
        expected = 0
        for number, hunk in self.diff.walk(self.context if self.diff.hunks else 0):
            # One unchanged line is shown, since a note that it is left out would take its row.
            if hunk.old.start == expected + 1 and self.context:
                old, new = (range(side.start - 1, side.start) for side in (hunk.old, hunk.new))
                shown += self._rows(None, diffs.Hunk(old, new), "both", 1)
            elif hunk.old.start > expected:
                shown.append(_Gap(hunk.old.start - expected))
            expected = hunk.old.stop
            if number is None or self.side_by_side:
                parts = [("both", max(len(hunk.old), len(hunk.new)))]
            else:
                parts = [("old", len(hunk.old)), ("new", len(hunk.new))]
            for side, count in parts:
                shown += self._rows(number, hunk, side, count)
        return shown

    def _rows(self, number: int | None, hunk: diffs.Hunk, side: str, count: int) -> Iterator[Block]:
        def blank(offset: int) -> bool:
            old = side == "new" or self.old.is_blank(hunk.old, offset)
            return old and (side == "old" or self.new.is_blank(hunk.new, offset))

        start = 0
        foldable = range(count if count >= render.BLANK_LINES else 0)
        runs = [list(run) for is_blank, run in groupby(foldable, blank) if is_blank]
        folds = [range(run[0], run[-1] + 1) for run in runs if len(run) >= render.BLANK_LINES]
        for fold in [*folds, range(count, count)]:
            for at in range(start, fold.start, MAX_LINES):
                yield HunkRows(self, number, hunk, side, range(at, min(at + MAX_LINES, fold.start)))
            if fold:
                yield HunkRows(self, number, hunk, side, fold, folded=True)
            start = fold.stop

    def content(self) -> list[Block]:
        """The new file, whole and unmarked."""
        lines = range(len(self.diff.new))
        whole = diffs.Hunk(lines, lines)
        return [
            HunkRows(self, None, whole, "new", lines[at : at + MAX_LINES])
            for at in lines[::MAX_LINES]
        ]


class _Gap(Block):
    def __init__(self, lines: int) -> None:
        self._lines = lines

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        return [
            drawing.clipped(
                Text(f"  ⋯ {counted(self._lines, 'unchanged line')}", palette.muted), width
            )
        ]


class HunkRows(Block):
    def __init__(
        self,
        display: DiffDisplay,
        number: int | None,
        hunk: diffs.Hunk,
        side: str,
        offsets: range,
        folded: bool = False,
    ) -> None:
        """`folded` lines are all blank, and take one row."""
        self._display, self._hunk, self._side, self._offsets = display, hunk, side, offsets
        self.number, self._folded = number, folded
        rows = slice(offsets.start, offsets.stop)
        self._widest = max(display.old.widest(hunk.old[rows]), display.new.widest(hunk.new[rows]))

    @property
    def new_lines(self) -> range:
        lines = self._hunk.new[self._offsets.start : self._offsets.stop]
        return range(0) if self._side == "old" else lines

    def rows_above(self, line: int, width: int, palette: Palette) -> int:
        above = self._offsets[: line - self.new_lines.start]
        part = HunkRows(self._display, self.number, self._hunk, self._side, above, self._folded)
        return len(part.draw(width, palette))

    def height(self, width: int) -> int:
        display, hunk, offsets = self._display, self._hunk, self._offsets
        if self._folded:
            return 1
        split = self._side == "both" and display.side_by_side
        width = (width // 2 if split else width) - display.digits - 4
        if self._widest <= width:
            return len(offsets)
        old = display.old.heights(hunk.old[offsets.start : offsets.stop], width)
        new = display.new.heights(hunk.new[offsets.start : offsets.stop], width)
        if split:
            return sum(map(max, zip_longest(old, new, fillvalue=0)))
        return sum(old if self._side == "old" else new)

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        rows: list[Strip] = []
        starts_hunk = not self._offsets.start and (self._side != "new" or not self._hunk.old)
        if starts_hunk and self.number in self._display.unneeded:
            sign = " " * self._display.digits + "  ◇ "
            rows += Plain("The fix works without this hunk.", "warning", sign).draw(width, palette)
        for offset in self._offsets[:1] if self._folded else self._offsets:
            if self._side == "both" and self._display.side_by_side:
                half = width // 2
                left, right = (self._line(offset, new, half, palette) for new in (False, True))
                blank = Strip.blank(half)
                rows += [Strip.join(pair) for pair in zip_longest(left, right, fillvalue=blank)]
            else:
                rows += self._line(offset, self._side != "old", width, palette)
            if self._side != "old" and offset < len(self._hunk.new):
                for finding in self._display.findings.get(self._hunk.new[offset], ()):
                    sign = " " * self._display.digits + "  ✗ "
                    rows += Plain(finding, "error", sign).draw(width, palette)
            for remark in self._remarks(self._offsets if self._folded else [offset]):
                rows += Plain(remark, "primary", " " * self._display.digits + "  # ").draw(
                    width, palette
                )
        return rows

    def _remarks(self, offsets: Iterable[int]) -> Iterator[str]:
        for offset in offsets if self._display.remarks and self.number is not None else ():
            for side, span in (("old", self._hunk.old), ("new", self._hunk.new)):
                if self._side in (side, "both") and offset < len(span):
                    yield from self._display.remarks.get((side, span[offset]), ())

    def _line(self, offset: int, is_new: bool, width: int, palette: Palette) -> list[Strip]:
        display, hunk = self._display, self._hunk
        span, side = (hunk.new, display.new) if is_new else (hunk.old, display.old)
        if offset >= len(span):
            return []
        text = highlighting.styled(side.tokens(span[offset]), palette)
        sign, tone, background = " ", palette.muted, palette.plain
        if self.number in display.dropped:
            sign = "✗" if is_new else "="
            text.stylize(palette.muted + Style(strike=True) if is_new else palette.plain)
        elif self.number is not None:
            sign, tone, background = (
                ("+", palette.success, palette.added)
                if is_new
                else ("-", palette.error, palette.removed)
            )
            text = self._marked(text, offset, is_new, palette)
        if self._folded:
            text = Text(render.blank_lines(len(span[offset : self._offsets.stop])), tone)
        elif side.lines[span[offset]].endswith("\r"):
            text.append(render.LONE_CR, palette.warning + palette.bold)
        is_unrun = sign == "+" and span[offset] in display.unrun
        text.expand_tabs(4)
        pointer = "▌" if self.number is not None and self.number == display.current else " "
        gutter = f"{pointer}{span[offset] + 1:>{display.digits}} {sign} "
        if is_unrun:  # The first of a run has words too, where they fit.
            has_room = text.cell_len + len(gutter) + len(_UNRUN) <= width
            is_first = span[offset] - 1 not in display.unrun
            text.append(_UNRUN if is_first and has_room else _UNRUN[:3], palette.warning)
        rows = drawing.folded(text, width - len(gutter))
        rest = f"{pointer}{'↪':>{display.digits + 2}} "
        rows = drawing.with_gutter(rows, gutter, palette.warning if is_unrun else tone, rest)
        return [drawing.filled(row, width, background) for row in rows]

    def _marked(self, text: Text, offset: int, is_new: bool, palette: Palette) -> Text:
        """Mark the changed words, and spell out what would otherwise be invisible."""
        display, hunk = self._display, self._hunk
        line = (
            display.new.lines[hunk.new[offset]] if is_new else display.old.lines[hunk.old[offset]]
        )
        mark, spelled = (
            palette.added_word if is_new else palette.removed_word,
            len(text.plain.rstrip()),
        )
        end, ends_differ = textfile.line_end(line), False
        if offset < min(len(hunk.old), len(hunk.new)):
            old, new = hunk.old[offset], hunk.new[offset]
            pair = display.old.bare(old), display.new.bare(new)
            for span in diffs.changed_words(*pair)[is_new]:
                text.stylize(mark, span.start, span.stop)
            if pair[0] != pair[1] and "".join(pair[0].split()) == "".join(pair[1].split()):
                spelled = 0
            ends_differ = textfile.line_end(display.old.lines[old]) != textfile.line_end(
                display.new.lines[new]
            )
        spaces = str.maketrans(" \t\u3000", "·→□")
        text.plain = text.plain[:spelled] + text.plain[spelled:].translate(spaces)
        if not end:
            text.append(" (no line end)", palette.muted)
        elif ends_differ and end != "\r":
            text.append(end.replace("\r", "␍").replace("\n", "␊"), mark)
        return text
