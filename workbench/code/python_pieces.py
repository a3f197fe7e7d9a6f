"""Reading Python a piece at a time. Its parser holds up all other threads, and so the screen."""

import re
import warnings
from collections.abc import Callable, Iterator
from typing import TypeVar

T = TypeVar("T")

_PIECE = 10_000  # characters, at least
_DEFINITION = re.compile(r"\n\n(?=def |async def |class |@)")
_LINE_END = re.compile(r"\r\n?|\n")


def each(read: Callable[[str], T], text: str) -> list[T]:
    """What `read` makes of each piece, in which the lines keep their numbers."""
    with warnings.catch_warnings(action="ignore"):
        try:
            return [read(piece) for piece in _pieces(text)]
        except SyntaxError:  # a cut can fall inside a string, so only the whole can tell
            return [read(text)]


def _pieces(text: str) -> Iterator[str]:
    start = above = 0
    while cut := _DEFINITION.search(text, start + _PIECE):
        yield "\n" * above + text[start : cut.end()]
        above += len(_LINE_END.findall(text, start, cut.end()))
        start = cut.end()
    yield "\n" * above + text[start:]
