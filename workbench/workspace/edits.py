"""SEARCH/REPLACE: forgiving about form, strict about place."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import islice, pairwise

from workbench.problem import Problem
from workbench.workspace import textfile

FORM = "<<<<<<< SEARCH\n(lines as they are now)\n=======\n(lines to put there)\n>>>>>>> REPLACE"

# Each marker: the exact spelling, then the look-alikes that count only where it is missing.
_OPEN = "<<<<<<< SEARCH", re.compile(r"\s*[<-]{3,} ?SEARCH>*\s*", re.IGNORECASE)
_DIVIDE = "=======", re.compile(r"\s*={3,}\s*")
_CLOSE = ">>>>>>> REPLACE", re.compile(r"\s*[>+]{3,} ?REPLACE>*\s*", re.IGNORECASE)


class Miss(Problem):
    """A SEARCH that matches nothing. `closest` quotes the file, so a secret file withholds it."""

    def __init__(self, text: str, closest: str) -> None:
        super().__init__(text)
        self.closest = closest


@dataclass(frozen=True, slots=True)
class _Splice:
    start: int
    stop: int
    text: str


def apply(original: str, diff: str) -> str:
    """Apply every block, or raise a Problem that tells the model what to do."""
    blocks = _blocks(textfile.plain(diff).split("\n"))
    try:
        return _apply_together(original, blocks)
    except Miss as miss:
        # A block may search for what an earlier one wrote.
        try:
            for block in blocks:
                original = _apply_together(original, [block])
        except Problem:
            raise miss from None
        return original


def _blocks(lines: list[str]) -> list[list[str]]:
    """The lines between each block's outer markers."""

    def marked(marker: tuple[str, re.Pattern[str]], span: range) -> tuple[list[int], list[int]]:
        loose = [at for at in span if marker[1].fullmatch(lines[at])]
        return [at for at in loose if lines[at].rstrip() == marker[0]], loose

    exact_opens, opens = marked(_OPEN, range(len(lines)))
    if not opens:
        raise Problem(f"The diff has no SEARCH/REPLACE markers. Write it as:\n{FORM}")
    # A look-alike opener within an exactly marked block is that block's text.
    quoted: set[int] = set()
    for start, stop in pairwise([*exact_opens, len(lines)]):
        if exact_closes := marked(_CLOSE, range(start, stop))[0]:
            quoted.update(range(start + 1, exact_closes[-1]))
    blocks: list[list[str]] = []
    for start, stop in pairwise([*(at for at in opens if at not in quoted), len(lines)]):
        exact, loose = marked(_CLOSE, range(start, stop))
        if len(exact or loose) != 1:
            raise Problem(f"Block {len(blocks) + 1} needs one REPLACE marker. Write it as:\n{FORM}")
        blocks.append(lines[start + 1 : (exact or loose)[0]])
    return blocks


def _apply_together(original: str, blocks: list[list[str]]) -> str:
    text = textfile.plain(original)
    splices = sorted(
        (_place(text, block, f"Block {number}") for number, block in enumerate(blocks, 1)),
        key=lambda splice: splice.start,
    )
    if any(one.stop > other.start or one.start == other.start for one, other in pairwise(splices)):
        raise Problem("Two blocks change the same lines. Join them into one block.")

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


def _place(text: str, block: list[str], label: str) -> _Splice:
    dividers = [at for at, line in enumerate(block) if line.rstrip() == _DIVIDE[0]] or [
        at for at, line in enumerate(block) if _DIVIDE[1].fullmatch(line)
    ]
    if not dividers:
        raise Problem(f"{label} has no ======= line. Write it as:\n{FORM}")
    if len(dividers) > 1:
        return _place_underlined(text, block, dividers, label)
    search, replace = block[: dividers[0]], block[dividers[0] + 1 :]
    if not "".join(search).strip():
        if text.strip():
            raise Problem(f"{label} has an empty SEARCH. Copy the lines beside the change into it.")
        return _Splice(0, len(text), "".join(line + "\n" for line in replace))
    found = _matches(text, search, replace)
    if len(found) > 1:
        first, second = (text.count("\n", 0, splice.start) + 1 for splice in found)
        raise Problem(
            f"{label} matches more than one place (lines {first} and {second}), so nothing "
            "changed. Add neighbouring lines to SEARCH until it matches one."
        )
    if not found:
        raise Miss(
            f"{label}: SEARCH is not in the file, so nothing changed.", _closest(text, search)
        )
    return found[0]


def _place_underlined(text: str, block: list[str], dividers: list[int], label: str) -> _Splice:
    """Several lines could divide the block, as when it holds an underlined heading."""
    # The underlines that the file has are part of SEARCH, so the longest match finds the divider.
    for at in reversed(dividers[:20]):
        found = _matches(text, block[:at], block[at + 1 :]) if "".join(block[:at]).strip() else []
        if len(found) == 1:
            # A further ======= is believable only as an underline, with more text to follow.
            further = [later for later in dividers if later > at]
            underlines = re.search(r"(?m)^={3,}$", text)
            if all(
                underlines and later - 1 != at and block[later - 1].strip() for later in further
            ):
                return found[0]
        if found:
            break
    raise Problem(f"{label} has more than one ======= line. Write it as:\n{FORM}")


def _matches(text: str, search: list[str], replace: list[str]) -> list[_Splice]:
    """Up to two matches, from the strictest way of matching that finds any."""
    for way in (_whole_lines, _shifted_lines, _part_of_lines):
        if found := list(islice(way(text, search, replace), 2)):
            return found
    return []


def _occurrences(text: str, wanted: str) -> Iterator[int]:
    at = text.find(wanted)
    while at >= 0:
        yield at
        at = text.find(wanted, at + 1)


def _over_lines(text: str, start: int, stop: int, lines: list[str]) -> _Splice:
    """Replace whole lines. `stop` lies past the text when its last line has no end."""
    new = "".join(line + "\n" for line in lines)
    if stop > len(text):
        return _Splice(start if new else max(start - 1, 0), len(text), new.removesuffix("\n"))
    return _Splice(start, stop, new)


def _ended(text: str) -> str:
    return text if text.endswith("\n") else text + "\n"


def _whole_lines(text: str, search: list[str], replace: list[str]) -> Iterator[_Splice]:
    wanted = "\n".join(search) + "\n"
    for at in _occurrences("\n" + _ended(text), "\n" + wanted):
        yield _over_lines(text, at, at + len(wanted), replace)


def _shifted_lines(text: str, search: list[str], replace: list[str]) -> Iterator[_Splice]:
    """Lines that differ only by trailing spaces and one uniform indent."""
    lines = _ended(text).split("\n")[:-1]
    bare = "\n" + "".join(line.strip() + "\n" for line in lines)
    written = _indent(search)
    wanted = [line.rstrip().removeprefix(written) for line in search]
    row = offset = scanned = 0
    for at in _occurrences(bare, "\n" + "".join(line.strip() + "\n" for line in search)):
        skipped = bare.count("\n", scanned, at)
        offset += sum(len(line) + 1 for line in lines[row : row + skipped])
        row, scanned = row + skipped, at
        found = lines[row : row + len(search)]
        real = _indent(found)
        if [line.rstrip().removeprefix(real) for line in found] != wanted:
            continue
        # Lines that the model only repeated keep the trailing spaces that it could not see.
        kept = {line.rstrip(): line for line in found if line.strip()}
        shifted = [_shift(line, written, real) for line in replace]
        stop = offset + sum(len(line) + 1 for line in found)
        yield _over_lines(text, offset, stop, [kept.get(line, line) for line in shifted])


def _indent(lines: list[str]) -> str:
    indents = [line[: len(line) - len(line.lstrip())] for line in lines if line.strip()]
    return min(indents, key=len, default="")


def _shift(line: str, written: str, real: str) -> str:
    if not line.strip() or written == real:
        return line
    if line.startswith(written):
        return real + line.removeprefix(written)
    if real.endswith(written):
        return real.removesuffix(written) + line
    if written.endswith(real) and line.startswith(extra := written.removesuffix(real)):
        return line.removeprefix(extra)
    raise Problem("SEARCH is indented differently from the file. Copy its lines exactly.")


def _part_of_lines(text: str, search: list[str], replace: list[str]) -> Iterator[_Splice]:
    wanted = "\n".join(search)

    def splits_word(at: int) -> bool:
        return at > 0 and re.fullmatch(r"\w\w", text[at - 1 : at + 1], re.ASCII) is not None

    # `limit = 1` is not a part of `limit = 10`.
    for at in _occurrences(text, wanted):
        if not splits_word(at) and not splits_word(at + len(wanted)):
            yield _Splice(at, at + len(wanted), "\n".join(replace))


def _closest(text: str, search: list[str]) -> str:
    """The lines that share the most words with SEARCH: a hint, which never places an edit."""
    lines = text.split("\n")
    words = [set(re.findall(r"\w+", line)) for line in lines]
    frequency = Counter(word for found in words for word in found)
    wanted = set(re.findall(r"\w+", "\n".join(search)))
    scores = [sum(1 / frequency[word] for word in found & wanted) for found in words]
    if not any(scores):
        near = get_close_matches(search[0][:200], [line[:200] for line in lines[:2000]], 1, 0.3)
        scores = [float(line[:200] in near) for line in lines]
    span = min(len(search), 10)
    best = max(range(len(lines)), key=lambda at: (sum(scores[at : at + span]), scores[at]))
    return "\n".join(line[:200] for line in lines[max(best - 1, 0) : best + span + 1]).strip("\n")
