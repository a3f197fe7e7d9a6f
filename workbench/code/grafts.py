"""Putting whole definitions into a source file, each in place of its namesake."""

import re
import textwrap

from workbench.code import syntax
from workbench.code.syntax import Definition
from workbench.problem import Problem

_IMPORT = re.compile(r"(import|from \S+ import|#include|use) .*[^({,\\]|const .*= require\(.*\);?")
_COMMENT = ("#", "//", "/*", "*")
_TRAILER = ("if __name__", "module.exports")


def graft(path: str, text: str, code: str) -> str:
    """`text` and `code` have LF line ends. Imports in `code` are added where they are missing."""
    if not syntax.has_grammar(path):
        raise Problem(f"Definitions cannot be found in {path}. Use replace_in_file.")
    new_lines, new, loose = _split(path, code)
    if not new or loose:
        raise Problem(
            "content must hold whole functions or classes, and nothing but imports besides."
        )
    for definition in new:
        text = _put(path, text, definition, new_lines)
    lines = text.split("\n")
    inside = {at for definition in new for at in definition.lines}
    imports = [
        line
        for at, line in enumerate(new_lines)
        if at not in inside and _IMPORT.fullmatch(line) and line not in lines
    ]
    return with_imports(text, imports)


def with_imports(text: str, imports: list[str]) -> str:
    lines = text.split("\n")
    at = _import_place(lines)
    lines[at:at] = imports
    return "\n".join(lines)


def is_only_definitions(path: str, code: str) -> bool:
    _, found, loose = _split(path, code)
    return bool(found) and not loose


def _split(path: str, code: str) -> tuple[list[str], list[Definition], list[int]]:
    """The code's lines, its outermost definitions, and the numbers of lines of any other code."""
    lines = textwrap.dedent(code).split("\n")
    found = [d for d in syntax.definitions(path, "\n".join(lines)) if not d.owner]
    if not found or syntax.fault(path, "\n".join(lines)):
        # In most languages a method parses only inside a class.
        wrapped = "\n".join(["class W {", *lines, "}"])
        if not syntax.fault(path, wrapped):
            found = [
                Definition(d.name, "", range(d.lines.start - 1, d.lines.stop - 1), d.heading)
                for d in syntax.definitions(path, wrapped)
                if d.owner == "W"
            ]
    inside = {at for definition in found for at in definition.lines}
    loose = [
        at
        for at, line in enumerate(lines)
        if at not in inside
        and line.strip()
        and not line.lstrip().startswith(_COMMENT)
        and not _IMPORT.fullmatch(line)
    ]
    return lines, found, loose


def _put(path: str, text: str, new: Definition, new_lines: list[str]) -> str:
    lines, code = text.split("\n"), new_lines[new.lines.start : new.lines.stop]
    existing = syntax.definitions(path, text)
    namesakes = [d for d in existing if d.name == new.name]
    if len(namesakes) > 1:
        namesakes = [d for d in namesakes if d.heading == new.heading] or namesakes
    if len(namesakes) > 1:
        raise Problem(f"{path} defines {new.name} more than once. Use replace_in_file.")
    if not namesakes:
        return _append(path, lines, code, existing)
    old = namesakes[0].lines
    if any(
        d is not namesakes[0]
        and d.owner == namesakes[0].owner
        and {d.lines[0], d.lines[-1]} & {old[0], old[-1]}
        for d in existing
    ):
        raise Problem(f"{new.name} shares a line with other code. Use replace_in_file.")
    lines[old.start : old.stop] = _indented(code, lines[old.start])
    return "\n".join(lines)


def _append(path: str, lines: list[str], code: list[str], existing: list[Definition]) -> str:
    outer = [d for d in existing if not d.owner]
    members = [d for d in existing if d.owner]
    is_method = "(self" in "".join(code[:2]) or (path.endswith(".java") and "(" in code[0])
    if is_method and len({d.owner for d in members}) != 1:
        raise Problem("It is not clear which class this method belongs to. Use replace_in_file.")
    if neighbours := members if is_method else outer:
        last = neighbours[-1].lines
        at, code = last.stop, _indented(code, lines[last.start])
    else:
        end = len(lines) - (lines[-1] == "")
        at = next((n for n, line in enumerate(lines) if line.startswith(_TRAILER)), end)
    gap = 2 if path.endswith(".py") and not is_method else 1
    lines[at:at] = [""] * gap * bool(at) + code
    return "\n".join(lines)


def _indented(code: list[str], like: str) -> list[str]:
    indent = like[: len(like) - len(like.lstrip())]
    return [indent + line if line.strip() else line for line in code]


def _import_place(lines: list[str]) -> int:
    """After the last top-level import, or else after the file's opening comments and docstring."""
    if found := [at for at, line in enumerate(lines) if _IMPORT.fullmatch(line)]:
        return found[-1] + 1
    opening = re.match(r'(?:(?:#|//|package ).*\n|\n)*(?:"""[\s\S]*?"""\n)?', "\n".join(lines))
    return opening[0].count("\n") if opening else 0
