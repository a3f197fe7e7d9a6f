"""Edits in any form: forgiving about form, strict about place, and all or nothing."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice, pairwise

from workbench.edits import blocks, escapes, indents, line_numbers, matching, patches
from workbench.edits.matching import Splice
from workbench.problem import Problem
from workbench.workspace import textfile

NUMBERS_REMOVED = "Line numbers had been copied into the text, and were removed."
DECODED = "The text was escaped twice, and was decoded."
RELABELLED = "The markers were those of a merge conflict. Its second half replaced its first."
_MAX_MATCHES = 1000  # counted, where one is wanted
_MAX_NAMED = 10

_Way = Callable[[str, list[str], list[str]], Iterator[Splice]]


class Miss(Problem):
    """A SEARCH that matches nothing. `closest` quotes the file, so a secret file withholds it."""

    def __init__(self, text: str, closest: str) -> None:
        super().__init__(text)
        self.closest = closest


@dataclass(frozen=True, slots=True)
class Pair:
    """One string for another, as other agents' edit tools take them."""

    old: str
    new: str
    everywhere: bool = False


@dataclass(frozen=True, slots=True)
class Edited:
    text: str
    repairs: tuple[str, ...] = ()


def _string_shifted(text: str, old: list[str], new: list[str]) -> Iterator[Splice]:
    if not old[-1]:
        old, new = old[:-1], new if new[-1] else new[:-1]
    return matching.shifted_lines(text, old, new)


# The ways to match, the strictest first.
_BLOCK_WAYS = (matching.whole_lines, matching.shifted_lines, matching.part_of_lines)
_HUNK_WAYS = (matching.whole_lines, matching.shifted_lines)
_STRING_WAYS = (matching.exact_lines, matching.part_of_lines, _string_shifted)


@dataclass(frozen=True, slots=True)
class _Change:
    label: str
    old: list[str]
    new: list[str]
    ways: tuple[_Way, ...]
    everywhere: bool = False
    under: list[str] = field(default_factory=list)
    at_end: bool = False


def is_patch(diff: str) -> bool:
    """Blocks may have a patch's header above them."""
    return patches.is_patch(diff) and "\n<<<<<<< SEARCH" not in diff


def apply(original: str, diff: str, everywhere: bool = False) -> Edited:
    """Apply blocks or a patch, or raise a Problem that tells the model what to do."""
    if not escapes.is_one_line(diff):
        return _apply(original, textfile.plain(diff), everywhere)
    # No diff of any form fits on one line.
    edited = _apply(original, textfile.plain(escapes.decoded(diff)), everywhere)
    return replace(edited, repairs=(DECODED, *edited.repairs))


def _apply(original: str, diff: str, everywhere: bool) -> Edited:
    if is_patch(diff):
        return _apply_patch(original, diff)
    if (ours := blocks.relabelled(diff, original)) != diff:
        edited = _apply_blocks(original, ours, everywhere)
        return replace(edited, repairs=(RELABELLED, *edited.repairs))
    return _apply_blocks(original, diff, everywhere)


def _apply_blocks(original: str, diff: str, everywhere: bool) -> Edited:
    steps = [
        _block(block, f"Block {number}", everywhere)
        for number, block in enumerate(blocks.split(diff.split("\n")), 1)
    ]
    try:
        return _together(original, steps)
    except Miss as miss:
        # A block may search for what an earlier one wrote.
        try:
            return _in_turn(original, steps)
        except Problem:
            raise miss from None


def apply_pairs(original: str, pairs: list[Pair]) -> Edited:
    """Most agents apply pairs in turn, and some all to the first text."""
    steps = []
    for number, pair in enumerate(pairs, 1):
        old, new = (textfile.plain(text).split("\n") for text in (pair.old, pair.new))
        steps.append([_Change(f"Edit {number}", old, new, _STRING_WAYS, pair.everywhere)])
    try:
        return _in_turn(original, steps)
    except Problem as problem:
        try:
            return _together(original, steps)
        except Problem:
            raise problem from None


def insert(original: str, after_line: int, text: str) -> str:
    lines, end = textfile.lines(original.removeprefix(textfile.BOM)), textfile.usual_end(original)
    if after_line > len(lines):
        raise Problem(f"The file has only {len(lines)} lines, so nothing changed.")
    at = len(original) - sum(map(len, lines[after_line:]))
    new = textfile.plain(text).removesuffix("\n").replace("\n", end)
    if after_line and not textfile.line_end(lines[after_line - 1]):
        return original + end + new
    return original[:at] + new + end + original[at:]


def _block(block: list[str], label: str, everywhere: bool) -> list[_Change]:
    readings = blocks.readings(block, label)
    return [_Change(label, old, new, _BLOCK_WAYS, everywhere) for old, new in readings]


def _apply_patch(original: str, diff: str) -> Edited:
    file, *others = patches.parse(diff)
    if others or file.action != "update":
        raise Problem(f"The diff must change this one file. Write it as:\n{blocks.FORM}")
    hunks = file.hunks()
    if not hunks:
        raise Problem("The patch has no hunk, so nothing changed.")
    steps = [
        [_Change(f"Hunk {n}", hunk.old, hunk.new, _HUNK_WAYS, False, hunk.under, hunk.at_end)]
        for n, hunk in enumerate(hunks, 1)
    ]
    edited = _together(original, steps)
    end = textfile.line_end("".join(textfile.lines(edited.text[-2:])[-1:]))
    if hunks[-1].unended == {"+"}:
        return replace(edited, text=edited.text.removesuffix(end))
    if hunks[-1].unended == {"-"} and edited.text and not end:
        return replace(edited, text=edited.text + textfile.usual_end(original))
    return edited


def _in_turn(text: str, steps: list[list[_Change]]) -> Edited:
    repairs: list[str] = []
    for step in steps:
        edited = _together(text, [step])
        text = edited.text
        repairs += edited.repairs
    return Edited(text, tuple(dict.fromkeys(repairs)))


def _together(original: str, steps: list[list[_Change]]) -> Edited:
    """Each step lists the readings of one change, of which a block may have several."""
    text = textfile.plain(original)
    splices: list[Splice] = []
    repairs: list[str] = []
    for readings in steps:
        change = readings[0] if len(readings) == 1 else _underlined(text, readings)
        if reindented := _reindented(text, change):
            change = reindented[0]
            repairs.append(reindented[1])
        try:
            splices += _place(text, change)
        except Miss as miss:
            if not (repaired := _repaired(text, change)):
                raise miss from None
            splices += _place(text, repaired[0])
            repairs.append(repaired[1])
    splices.sort(key=lambda splice: splice.start)
    if any(one.stop > other.start or one.start == other.start for one, other in pairwise(splices)):
        raise Problem("Two blocks change the same lines. Join them into one block.")
    return Edited(_spliced(original, splices), tuple(dict.fromkeys(repairs)))


def _spliced(original: str, splices: list[Splice]) -> str:
    # Offsets in the plain text fall short of the real ones by the BOM and each CR of a CRLF.
    bom = int(original.startswith(textfile.BOM))
    crlfs = [m.start() - bom - n for n, m in enumerate(re.finditer("\r\n", original))]
    usual, pieces, done = textfile.usual_end(original), [], 0
    for splice in splices:
        start, stop = (at + bom + bisect_left(crlfs, at) for at in (splice.start, splice.stop))
        old = textfile.lines(original[start:stop])
        end = textfile.line_end(old[0]) if old else ""
        pieces += [original[done:start], textfile.with_ends_of(old, splice.text, end or usual)]
        done = stop
    return "".join(pieces) + original[done:]


def _reindented(text: str, change: _Change) -> tuple[_Change, str] | None:
    """SEARCH has spaces where the file has tabs, or the reverse, so its new lines do too."""
    margins = "".join(indents.margin(line) for line in change.old if line.strip())
    to_tabs = " " in margins
    if not margins or ("\t" not in text and to_tabs) or "\n".join(change.old) in text:
        return None
    step = indents.step(change.old) or indents.step(change.new)
    found = []
    for width in (step,) if step else indents.WIDTHS:
        old, new = (
            [indents.converted(line, width, to_tabs) for line in half]
            for half in (change.old, change.new)
        )
        if ("\t" in "".join(map(indents.margin, old))) == to_tabs:
            found.append(replace(change, old=old, new=new))
    # Each width finds a lone line at some depth, so it must be in the file at one depth only.
    exact = [c for c in found if any(matching.exact_lines(text, c.old, c.new))]
    if not exact and not _matches(text, change):
        exact = [c for c in found if _matches(text, c)][:1]
    how = indents.TO_TABS if to_tabs else indents.TO_SPACES
    return (exact[0], how) if len(exact) == 1 else None


def _repaired(text: str, change: _Change) -> tuple[_Change, str] | None:
    """A change that is in the file only once it is repaired, which proves the repair."""
    if numbers := line_numbers.find(change.old):
        old, new, how = numbers.removed(change.old), numbers.removed(change.new), NUMBERS_REMOVED
    elif len(change.old) == len(change.new) == 1 and "\\" in change.old[0]:
        old, new = (escapes.decoded(half[0]).split("\n") for half in (change.old, change.new))
        how = DECODED
    else:
        return None
    repaired = replace(change, old=old, new=new)
    return (repaired, how) if "".join(old).strip() and _matches(text, repaired) else None


def _place(text: str, change: _Change) -> list[Splice]:
    label = change.label
    if not "".join(change.old).strip():
        new = "\n".join(change.new if change.ways is _STRING_WAYS else [*change.new, ""])
        if not text.strip():
            return [Splice(0, len(text), new)]
        if change.at_end and not change.old:
            return [Splice(len(text), len(text), new if text.endswith("\n") else "\n" + new)]
        raise Problem(f"{label} has an empty SEARCH. Copy the lines beside the change into it.")
    found = _narrowed(text, change, _matches(text, change))
    if not found:
        raise Miss(
            f"{label}: SEARCH is not in the file, so nothing changed.",
            matching.closest(text, change.old),
        )
    if len(found) > 1 and not change.everywhere:
        raise Problem(
            f"{label} matches more than one place ({_listed(text, found)}), so nothing changed. "
            "Add neighbouring lines to SEARCH until it matches one, or set replace_all to true."
        )
    apart = found[:1]
    for splice in found[1:]:
        if splice.start >= apart[-1].stop:
            apart.append(splice)
    return apart


def _listed(text: str, found: list[Splice]) -> str:
    starts = [0, *(splice.start for splice in found)]
    rows = accumulate((text.count("\n", *span) for span in pairwise(starts)), initial=1)
    *others, last = lines = [str(row) for row in dict.fromkeys(islice(rows, 1, None))]
    count = f"{len(found)} or more" if len(found) == _MAX_MATCHES else len(found)
    if len(lines) > _MAX_NAMED:
        return f"{count} matches, on lines {', '.join(lines[:_MAX_NAMED])} and others"
    where = f"lines {', '.join(others)} and {last}" if others else f"line {last}"
    return f"{count} matches, on {where}"


def _narrowed(text: str, change: _Change, found: list[Splice]) -> list[Splice]:
    """A hunk may also say in words where it stands."""
    if span := matching.under(text, change.under):
        found = [splice for splice in found if splice.stop > span.start]
        found = [splice for splice in found if splice.start < span.stop] or found
    if change.at_end:
        last = len(text.rstrip())
        found = [splice for splice in found if splice.stop >= last] or found
    return found


def _underlined(text: str, readings: list[_Change]) -> _Change:
    """Several lines could divide the block, as when it holds an underlined heading."""
    block = [*readings[0].old, "=", *readings[0].new]
    dividers = [len(reading.old) for reading in readings]
    # The underlines that the file has are part of SEARCH, so the longest match finds the divider.
    for reading in reversed(readings[:20]):
        at = len(reading.old)
        found = _matches(text, reading) if "".join(reading.old).strip() else []
        if len(found) == 1:
            # A further ======= is believable only as an underline, with more text to follow.
            further = [later for later in dividers if later > at]
            underlines = re.search(r"(?m)^={3,}$", text)
            if all(
                underlines and later - 1 != at and block[later - 1].strip() for later in further
            ):
                return reading
        if found:
            break
    raise Problem(f"{reading.label} has more than one ======= line. Write it as:\n{blocks.FORM}")


def _matches(text: str, change: _Change) -> list[Splice]:
    """The matches of the strictest way that finds any. To replace all, a part of a line counts."""
    ways = change.ways
    is_string = ways is _STRING_WAYS or len(change.old) == len(change.new) == 1
    if change.everywhere and is_string:
        ways = (matching.part_of_lines, *ways)
    for way in ways:
        matches = way(text, change.old, change.new)
        if found := list(matches if change.everywhere else islice(matches, _MAX_MATCHES)):
            return found
    return []
