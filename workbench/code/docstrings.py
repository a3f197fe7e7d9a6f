"""Leaving all but the first paragraph out of Python's long docstrings, and putting it back."""

import ast
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

_WORTH_HIDING = 4  # lines
_QUOTES = ('"""', "'''")


@dataclass(frozen=True, slots=True)
class Docstring:
    path: tuple[str, ...]  # the names of its definition and of those around that
    lines: range  # counted from 0
    rest: range  # what follows the first paragraph, if that is long; else empty
    summary: tuple[str, ...]  # the words of the first paragraph


def found(name: str, text: str) -> list[Docstring]:
    """Those that have their lines to themselves. `text` has LF line ends."""
    if not name.endswith(".py") or "\r" in text:
        return []
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_within(ast.parse(text), (), text.split("\n")))
    except (SyntaxError, ValueError, RecursionError):
        return []


def _within(node: ast.AST, path: tuple[str, ...], lines: list[str]) -> Iterator[Docstring]:
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield from _within(child, path, lines) if isinstance(child, ast.stmt) else ()
            continue
        first, words = child.body[0], ast.get_docstring(child)
        span = range(first.lineno - 1, first.end_lineno or 0)
        alone = not lines[span[0]][: first.col_offset].strip()
        if words and alone and lines[span[-1]].rstrip().endswith(_QUOTES):
            blank = next((at for at in span[1:] if not lines[at].strip()), span[-1])
            rest = range(blank, span[-1])
            is_long = len(rest) >= _WORTH_HIDING and lines[span[-1]].strip() in _QUOTES
            summary = tuple(re.split(r"\n\s*\n", words)[0].split())
            yield Docstring((*path, child.name), span, rest if is_long else range(0), summary)
        yield from _within(child, (*path, child.name), lines)


def restored(name: str, old: str, new: str, shown: str) -> str:
    """`new`, with what `shown` left out of the docstrings of `old` that it still has."""
    old_lines, lines = old.split("\n"), new.split("\n")
    before, after = found(name, old), found(name, new)
    has = {d.path for d in after}
    for now in reversed(after):
        # A definition that was renamed is known by its first paragraph.
        same = [d for d in before if d.path == now.path] or [
            d for d in before if d.summary == now.summary and d.path not in has
        ]
        if len(same) != 1 or not (was := same[0]).rest:
            continue
        rest = old_lines[was.rest.start : was.rest.stop]
        own, hidden = "\n".join(lines[now.lines.start : now.lines.stop]), "\n".join(rest).strip()
        was_shown = re.search(rf"\b(def|class) {re.escape(was.path[-1])}\b", shown)
        if not was_shown or hidden in shown or hidden in own:
            continue
        if now.summary == was.summary and not re.search(r"\n\s*\n\s*[^\s'\"]", own):
            whole = old_lines[was.lines.start : was.lines.stop]
        else:
            start, quotes = own.rstrip()[:-3].rstrip(), own.rstrip()[-3:]
            whole = [start, *rest, old_lines[was.lines[-1]].rstrip()[:-3] + quotes]
        lines[now.lines.start : now.lines.stop] = whole
    return "\n".join(lines)
