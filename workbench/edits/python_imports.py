"""Adding the imports that a Python file plainly lacks."""

import ast
import builtins
import re
import symtable
import sys
from pathlib import PurePosixPath

from workbench.code import python_pieces, syntax
from workbench.edits import snippets

_POSTPONED = re.compile(r"(?m)^from __future__ import (\([^)]*|.*)\bannotations\b")


def completed(path: str, text: str, old: str, modules: dict[str, str]) -> str:
    """Names are looked for in the standard library, and in those `modules` that lie beside it."""
    try:
        if not (missing := _undefined(_scopes(path, text))):
            return text
        dotted = {name for owners in python_pieces.each(_owners, text) for name in owners}
    except (SyntaxError, ValueError, RecursionError):
        return text
    if "import *" in text:
        return text
    beside = {
        PurePosixPath(other).stem: {d.name for d in syntax.definitions(other, code) if not d.owner}
        for other, code in modules.items()
        if other.endswith(".py") and PurePosixPath(other).parent == PurePosixPath(path).parent
    }
    imports = []
    for name in sorted(missing - {d.name for d in syntax.definitions(path, old)}):
        homes = [module for module, names in beside.items() if name in names]
        if name in dotted and (name in sys.stdlib_module_names or name in beside):
            imports.append(f"import {name}")
        elif len(homes) == 1 and len(PurePosixPath(path).parts) == 1:  # so it is in no package
            imports.append(f"from {homes[0]} import {name}")
    return snippets.with_imports(text, imports)


def _owners(piece: str) -> set[str]:
    nodes = ast.walk(ast.parse(piece))
    return {ast.unparse(node.value) for node in nodes if isinstance(node, ast.Attribute)}


def _scopes(path: str, text: str) -> list[symtable.SymbolTable]:
    def read(piece: str) -> symtable.SymbolTable:
        if postponed and piece.startswith("\n") and not _POSTPONED.search(piece):
            piece = f"from __future__ import annotations{piece}"
        return symtable.symtable(piece, path, "exec")

    postponed = _POSTPONED.search(text)  # which holds for the later pieces too
    return python_pieces.each(read, text)


def _undefined(modules: list[symtable.SymbolTable]) -> set[str]:
    used: set[str] = set()
    bound = set(dir(builtins))
    tables = modules[:]
    while tables:
        table = tables.pop()
        tables += table.get_children()
        for symbol in table.get_symbols():
            if table.get_type() == "module" or symbol.is_global():
                defined = symbol.is_assigned() or symbol.is_imported()
                (bound if defined else used).add(symbol.get_name())
    return used - bound
