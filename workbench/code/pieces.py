"""Cutting a file into the pieces that are worth showing alone: definitions, and what is between."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import TYPE_CHECKING

from workbench.code import syntax
from workbench.workspace import textfile

if TYPE_CHECKING:
    from tree_sitter import Node

_LONGEST_STATEMENT = 80  # lines; a longer one is a wrapper, such as a module's outer function
_LONGEST_RUN = 25  # lines of statements or prose that make one piece
_ABOUT_THE_NEXT = re.compile(r"\s*(#(?!\s*(include|define|if|else|endif))|//|/\*|\*|@)")
# Assignments, aliases and macros also give a name, but the parser lists no definition for them.
_GIVES_A_NAME = re.compile(
    r"(?m)^(?:[\w.$ \t]{0,80}[. \t])?([\w$]{1,80})[ \t]*(?::[^=\n]{1,80})?=(?![=>])"
    r"|\w as (\w+)(?=[,;)]| ?\}|$)|^#[ \t]*define (\w+)"
)
_WORD = re.compile(r"[^\W\d][\w$]*")


@dataclass(frozen=True, slots=True)
class Piece:
    path: str
    lines: range  # counted from 0
    names: tuple[str, ...]  # those that it defines
    owner: str = ""  # the class or the like that holds it
    is_definition: bool = False


class Source:
    """A file, and its pieces in order."""

    def __init__(self, path: str, content: str) -> None:
        self.path, self.content = path, content
        self.text = textfile.plain(content)
        self.lines = textfile.lines(self.text)

    @cached_property
    def _tree(self) -> "Node | None":
        return syntax.tree(self.path, self.text)

    @cached_property
    def pieces(self) -> list[Piece]:
        """A class is cut into its members, and what lies between them goes by the class's name."""
        found = syntax.definitions(self.path, self.text)
        pieces: list[Piece] = []
        classes: list[syntax.Definition] = []
        end = 0
        for at, definition in enumerate(found):
            lines = definition.lines
            if at + 1 < len(found) and found[at + 1].lines.start in lines[1:]:
                classes.append(definition)
            elif lines.start >= end:
                start = lines.start
                while start > end and _ABOUT_THE_NEXT.match(self.lines[start - 1]):
                    start -= 1
                pieces += self._between(range(end, start), classes)
                span, end = range(start, lines.stop), lines.stop
                pieces.append(Piece(self.path, span, (definition.name,), definition.owner, True))
        return pieces + list(self._between(range(end, len(self.lines)), classes))

    def text_of(self, lines: range) -> str:
        return "".join(self.lines[lines.start : lines.stop])

    def piece_at(self, line: int) -> Piece | None:
        return next((piece for piece in self.pieces if line in piece.lines), None)

    def statement_at(self, line: int) -> range:
        """The lines of the innermost statement that the line is part of."""
        found = one = range(line, line + 1)
        node = self._tree
        while node and (node := next(_overlapping(node, one), None)):
            if node.type.endswith(("statement", "declaration")):
                found = range(node.start_point[0], node.end_point[0] + 1)
        return found

    def members_of(self, piece: Piece) -> list[Piece]:
        """The methods of a class, from the piece that opens it."""
        owner = piece.names[:1] if not piece.is_definition else ()
        return [other for other in self.pieces if other.is_definition and other.owner in owner]

    def names_in(self, lines: range) -> dict[str, int]:
        """The names that code uses there, each with its first line. Comments and strings do not."""
        found: dict[str, int] = {}
        stack = [self._tree] if self._tree else []
        while stack:
            node = stack.pop()
            if node.type.endswith("identifier") and not node.children:
                found.setdefault((node.text or b"").decode(), node.start_point[0])
            stack += reversed(list(_overlapping(node, lines)))
        return found

    def code_rows(self, lines: range) -> list[int]:
        """The lines in the range that hold more than a comment, a string or brackets."""
        rows: set[int] = set()
        stack = [self._tree] if self._tree else []
        while stack:
            node = stack.pop()
            if "comment" not in node.type and "string" not in node.type:
                stack += _overlapping(node, lines)
                if node.is_named and not node.children:
                    rows.add(node.start_point[0])
        return sorted(rows)

    def _between(self, gap: range, classes: list[syntax.Definition]) -> Iterator[Piece]:
        for lines in self._runs(gap):
            given = (name for found in _GIVES_A_NAME.findall(self.text_of(lines)) for name in found)
            names, owner = [name for name in given if name], ""
            for holder in classes:
                if holder.lines.start in lines:
                    names.insert(0, holder.name)
                elif lines.start in holder.lines:
                    owner = holder.name
            if _WORD.search(self.text_of(lines)):
                yield Piece(self.path, lines, tuple(dict.fromkeys(names)), owner)

    def _runs(self, gap: range) -> list[range]:
        """Statements that no blank line parts. Without a grammar, each line counts as one."""
        if not self.text_of(gap).strip():
            return []
        single = (range(at, at + 1) for at in gap if self.lines[at].strip())
        runs: list[range] = []
        for span in _statements(self._tree, gap) if self._tree else single:
            last = runs[-1] if runs else range(-2, -1)
            joins = span.start == last.stop and len(last) + len(span) <= _LONGEST_RUN
            if joins or span.start < last.stop:
                runs[-1] = range(last.start, max(span.stop, last.stop))
            else:
                runs.append(span)
        return runs


def _statements(root: "Node", gap: range) -> Iterator[range]:
    stack = list(_overlapping(root, gap))[::-1]
    while stack:
        node = stack.pop()
        (first, _), (last, column) = node.start_point, node.end_point
        stop = last + 1 if column else last
        is_whole = gap.start <= first and stop <= gap.stop and stop - first <= _LONGEST_STATEMENT
        if node.child_count and not is_whole:
            stack += reversed(list(_overlapping(node, gap)))
        elif span := range(max(first, gap.start), min(stop, gap.stop)):
            yield span


def _overlapping(node: "Node", lines: range) -> Iterator["Node"]:
    children = node.children
    start = bisect_left(children, lines.start, key=lambda child: child.end_point[0])
    return takewhile(lambda child: child.start_point[0] < lines.stop, children[start:])
