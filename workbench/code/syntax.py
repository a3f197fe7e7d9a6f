"""What a parser can tell about source text: its definitions, and whether it is broken."""

import ast
import importlib
import json
import tomllib
import warnings
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CHARACTERS = 2_000_000

_GRAMMARS = {
    suffix: grammar
    for grammar, suffixes in {
        "python": ".py .pyi",
        "javascript": ".js .jsx .mjs .cjs",
        "typescript": ".ts .mts .cts",
        "tsx": ".tsx",
        "java": ".java",
        "go": ".go",
        "rust": ".rs",
        "c": ".c",
        "cpp": ".h .cc .cpp .cxx .hh .hpp .hxx",
    }.items()
    for suffix in suffixes.split()
}
_FUNCTIONS = {
    "function_definition", "function_declaration", "generator_function_declaration",
    "method_definition", "method_declaration", "constructor_declaration", "function_item",
    "function_signature_item", "macro_definition", "type_alias_declaration", "type_spec",
    "type_item", "type_definition",
}  # fmt: skip
_CONTAINERS = {
    "class_definition", "class_declaration", "abstract_class_declaration", "class_specifier",
    "interface_declaration", "enum_declaration", "record_declaration", "struct_specifier",
    "union_specifier", "enum_specifier", "struct_item", "enum_item", "trait_item", "impl_item",
    "mod_item", "namespace_definition", "internal_module",
}  # fmt: skip
_BINDINGS = {"variable_declarator", "field_definition", "public_field_definition"}
_LAMBDAS = {"arrow_function", "function_expression"}
# Decorators, `export` and the like belong to the definition that they wrap.
_WRAPPERS = {
    "decorated_definition",
    "export_statement",
    "template_declaration",
    "lexical_declaration",
}


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    owner: str  # the class or the like that holds it
    lines: range  # counted from 0
    heading: str


def has_grammar(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


def definitions(path: str, text: str) -> list[Definition]:
    """Top-level definitions and their members, in order. `text` has LF line ends."""
    root = _parse(path, text)
    found, lines = [], text.split("\n")
    stack = [(root, "")] if root else []
    while stack:
        node, owner = stack.pop()
        if name := _name(node):
            outer = node
            while outer.parent and outer.parent.type in _WRAPPERS:
                outer = outer.parent
            (first, _), (last, column) = outer.start_point, outer.end_point
            heading = lines[(node.child_by_field_name("name") or node).start_point[0]].strip()
            found.append(Definition(name, owner, range(first, last + bool(column)), heading[:160]))
            if node.type not in _CONTAINERS:
                continue
        if node.type not in _LAMBDAS:
            stack += [(child, name or owner) for child in reversed(node.named_children)]
    return found


def fault(path: str, text: str) -> str:
    """The first syntax error, or nothing if the text parses or we have no parser for it."""
    suffix = PurePosixPath(path).suffix.lower()
    try:
        if suffix == ".json":
            json.loads(text)
        elif suffix == ".toml":
            tomllib.loads(text)
        elif _GRAMMARS.get(suffix) == "python" and len(text) <= MAX_CHARACTERS:
            with warnings.catch_warnings(action="ignore"):
                ast.parse(text)
            return ""
    except SyntaxError as error:
        return f"line {error.lineno}: {error.msg}"
    except (ValueError, RecursionError, MemoryError) as error:
        return str(error) or "nested too deeply"
    node = _parse(path, text)
    if not node or not node.has_error:
        return ""
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    what = f"missing {node.type}" if node.is_missing else "invalid syntax"
    return f"line {node.start_point[0] + 1}: {what}"


def _name(node: "Node") -> str:
    if node.type in _BINDINGS:
        value = node.child_by_field_name("value")
        if not value or value.type not in _LAMBDAS:
            return ""
    elif node.type not in _FUNCTIONS | _CONTAINERS or (
        node.type.endswith("_specifier") and not node.child_by_field_name("body")
    ):
        return ""
    field = node.child_by_field_name
    named = field("name") or field("property") or field("declarator") or field("type")
    # C buries the name in pointer, reference and function declarators.
    while named and named.type.endswith("_declarator") and named.named_children:
        named = named.child_by_field_name("declarator") or named.named_children[0]
    return (named.text or b"").decode() if named else ""


def _parse(path: str, text: str) -> "Node | None":
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix.lower())
    if not grammar or len(text) > MAX_CHARACTERS:
        return None
    from tree_sitter import Parser

    return Parser(_language(grammar)).parse(text.encode()).root_node


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    if grammar in ("typescript", "tsx"):
        module = importlib.import_module("tree_sitter_typescript")
        return Language(getattr(module, f"language_{grammar}")())
    return Language(importlib.import_module(f"tree_sitter_{grammar}").language())
