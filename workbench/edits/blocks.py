"""The form of SEARCH/REPLACE blocks, as we ask for it and as other agents spell it."""

import re
from itertools import pairwise, takewhile

from workbench.problem import Problem

FORM = "<<<<<<< SEARCH\n(lines as they are now)\n=======\n(lines to put there)\n>>>>>>> REPLACE"

# Each marker: the exact spelling, then the look-alikes that count only where it is missing.
_OPEN = "<<<<<<< SEARCH", re.compile(r"\s*[<-]{3,} ?SEARCH>*\s*", re.IGNORECASE)
_DIVIDE = "=======", re.compile(r"\s*={3,}\s*")
_CLOSE = ">>>>>>> REPLACE", re.compile(r"\s*[>+]{3,} ?REPLACE>*\s*", re.IGNORECASE)
_RELABELLED = re.compile(r"(?m)^(?:(<{7})|>{7})(?: .*)?$")
_MAX_DIVIDERS = 100
_LINE_HINT = re.compile(r":(start|end)_line: *\[?\d*\]?\s*")
_HINT_END = re.compile(r"-{5,}\s*")
_ESCAPED_MARKER = re.compile(r"^\\(?=<{7}|={7}|>{7}|-{7})")


def is_only_blocks(text: str) -> bool:
    lines = text.strip().split("\n")
    return bool(_OPEN[1].fullmatch(lines[0]) and _CLOSE[1].fullmatch(lines[-1]))


def relabelled(diff: str, original: str) -> str:
    """The diff with our labels, where it has those of a merge conflict.

    In a file that holds a conflict itself, such a diff may be a quotation of that.
    """
    if any(map(_OPEN[1].fullmatch, diff.split("\n"))) or re.search("(?m)^<{7}", original):
        return diff
    return _RELABELLED.sub(lambda marker: _OPEN[0] if marker[1] else _CLOSE[0], diff)


def split(lines: list[str]) -> list[list[str]]:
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


def readings(block: list[str], label: str) -> list[tuple[list[str], list[str]]]:
    """The block's two halves, for each line that could divide it."""
    hints = len(list(takewhile(_LINE_HINT.fullmatch, block)))
    if hints:  # Roo's header. Roo also has a backslash put before a marker that is text.
        has_rule = hints < len(block) and _HINT_END.fullmatch(block[hints])
        block = block[hints + 1 :] if has_rule else block[hints:]
    dividers = [at for at, line in enumerate(block) if line.rstrip() == _DIVIDE[0]] or [
        at for at, line in enumerate(block) if _DIVIDE[1].fullmatch(line)
    ]
    if not dividers:
        raise Problem(f"{label} has no ======= line. Write it as:\n{FORM}")
    if hints:
        block = [_ESCAPED_MARKER.sub("", line) for line in block]
    if len(dividers) > _MAX_DIVIDERS:
        raise Problem(f"{label} has more than one ======= line. Write it as:\n{FORM}")
    return [(block[:at], block[at + 1 :]) for at in dividers]
