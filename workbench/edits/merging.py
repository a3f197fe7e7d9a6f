"""Joining two sets of changes to one text, line by line."""

import codecs
from dataclasses import dataclass
from itertools import pairwise

from workbench.edits.diffs import Diff
from workbench.workspace import textfile


@dataclass(frozen=True, slots=True)
class _Patch:
    """Lines that take the place of the base's lines from `start` up to `stop`."""

    start: int
    stop: int
    lines: tuple[str, ...]


def merge(base: bytes, ours: bytes, theirs: bytes, *, keep_both: bool = False) -> bytes | None:
    """The base with both sides' changes. None if they change the same line, or it is binary.

    Unlike in git, changes to neighbouring lines do not conflict. To `keep_both` is to take two
    additions at one place, with `theirs` first.
    """
    if base == ours or ours == theirs:
        return theirs
    if base == theirs:
        return ours
    if base.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return _merge_utf16(base, ours, theirs)
    if any(b"\0" in data for data in (base, ours, theirs)):
        return None
    # Latin-1 maps each byte to one character, so text in any encoding comes back as it was.
    text = base.decode("latin-1")
    if text and not textfile.line_end(text):
        # Supplying a missing last line end is no change to that line, so it conflicts with none.
        end = textfile.usual_end(text).encode()
        lacks = [bool(data) and not data.endswith((b"\n", b"\r")) for data in (ours, theirs)]
        joined = merge(
            base + end, ours + end * lacks[0], theirs + end * lacks[1], keep_both=keep_both
        )
        return joined.removesuffix(end) if joined and all(lacks) else joined
    earlier = _patches(text, theirs)
    patches = sorted(
        earlier | _patches(text, ours), key=lambda p: (p.start, p.stop, p not in earlier)
    )
    if any(_clash(first, second, keep_both) for first, second in pairwise(patches)):
        return None
    old, done = textfile.lines(text), 0
    merged: list[str] = []
    for patch in patches:
        merged += [*old[done : patch.start], *patch.lines]
        done = patch.stop
    merged += old[done:]
    if not all(textfile.line_end(line) for line in merged[:-1]):
        return None
    return "".join(merged).encode("latin-1")


def _merge_utf16(*versions: bytes) -> bytes | None:
    encoding = "utf-16-le" if versions[0].startswith(codecs.BOM_UTF16_LE) else "utf-16-be"
    if not all(data.startswith(versions[0][:2]) for data in versions):
        return None
    try:
        merged = merge(*(data.decode(encoding).encode() for data in versions))
    except UnicodeError:
        return None
    return merged and merged.decode().encode(encoding)


def _patches(base: str, changed: bytes) -> set[_Patch]:
    diff = Diff(base, changed.decode("latin-1"))
    return {
        _Patch(hunk.old.start, hunk.old.stop, tuple(diff.new[hunk.new.start : hunk.new.stop]))
        for hunk in diff.hunks
    }


def _clash(first: _Patch, second: _Patch, keep_both: bool) -> bool:
    if first.stop != second.start:
        return first.stop > second.start
    if first.start == second.stop:  # Both only add lines.
        return not keep_both
    # Neighbours that bring the same line may mean one line, which would then stand twice.
    return any(line.strip() for line in set(first.lines) & set(second.lines))
