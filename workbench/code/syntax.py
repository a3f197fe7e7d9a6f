"""What a parser can tell about source text: its definitions, and whether it is broken."""

import ast
import importlib
import json
import re
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from workbench.code import downgrades, python_pieces

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_CHARACTERS = 2_000_000

SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
C_FAMILY = (".c", ".h", ".cc", ".cpp", ".cxx", ".hh", ".hpp")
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
        "c_sharp": ".cs",
        "php": ".php",
        "ruby": ".rb .rake",
        "kotlin": ".kt .kts",
        "swift": ".swift",
    }.items()
    for suffix in suffixes.split()
}
# These grammars refuse some valid code, so they serve for outlines and never to find a fault.
_OUTLINE_ONLY = {"c_sharp", "php", "ruby", "kotlin", "swift"}
_FUNCTIONS = {
    "function_definition", "function_declaration", "generator_function_declaration",
    "method_definition", "method_declaration", "constructor_declaration", "function_item",
    "function_signature_item", "macro_definition", "type_alias_declaration", "type_spec",
    "type_item", "type_definition", "delegate_declaration", "method", "singleton_method",
    "init_declaration", "protocol_function_declaration", "typealias_declaration", "type_alias",
}  # fmt: skip
_CONTAINERS = {
    "class_definition", "class_declaration", "abstract_class_declaration", "class_specifier",
    "interface_declaration", "enum_declaration", "record_declaration", "struct_specifier",
    "union_specifier", "enum_specifier", "struct_item", "enum_item", "trait_item", "impl_item",
    "mod_item", "namespace_definition", "internal_module", "struct_declaration",
    "trait_declaration", "class", "module", "object_declaration", "protocol_declaration",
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
_NAMESPACES = {"mod_item", "namespace_definition", "internal_module"}

# The programs that read these files allow comments and trailing commas.
_JSON_WITH_COMMENTS = re.compile(
    r"""(?ix) \.jsonc$ | ([tj]sconfig|typescript-config)[^/]*(/[^/]*)?$ | -theme\.json$
    | (^|/) \.(vscode|devcontainer|zed|cursor)/
    | (^|/) \.? (\w+rc|devcontainer|deno|turbo|nx|project|angular|rush|tslint|typedoc|tsdoc|cspell
        |api-extractor|babel\.config|renovate|markdownlint|pyrightconfig|language-configuration
        |keybindings|appsettings|launchsettings|global|omnisharp|wrangler) (\.[\w-]+)? \.json$"""
)
_C_TEXT = re.compile(
    r"""(?sx) //[^\n]* | /\*.*?\*/ | R"(\w*)\(.*?\)\1" | "(\\.|[^"\\\n])*"
    | (?<![0-9])'(\\.|[^'\\\n]){1,10}'"""
)
# Signs of macros, with which nearly any order of words is valid, or of syntax past the grammar.
_MACRO = re.compile(
    r"""(?mx) ^[ \t]*\#[ \t]*(if|define) | \b(?!NULL\b)[A-Z][A-Z\d_]{2,}\b | \b_[_A-Z]
    | \b(va_arg|offsetof|\w*for_?each\w*)\b | ^@ | ^(export|import|module)\b | \(this\ \w"""
)


@dataclass(frozen=True, slots=True)
class Definition:
    name: str
    owner: str  # the class or the like that holds it
    lines: range  # counted from 0
    heading: str
    kind: str = ""  # the grammar's name for it
    in_class: bool = False  # as opposed to a namespace, or nothing


def has_grammar(path: str) -> bool:
    return PurePosixPath(path).suffix.lower() in _GRAMMARS


def can_check(path: str) -> bool:
    return has_grammar(path) and _GRAMMARS[PurePosixPath(path).suffix.lower()] not in _OUTLINE_ONLY


def parses(path: str, text: str) -> bool:
    """Whether its outline can be trusted. False does not prove a fault, as `fault` does."""
    if can_check(path):
        return not fault(path, text)
    return bool((root := tree(path, text + "\n")) and not root.has_error)


def lines_within_strings(path: str, text: str) -> set[int]:
    """Counted from 0, those whose indent is part of a string's value. A docstring's is not."""
    found, stack = set[int](), [root] if (root := tree(path, text)) else []
    while stack:
        node = stack.pop()
        (first, _), (last, _) = node.start_point, node.end_point
        if not re.search("string|heredoc|nowdoc|text_block|^text$", node.type):
            stack += node.named_children if last > first else ()
        elif not (node.parent and node.parent.type == "expression_statement"):
            found.update(range(first + 1, last + 1))
    return found


def definitions(path: str, text: str) -> list[Definition]:
    """Top-level definitions and their members, in order. `text` has LF line ends."""
    if not (root := tree(path, text)):
        return []
    found, lines = [], text.split("\n")
    stack = [(root, "", False)]
    while stack:
        node, owner, in_class = stack.pop()
        if name := _name(node):
            outer = node
            while outer.parent and outer.parent.type in _WRAPPERS:
                outer = outer.parent
            (first, _), (last, column) = outer.start_point, outer.end_point
            heading = lines[(node.child_by_field_name("name") or node).start_point[0]].strip()
            span = range(first, last + 1 if column else last)
            found.append(Definition(name, owner, span, heading[:160], node.type, in_class))
            if node.type not in _CONTAINERS:
                continue
            owner, in_class = name, node.type not in _NAMESPACES
        if node.type not in _LAMBDAS:
            stack += [(child, owner, in_class) for child in reversed(node.named_children)]
    return found


def tree(path: str, text: str) -> "Node | None":
    grammar = _GRAMMARS.get(PurePosixPath(path).suffix.lower())
    return _parse(grammar, text) if grammar and len(text) <= MAX_CHARACTERS else None


def fault(path: str, text: str) -> str:
    """The first syntax error. Nothing if the text parses, or if our parsers cannot tell."""
    suffix, text = PurePosixPath(path).suffix.lower(), text.removeprefix("\ufeff")
    try:
        if suffix in (".json", ".jsonc"):
            _load_json(path, text)
        elif suffix == ".toml":
            _load_toml(text)
        elif can_check(path) and len(text) <= MAX_CHARACTERS:
            return _source_fault(_GRAMMARS[suffix], text)
    except ValueError as error:
        return str(error)
    except (RecursionError, MemoryError):
        pass
    return ""


def _load_json(path: str, text: str) -> None:
    if _JSON_WITH_COMMENTS.search(path):
        text = downgrades.json_with_comments(text).rstrip() or "{}"
    json.loads(text, parse_int=str)


def _load_toml(text: str) -> None:
    try:
        tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        import tomlkit  # slower, but it knows TOML 1.1

        try:
            tomlkit.parse(text)
        except tomlkit.exceptions.TOMLKitError:
            raise error from None


def _source_fault(grammar: str, text: str) -> str:
    if grammar == "python":
        return _python_fault(text) and _python_fault(
            downgrades.source(grammar, _without_interpolation(text))
        )
    if not (found := _tree_fault(grammar, text)):
        return ""
    if grammar in ("c", "cpp"):
        if not _tree_fault("c", text):  # a .h file can be either language
            return ""
        return _bracket_fault(text) if _MACRO.search(_C_TEXT.sub("", text)) else found
    if grammar == "javascript" and "@flow" in text:
        return ""
    return _tree_fault(grammar, downgrades.source(grammar, text))


def _python_fault(text: str) -> str:
    """From Python's own parser, since tree-sitter lets wrong indentation pass."""
    try:
        python_pieces.each(lambda piece: bool(ast.parse(piece)), text)  # keeps no tree
    except SyntaxError as error:
        if not re.match(r"\w+ unpacking cannot be used in .*comprehension", error.msg):  # 3.15 can
            return f"line {error.lineno}: {error.msg}"
    return ""


def _without_interpolation(text: str) -> str:
    """Empty each well-formed f-string and t-string, since newer Pythons allow more in them."""
    data, stack = bytearray(text.encode()), [_parse("python", text)]
    while stack:  # from the end, so that earlier offsets hold
        node = stack.pop()
        span = slice(node.start_byte, node.end_byte)
        if node.type == "string" and not node.has_error and re.match(rb"(?i)r?[ft]", data[span]):
            data[span] = b'"""' + b"\n" * data[span].count(b"\n") + b'"""'
        else:
            stack += node.children
    return data.decode()


def _tree_fault(grammar: str, text: str) -> str:
    node = _parse(grammar, text)
    if not node.has_error:
        return ""
    while broken := next((child for child in node.children if child.has_error), None):
        node = broken
    what = f"missing {node.type}" if node.is_missing else "invalid syntax"
    return f"line {node.start_point[0] + 1}: {what}"


def _bracket_fault(text: str) -> str:
    """All that can be told of C before its macros are expanded."""
    if re.search(r"(?m)^[ \t]*#[ \t]*(el|if 0)", text):  # each branch may open the same block
        return ""
    code = re.sub(r"(?m)^[ \t]*#(?:\\\n|.)*", "", _C_TEXT.sub("", text))
    for opening, closing in ("{}", "()"):
        if code.count(opening) != code.count(closing):
            return f"it has {code.count(opening)} `{opening}` but {code.count(closing)} `{closing}`"
    return ""


def _name(node: "Node") -> str:
    if node.type in _BINDINGS:
        value = node.child_by_field_name("value")
        if not value or value.type not in _LAMBDAS:
            return ""
    elif (
        node.type not in _FUNCTIONS | _CONTAINERS
        or (node.type.endswith("_specifier") and not node.child_by_field_name("body"))
        or (node.type == "namespace_definition" and not node.child_by_field_name("body"))
    ):
        return ""
    field = node.child_by_field_name
    named = field("name") or field("property") or field("declarator") or field("type")
    # C buries the name in pointer, reference and function declarators.
    while named and named.type.endswith("_declarator") and named.named_children:
        named = named.child_by_field_name("declarator") or named.named_children[0]
    return (named.text or b"").decode() if named else ""


def _parse(grammar: str, text: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_language(grammar)).parse(text.encode()).root_node


@cache
def _language(grammar: str) -> "Language":
    from tree_sitter import Language

    # A package with several grammars has a function for each.
    module = importlib.import_module(f"tree_sitter_{'typescript' if grammar == 'tsx' else grammar}")
    return Language((getattr(module, f"language_{grammar}", None) or module.language)())
