"""Reading a piece of source that is no whole file: its definitions, its imports and the rest."""

import re
import textwrap
from dataclasses import replace

from workbench.code import syntax
from workbench.code.syntax import Definition

_IMPORT = re.compile(
    r"(import|from \S+ import|#include|use|using|require|require_relative) .*[^({,\\]"
    r"|const .*= require\(.*\);?"
)
COMMENT = ("#", "//", "/*", "*", "<?php")


def with_imports(path: str, text: str, imports: list[str]) -> str:
    lines = text.split("\n")
    at = _import_place(path, lines) if imports else 0
    lines[at:at] = imports
    return "\n".join(lines)


def is_import(line: str) -> bool:
    return _IMPORT.fullmatch(line) is not None


def is_comment(path: str, line: str) -> bool:
    has_directives = path.endswith((*syntax.C_FAMILY, ".cs", ".swift"))
    return line.lstrip().startswith(COMMENT) and not (has_directives and line.lstrip()[0] == "#")


def is_only_definitions(path: str, code: str) -> bool:
    _, found, loose = split(path, code)
    return bool(found) and not loose


def fault(path: str, code: str) -> str:
    """The syntax error of code that parses neither alone nor as the inside of a class."""
    bare = textwrap.dedent(code)
    if not (alone := syntax.fault(path, bare)) or parses(path, f"class W {{\n{bare}\n}}"):
        return ""
    # A sound method fails at its heading when it stands alone, which would hide the real place.
    inside = syntax.fault(path, f"class W {{ {bare}\n}}") if path.endswith(syntax.SCRIPTS) else ""
    found, lines = max(alone, inside, key=_line_of), bare.split("\n")
    quoted = "".join(lines[_line_of(found) - 1 : _line_of(found)]).strip()
    return f"{found}, at `{quoted[:200]}`" if quoted else found


def _line_of(fault: str) -> int:
    return int(found[1]) if (found := re.match(r"line (\d+)", fault)) else 0


def without_keywords(path: str, code: str) -> str:
    """JavaScript methods that were written as functions, where they cannot be functions."""
    margin = min(re.findall(r"(?m)^[ \t]*(?=\S)", code), key=len, default="")
    bare = re.sub(rf"(?m)^({margin}(?:async |static )*)(?:def|function) +(?=[#\w])", r"\1", code)
    if not path.endswith(syntax.SCRIPTS) or bare == code or re.search(r"\bclass\b", code):
        return code
    # A private name is an error outside a class, though the grammar lets it pass.
    is_broken = fault(path, code) or "this.#" in code
    return bare if is_broken and is_only_definitions(path, bare) else code


def split(path: str, code: str) -> tuple[list[str], list[Definition], list[int]]:
    """The code's lines, its outermost definitions, and the numbers of lines of any other code."""
    lines = textwrap.dedent(code).split("\n")
    bare, wrapped = "\n".join(lines), "\n".join(["class W {", *lines, "}"])
    is_whole = parses(path, bare)
    found = [d for d in outline(path, bare) if not d.owner and (is_whole or syntax.can_check(path))]
    # In most languages a method parses only inside a class. In PHP only its indent may show it.
    is_method = not found or not is_whole or (path.endswith(".php") and bare != code)
    if is_method and parses(path, wrapped):
        found = [
            replace(d, lines=range(d.lines.start - 1, d.lines.stop - 1))
            for d in outline(path, wrapped)
            if d.owner == "W"
        ]
    inside = {at for definition in found for at in definition.lines}
    loose = [
        at
        for at, line in enumerate(lines)
        if at not in inside
        and line.strip(" \t.…")
        and not is_comment(path, line)
        and not _IMPORT.fullmatch(line)
    ]
    return lines, found, loose


def _as_a_file(path: str, code: str) -> str:
    """PHP takes all before its opening tag for a page's text."""
    return f"<?php {code}" if path.endswith(".php") and "<?php" not in code else code


def outline(path: str, code: str) -> list[Definition]:
    found = syntax.definitions(path, _as_a_file(path, code))
    return [replace(d, heading=d.heading.removeprefix("<?php").strip()) for d in found]


def parses(path: str, code: str) -> bool:
    return syntax.parses(path, _as_a_file(path, code))


def nameless(definition: Definition, lines: list[str]) -> str:
    """A definition's text without its name, by which a renamed one is known."""
    text = "\n".join(lines[definition.lines.start : definition.lines.stop])
    return re.sub(rf"\b{re.escape(definition.name)}\b", "", text, count=1)


def _import_place(path: str, lines: list[str]) -> int:
    """After the last top-level import, or else after the file's opening comments and docstring."""
    root = syntax.tree(path, "\n".join(lines))
    for at in reversed([at for at, line in enumerate(lines) if _IMPORT.fullmatch(line)]):
        node = root and root.descendant_for_point_range((at, 0), (at, 1))
        if not (node and re.search("string|comment|heredoc", node.type)):
            return at + 1
    opening = re.match(
        r'(?:(?:#|//|package |<\?php).*\n|\n)*(?:"""[\s\S]*?"""\n)?', "\n".join(lines)
    )
    return opening[0].count("\n") if opening else 0
