"""Finding the place in a file of a rewrite that covers only a part of it."""

import re
import textwrap
from collections import Counter
from contextlib import suppress

from workbench.code import syntax
from workbench.code.syntax import Definition
from workbench.edits import definitions, snippets
from workbench.problem import Problem


def is_whole(old: str, shown: str, new: str) -> bool:
    """Whether `new` has most of the lines that were not shown."""
    rest = bare_lines(old) - bare_lines(shown)
    return len(rest & bare_lines(new)) * 2 > len(rest)


def bare_lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def in_place(name: str, old: str, part: range, new: str) -> str:
    """`old` with `new` for the lines of `part`. Empty if `new` defines what lies outside them."""
    lines, given = old.split("\n"), new.strip("\n").split("\n")
    excerpt = "\n".join(lines[part.start : part.stop])
    holder = _holder(name, old, part.start)
    if holder and holder.lines.start < part.start and _namesake(name, new, holder):
        return ""
    imports = []
    if new.strip() and part.start and not any(map(snippets.is_import, excerpt.split("\n"))):
        while given and (snippets.is_import(given[0]) or not given[0].strip()):
            imports.append(given.pop(0))
    if given:
        lines[part.start : part.stop] = [_indented_like(excerpt, "\n".join(given))]
    missing = [line for line in imports if line.strip() and line not in lines]
    whole = snippets.with_imports("\n".join(lines), missing)
    return "" if _doubles(name, old, new, whole) else whole


def grafted(name: str, old: str, new: str, line: int | None) -> str:
    """`old` with the definitions of `new`. Methods go to the class at `line`. Empty if in doubt."""
    if not snippets.is_only_definitions(name, new):
        return ""
    if line is not None and (holder := _holder(name, old, line)):
        with suppress(Problem):
            if not _doubles(name, old, new, whole := _into_class(name, old, new, holder)):
                return whole
    with suppress(Problem):
        return definitions.graft(name, old, new)
    return ""


def shown_classes(name: str, old: str, new: str, shown: list[range]) -> dict[str, int]:
    """The classes that were shown with a method of `new`, or else those shown at all.

    Each comes with a line in it.
    """
    sent = {d.name for d in snippets.split(name, new)[1]}
    methods = [
        d
        for d in syntax.definitions(name, old)
        if d.in_class and any(d.lines.start in lines for lines in shown)
    ]
    methods = [d for d in methods if d.name in sent] or methods
    return {d.owner: d.lines.start for d in methods}


def _into_class(name: str, old: str, new: str, holder: Definition) -> str:
    if _namesake(name, new, holder):
        return definitions.graft(name, old, new)
    lines, at = old.split("\n"), slice(holder.lines.start, holder.lines.stop)
    given = new.split("\n")
    imports = [line for line in given if snippets.is_import(line)]
    members = "\n".join(line for line in given if line not in imports)
    lines[at] = [definitions.graft(name, "\n".join(lines[at]), members)]
    missing = [line for line in imports if line not in lines]
    return snippets.with_imports("\n".join(lines), missing)


def _holder(name: str, text: str, line: int) -> Definition | None:
    """The outermost class that `line` is in."""
    found = syntax.definitions(name, text)
    classes = {d.owner for d in found if d.in_class}
    return next((d for d in found if line in d.lines and d.name in classes), None)


def _namesake(name: str, new: str, holder: Definition) -> Definition | None:
    found = syntax.definitions(name, new)
    return next((d for d in found if (d.name, d.kind) == (holder.name, holder.kind)), None)


def _doubles(name: str, old: str, new: str, whole: str) -> bool:
    """Whether putting them together defines something more often than either did."""
    before, given, after = (
        Counter((d.owner, d.name) for d in syntax.definitions(name, text))
        for text in (old, new, whole)
    )
    return any(count > max(before[key], given[key], 1) for key, count in after.items())


def _indented_like(excerpt: str, new: str) -> str:
    """It also keeps the blank lines at the excerpt's ends, which no reply shows."""
    margins = [
        min(re.findall(r"(?m)^[ \t]*(?=\S)", t), key=len, default="") for t in (excerpt, new)
    ]
    body = textwrap.indent(new.strip("\n"), margins[0].removeprefix(margins[1]))
    return excerpt.replace(excerpt.strip("\n"), body)
