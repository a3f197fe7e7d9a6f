"""A command line as the programs that it starts, where that can be known before it runs."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from workbench import system

if TYPE_CHECKING:
    from tree_sitter import Language, Node

Words = tuple[str, ...]

_MAX_CHARACTERS = 4000
_GROUPS = ("program", "list", "pipeline", "redirected_statement")
_PIPES = ("|", "|&")
_JOINS = ("&&", "||", ";", *_PIPES)
# The shell expands nothing in these: no variable, glob, brace or home folder.
_LITERAL = re.compile(
    r"""(?![~#])(?:(?<![=:])~|[^\s;&|<>$`(){}\[\]*?~\\'"]|'[^']*'|"(?:[^"$`\\]|\\[^\n$`])*")++"""
)
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|[12&]?>>? ?/dev/null|< ?/dev/null")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_READ_OTHERWISE_BY_CMD = re.compile(r"[\\^%!';\n]")


@dataclass(frozen=True, slots=True)
class SimpleCommand:
    words: Words
    piped: bool = False  # it reads what the part before it prints


class _Unknowable(Exception):
    pass


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def tree(command: str) -> "Node":
    from tree_sitter import Parser

    return Parser(_bash()).parse(command.encode(errors="replace")).root_node


def parts_of(command: str) -> list[SimpleCommand]:
    """Empty if the shell would do more than start programs with the words as they stand."""
    if len(command) > _MAX_CHARACTERS or _CONTROLS.search(command):
        return []
    if system.WINDOWS and _READ_OTHERWISE_BY_CMD.search(command):
        return []
    source, root = command.encode(), tree(command)
    try:
        return [] if root.has_error else _parts(source, list(_pieces(root)))
    except (_Unknowable, RecursionError):
        return []


def programs(command: str) -> set[str]:
    """The name of each program that a command line starts, however deep in it."""
    nodes, found = [tree(command)], set[str]()
    for node in nodes:
        nodes += node.children
        if node.type == "command_name" and node.text:
            found.add(node.text.decode(errors="replace").rpartition("/")[2])
    return found


def what_is_forgotten(command: str) -> str:
    """What to tell of a command that sets up its shell, since the next one gets a new shell."""
    nodes, found = [tree(command)], set[bytes | None]()
    for node in nodes:
        if node.type in ("command", "declaration_command"):
            found.add((node.child_by_field_name("name") or node.children[0]).text)
        elif node.type not in ("subshell", "command_substitution", "pipeline"):
            nodes += node.children
    if found & {b"cd", b"pushd"}:
        return " The next command starts in the project's top folder again, so repeat the cd in it."
    if found & {b"export", b"source", b"."}:
        return " The next command gets a new shell, without the variables that this one set."
    return ""


def _pieces(node: "Node") -> Iterator["Node"]:
    for child in node.children:
        if child.type in _GROUPS:
            yield from _pieces(child)
        else:
            yield child


def _parts(source: bytes, pieces: list["Node"]) -> list[SimpleCommand]:
    parts, piped, done = [], False, 0
    for piece in pieces:
        # The grammar passes over some text, such as an escaped line end, that the shell does not.
        if source[done : piece.start_byte].strip(b" \t\n"):
            raise _Unknowable
        text, done = source[piece.start_byte : piece.end_byte].decode(), piece.end_byte
        if piece.type == "command":
            parts.append(SimpleCommand(_words(source, piece), piped))
        elif piece.type in _JOINS:
            piped = piece.type in _PIPES
        elif piece.type != "file_redirect" or not _HARMLESS_REDIRECT.fullmatch(text):
            raise _Unknowable
    if source[done:].strip(b" \t\n"):
        raise _Unknowable
    return parts


def _words(source: bytes, command: "Node") -> Words:
    written = [source[word.start_byte : word.end_byte].decode() for word in command.children]
    if command.children[0].type != "command_name" or not all(map(_LITERAL.fullmatch, written)):
        raise _Unknowable
    gaps = zip(command.children, command.children[1:], strict=False)
    if not all(re.fullmatch(rb"[ \t]+", source[a.end_byte : b.start_byte]) for a, b in gaps):
        raise _Unknowable
    return tuple(shlex.split(" ".join(written)))
