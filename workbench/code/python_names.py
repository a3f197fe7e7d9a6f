"""The names that a Python module binds, imports and uses, read a piece at a time."""

import ast
from dataclasses import dataclass, field
from functools import lru_cache

from workbench.code import python_pieces, syntax


@dataclass(frozen=True, slots=True)
class Imported:
    line: int
    module: str  # as written, with its leading dots
    name: str = ""  # what is taken from it, if it is not imported whole


@dataclass(slots=True)
class Names:
    """Imports and attributes within a `try` are left out, since that code may expect to fail."""

    top: set[str] = field(default_factory=set)  # bound at the module's top
    assigned: set[str] = field(default_factory=set)  # anywhere, parameters and attributes too
    imports: list[Imported] = field(default_factory=list)
    modules: dict[str, str] = field(default_factory=dict)  # by the name that the file gives each
    attributes: list[tuple[int, str, str]] = field(default_factory=list)  # line, owner, attribute


@lru_cache(maxsize=64)
def read(text: str) -> Names | None:
    """None if it is too long, or does not parse."""
    if len(text) > syntax.MAX_CHARACTERS:
        return None
    try:
        pieces = python_pieces.each(lambda piece: _of(ast.parse(piece)), text)
    except (SyntaxError, ValueError, RecursionError):
        return None
    return Names(
        {name for piece in pieces for name in piece.top},
        {name for piece in pieces for name in piece.assigned},
        [one for piece in pieces for one in piece.imports],
        {name: module for piece in pieces for name, module in piece.modules.items()},
        [one for piece in pieces for one in piece.attributes],
    )


def _of(tree: ast.Module) -> Names:
    names, guarded = Names(_bound_at_the_top(tree)), set[ast.AST]()
    for node in ast.walk(tree):
        match node:
            case ast.Try(handlers=[_, *_]):
                guarded.update(inner for part in node.body for inner in ast.walk(part))
            case ast.Global():
                names.top.update(node.names)
            case ast.Name(id=name, ctx=ast.Store()) | ast.arg(arg=name):
                names.assigned.add(name)
            case _ if node in guarded:
                pass
            case ast.Attribute(ctx=ast.Store() | ast.Del()):
                names.assigned.add(node.attr)
            case ast.Attribute(value=ast.Name(id=owner)):
                names.attributes.append((node.lineno, owner, node.attr))
            case ast.Import():
                for alias in node.names:
                    names.modules[alias.asname or alias.name] = alias.name
                    names.imports.append(Imported(node.lineno, alias.name))
            case ast.ImportFrom():
                module = "." * node.level + (node.module or "")
                for alias in node.names:
                    inner = f"{module}.{alias.name}" if node.module else module + alias.name
                    names.modules[alias.asname or alias.name] = inner
                    names.imports.append(Imported(node.lineno, module, alias.name.strip("*")))
    return names


def _bound_at_the_top(tree: ast.Module) -> set[str]:
    names, stack = set[str](), list[ast.AST]([tree])
    while stack:
        match node := stack.pop():
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                names.add(node.name)
            case ast.alias():
                names.add(node.asname or node.name.partition(".")[0])
            case ast.Name(ctx=ast.Store()):
                names.add(node.id)
            case _:
                stack += ast.iter_child_nodes(node)
    return names
