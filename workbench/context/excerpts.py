"""Fitting files, and pieces of files, into a number of bytes."""

from itertools import groupby

from workbench.code.pieces import Piece, Source
from workbench.events import Attachment
from workbench.tools.list_code_definition_names import outline
from workbench.tools.tool import Part, version, within

_LABEL_BYTES = (
    70  # besides the path; its digits and marks take more tokens than code of that length
)
_SHORT_FILE = 1000  # bytes, for which a part saves too little
_LONG_TO_REWRITE = 4000
_AROUND_A_USE, _NEAR, _HEADING = 2, 4, 8  # lines
_OUTLINE_BYTES = 2000


class Excerpts:
    def __init__(self, limit: int, rewrites: bool = False) -> None:
        """A model that `rewrites` writes out all that it is shown of a file, so it gets less."""
        self._left, self._rewrites = limit, rewrites
        self._lines: dict[Source, set[int]] = {}
        self._known: dict[str, set[int]] = {}  # the lines that the prompt has already
        self._outlines: list[Attachment] = []

    def __contains__(self, path: str) -> bool:
        return path in self._known or any(source.path == path for source in self._lines)

    def leave_out(self, source: Source, part: Part | None) -> None:
        lines = range(part.first - 1, part.last) if part else range(len(source.lines))
        self._known.setdefault(source.path, set()).update(lines)

    def add_file(self, source: Source, narrowed: bool = False) -> bool:
        """All of it, if that fits. `narrowed` says that only some of it is known to matter."""
        longest = _SHORT_FILE if narrowed else _LONG_TO_REWRITE
        if self._rewrites and len(source.text.encode()) > longest:
            return False
        return self._take(source, range(len(source.lines)))

    def add(self, source: Source, piece: Piece, focus: int | None, is_a_use: bool = False) -> None:
        """A piece that does not fit is cut around `focus`, if there is one or it comes first."""
        if len(source.text.encode()) <= _SHORT_FILE and self.add_file(source):
            return
        lines, at = piece.lines, piece.lines.start if focus is None else focus
        is_alone = len(lines) == 1 and not self._lines and not source.members_of(piece)
        if is_alone:  # One line does not show where it stands.
            lines = range(max(at - _NEAR + 1, 0), min(at + _NEAR, len(source.lines)))
        if not (is_a_use and len(lines) > 3 * _AROUND_A_USE) and self._take(source, lines):
            return
        if focus is None and self._lines:
            return
        reach = _AROUND_A_USE if is_a_use else len(lines)
        while reach >= _AROUND_A_USE:
            around = range(max(at - reach, lines.start), min(at + reach + 1, lines.stop))
            # A cut piece leaves some room, since it may be the wrong one.
            fits = len(source.text_of(around).encode()) < self._left * 0.6
            if fits and self._take(source, around):
                if piece.is_definition and not is_a_use:
                    self._take(source, _heading(source, piece))
                return
            reach = reach * 3 // 4

    def add_outline(self, source: Source) -> None:
        """For a file in which nothing stands out. Its end shows the style for an addition."""
        if self._rewrites and (last := [piece for piece in source.pieces if piece.is_definition]):
            return self.add(source, last[-1], None)
        rows, limit = outline(source.path, source.text), min(self._left, _OUTLINE_BYTES)
        if within(rows, limit) != rows:
            rows = [row for row in rows if not row.startswith("    ")]
        shown = within(rows or [line.rstrip()[:200] for line in source.lines[:15]], limit)
        if shown:
            what = f"only the {'outline' if rows else 'start'} of its {len(source.lines)} lines"
            text = "\n".join([*shown, "  …"] if len(shown) < len(rows) else shown)
            self._outlines.append(Attachment(f"{source.path} [{what}]", text))
            self._left -= len(text.encode()) + len(source.path) + _LABEL_BYTES
        return None

    def attachments(self) -> list[Attachment]:
        """The files in the order that they were added, and the parts of each from its top."""
        found = []
        for source, lines in self._lines.items():
            runs = groupby(enumerate(sorted(lines)), lambda pair: pair[1] - pair[0])
            spans = [[line for _, line in run] for _, run in runs]
            found += [_attached(source, range(s[0], s[-1] + 1)) for s in spans]
            if not source.lines:
                found.append(_attached(source, range(0)))
        return found + self._outlines

    def _take(self, source: Source, lines: range) -> bool:
        if source.path in self._known and self._known[source.path].issuperset(lines):
            return True
        held = self._lines.get(source, set())
        # Parts that nearly touch are joined, which costs less than a second label.
        above = [at for at in range(lines.start - _NEAR, lines.start + 1) if at in held]
        below = [at for at in range(lines.stop - 1, lines.stop + _NEAR) if at in held]
        new = set(range(max(above, default=lines.start), min(below, default=lines.stop))) | {*lines}
        cost = sum(len(source.lines[at].encode()) for at in new - held)
        cost += 0 if above or below else len(source.path.encode()) + _LABEL_BYTES
        if cost > self._left:
            return False
        self._left -= cost
        self._lines[source] = held | new
        return True


def _heading(source: Source, piece: Piece) -> range:
    """The first run of code, which names a function and its parameters."""
    rows = source.code_rows(piece.lines)[:_HEADING] or [piece.lines.start]
    stop = rows[0]
    while stop in rows:
        stop += 1
    return range(rows[0], stop)


def _attached(source: Source, lines: range) -> Attachment:
    seen, total = {source.path: version(source.content)}, len(source.lines)
    if len(lines) == total:
        return Attachment(source.path, source.text or "(empty file)", seen)
    first = source.piece_at(lines.start)
    owner = f", in {first.owner}" if first and first.owner else ""
    # The note goes in the label, since among the lines it would be copied as code.
    label = f"{source.path} [Lines {lines.start + 1}-{lines.stop} of {total}{owner}.]"
    within_it = (
        p for p in source.pieces if p.lines.start < lines.stop and lines.start < p.lines.stop
    )
    names = tuple(piece.names[0] for piece in within_it if piece.is_definition and piece.names)
    part = Part(lines.start + 1, lines.stop, total)
    return Attachment(label, source.text_of(lines), seen, part, names=names)
