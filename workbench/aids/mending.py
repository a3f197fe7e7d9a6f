"""Mending the slips that a small model makes in a whole file. The user reviews the result."""

import re
import textwrap
from contextlib import suppress
from itertools import takewhile

from workbench.code import grafts, python_imports, syntax
from workbench.context import task_names
from workbench.problem import Problem
from workbench.tools import new_content
from workbench.tools.tool import ToolAccess
from workbench.workspace import textfile

_ABOUT_LAYOUT = re.compile(r"(?i)format|indent|space|align|style guide|pep ?8|インデント|整形")
_AT_THE_TOP = re.compile(r"(?i)\b(top|above|first|start|beginning)\b")
_COMMONJS = re.compile(r"(?i)commonjs|module\.exports")
_PROSE = (".md", ".rst", ".txt", "ignore")
_MAX_CHARACTERS = 50_000


def mended(access: ToolAccess, name: str, old: str, new: str) -> str:
    """`old` is empty for a new file. Both have LF line ends."""
    if len(new) > _MAX_CHARACTERS:
        return new
    if not _ABOUT_LAYOUT.search(access.task):
        new = _without_stray_spaces(name, old, new)
    if old:
        new = _completed(name, old, new, access.task, access.excerpts.get(name, ""))
        if task_names.only_adds_a_definition(access.task):
            new = _with_old_definitions(name, old, new)
    if name.endswith(".py"):
        modules = {}
        for other in access.seen.keys() - {name}:
            with suppress(Problem, OSError):
                modules[other] = textfile.plain(access.text(other) or "")
        new = python_imports.completed(name, new, old, modules)
    elif name.endswith((".js", ".cjs")) and not old:
        new = _with_exports(name, new, access.task)
    return new


def _with_exports(name: str, new: str, task: str) -> str:
    if not _COMMONJS.search(task) or re.search(r"\b(exports?|import)\b", new):
        return new
    words = set(re.findall(r"\w+", task))
    names = [d.name for d in syntax.definitions(name, new) if not d.owner and d.name in words]
    return f"{new.rstrip()}\n\nmodule.exports = {{ {', '.join(names)} }};\n" if names else new


def _completed(name: str, old: str, new: str, task: str, excerpt: str) -> str:
    """The whole file, where the model wrote only a part or stopped half-way."""
    had, has = ({d.name for d in syntax.definitions(name, text)} for text in (old, new))
    lost, may_drop = had - has, new_content.gives_reason_to_drop(task)
    if renaming := task_names.renaming(task):
        start = old if excerpt or set(renaming) <= has or lost - set(renaming) else new
        return re.sub(rf"\b{renaming[0]}\b", renaming[1], start)
    in_part = bool(excerpt) and old.count(excerpt) == 1 and len(new) < (len(old) + len(excerpt)) / 2
    if lost and not may_drop and grafts.is_only_definitions(name, new):
        with suppress(Problem):
            return grafts.graft(name, old, new)
    shown = excerpt if in_part else old
    if name.endswith(_PROSE) and task_names.only_adds(task):
        new = _with_old_lines(shown, new, at_the_top=bool(_AT_THE_TOP.search(task)))
    return old.replace(excerpt, _indented_like(excerpt, new)) if in_part else new


def _with_old_definitions(name: str, old: str, new: str) -> str:
    """A definition that does not use the added one was only to be copied."""
    had, has = _innermost(name, old), _innermost(name, new)
    added = has.keys() - had.keys()
    for shared in had.keys() & has.keys() if added else ():
        if had[shared] != has[shared] and not any(word in has[shared] for word in added):
            with suppress(Problem):
                new = grafts.graft(name, new, had[shared])
    return new


def _innermost(name: str, text: str) -> dict[str, str]:
    lines, found = text.split("\n"), syntax.definitions(name, text)
    owners = {d.owner for d in found}
    return {
        d.name: "\n".join(lines[d.lines.start : d.lines.stop])
        for d in found
        if d.name not in owners
    }


def _indented_like(excerpt: str, new: str) -> str:
    """It also keeps the blank lines at the excerpt's ends, which no reply shows."""
    margins = [
        min(re.findall(r"(?m)^[ \t]*(?=\S)", t), key=len, default="") for t in (excerpt, new)
    ]
    body = textwrap.indent(new.strip("\n"), margins[0].removeprefix(margins[1]))
    return excerpt.replace(excerpt.strip("\n"), body)


def _with_old_lines(old: str, new: str, at_the_top: bool) -> str:
    """For a text that ends where its new lines do."""
    had, has = old.rstrip("\n").split("\n"), new.rstrip("\n").split("\n")
    if had[-1] in has:
        return new
    at = len(list(takewhile(lambda pair: pair[0] == pair[1], zip(had, has, strict=False))))
    added, gap = has[at:], [""] * ("" in had)
    if not added or any(line.strip() and line in had for line in added):
        return new
    if not at_the_top and at <= 2:  # no more than the title was copied
        return "\n".join([*had, *gap, *added, ""])
    at = at or 2 * (had[0].startswith("# ") and had[1:2] == [""])
    return "\n".join([*had[:at], *added, *gap * had[at].startswith("#"), *had[at:], ""])


def _indent_and_words(line: str) -> tuple[int, str]:
    return len(line) - len(line.lstrip(" ")), re.sub(r"  +", " ", line.strip(" "))


def _without_stray_spaces(name: str, old: str, new: str) -> str:
    """Some tokenizers make a model double the space before a sign, even in an indent."""
    originals = {_indent_and_words(line): line for line in old.split("\n")}
    known, aligned = set(old.split("\n")), set(re.findall(r"(?<=\S)  +(\S)", old))
    lines = []
    for line in new.split("\n"):
        indent, words = _indent_and_words(line)
        # One space too many is a slip; a real change of depth takes at least two.
        found = originals.get((indent, words)) or originals.get((indent - indent % 2, words))
        if line not in known:
            line = found or re.sub(
                r"(?<=\S)  (?=([^\s\w#|])(?!/))", lambda gap: " " * (1 + (gap[1] in aligned)), line
            )
        lines.append(line)
    new = "\n".join(lines)
    for start in (r"[^\s\w]", r"\S"):
        even = re.sub(rf"(?m)^((?:  )+) (?={start})", r"\1", new)
        if even != new and syntax.fault(name, new) and not syntax.fault(name, even):
            return even
    return new
