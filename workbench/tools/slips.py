"""Mending what a small model gets wrong while it copies a file. The user reviews the result."""

import re
from contextlib import suppress

from workbench.problem import Problem
from workbench.workspace import grafts, syntax

_ABOUT_LAYOUT = re.compile(r"(?i)format|indent|space|align|style|pep ?8|インデント|整形")
_MAX_CHARACTERS = 20_000


def mended(name: str, old: str, new: str, task: str, may_drop: bool) -> str:
    """`old` and `new` have LF line ends."""
    if max(len(old), len(new)) > _MAX_CHARACTERS and not syntax.has_grammar(name):
        return new
    if not _ABOUT_LAYOUT.search(task) and len(new) <= _MAX_CHARACTERS:
        new = _without_stray_spaces(old, new)
    had, has = ({d.name for d in syntax.definitions(name, text)} for text in (old, new))
    lost = had - has
    # It was shown one definition, or wrote only the one that it changed or added.
    if lost and (not may_drop or len(lost) > 3) and grafts.is_only_definitions(name, new):
        with suppress(Problem):
            return grafts.graft(name, old, new)
    return new


def _squeezed(line: str) -> str:
    return re.sub(r"  +", " ", line.strip(" \n"))


def _without_stray_spaces(old: str, new: str) -> str:
    known = set(old.split("\n"))
    originals = {(len(t) - len(t.lstrip(" ")), _squeezed(t)): t for t in old.split("\n")}
    lines = []
    for line in new.split("\n"):
        indent, words = len(line) - len(line.lstrip(" ")), _squeezed(line)
        odd = indent % 2  # one space too many; a real change of depth takes at least two
        found = originals.get((indent, words)) or originals.get((indent - odd, words))
        lines.append(line if line in known else found or _respaced(line, old))
    return "\n".join(lines)


def _respaced(line: str, old: str) -> str:
    """A new line has single spaces inside, unless the file has others at such a place."""

    def single(gap: re.Match[str]) -> str:
        return gap[0] if re.search(rf"\S  +{re.escape(gap[1])}", old) else " "

    return re.sub(r"(?<=\S)  (?=([^\s\w#/]))", single, line)
