"""Syntax colours, from Pygments. A lexer is found by name and never guessed, which is slow."""

from collections.abc import Iterator
from functools import cache
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from rich.text import Text

from workbench.ui.themes import Palette

if TYPE_CHECKING:
    from pygments.lexer import Lexer

Tokens = tuple[tuple[str, str], ...]  # one line: each part's text and its kind of colour

_MAX_LINE = 1000  # lexers can take minutes over minified code
_NAMES = {
    "h": "c", "cc": "cpp", "hpp": "cpp", "yml": "yaml", "mjs": "js", "cjs": "js", "htm": "html",
    "kt": "kotlin", "cfg": "ini", "svg": "xml", "pl": "perl", "pyi": "python",
}  # fmt: skip
_KINDS = {
    "Keyword.Type": "type", "Keyword": "keyword", "Operator.Word": "keyword",
    "Literal.String": "string", "Literal.Number": "number", "Comment.Preproc": "keyword",
    "Comment": "comment", "Name.Function": "function", "Name.Decorator": "function",
    "Name.Attribute": "function", "Name.Class": "type", "Name.Builtin": "type",
    "Name.Exception": "type", "Name.Tag": "keyword", "Operator": "operator",
    "Generic.Heading": "function", "Generic.Subheading": "function",
    "Generic.Inserted": "string", "Generic.Deleted": "number",
}  # fmt: skip


def language_of(path: str) -> str:
    name = PurePosixPath(path)
    return name.suffix[1:] or name.name


@cache
def _lexer(language: str) -> "Lexer | None":
    from pygments.lexers import get_all_lexers, get_lexer_by_name

    name = _NAMES.get(language, language)
    # For a name it lacks, Pygments searches every installed package for plugins.
    if any(name in aliases for _, aliases, *_ in get_all_lexers(plugins=False)):
        return get_lexer_by_name(name, stripnl=False)
    return None


@cache
def _kind(token: object) -> str:
    name = str(token).removeprefix("Token.")
    return next((kind for start, kind in _KINDS.items() if name.startswith(start)), "")


def lex(lines: list[str], language: str) -> Iterator[Tokens]:
    """The tokens of each line, lazily. A lexer only lends colours, and never changes the text."""
    lexer = _lexer(language.lower()) if language else None
    source = "".join(f"{line if len(line) <= _MAX_LINE else ''}\n" for line in lines)
    tokens, row = lexer.get_tokens(source) if lexer else (), 0
    parts: list[tuple[str, str]] = []
    for token, text in tokens:
        *ended, rest = text.split("\n")
        for end in ended[: len(lines) - row]:
            parts.append((end, _kind(token)))
            yield (
                tuple(parts) if "".join(p for p, _ in parts) == lines[row] else ((lines[row], ""),)
            )
            parts, row = [], row + 1
        parts.append((rest, _kind(token)))
    yield from (((line, ""),) for line in lines[row:])


def styled(tokens: Tokens, palette: Palette) -> Text:
    return Text.assemble(*((text, palette.syntax[kind]) if kind else text for text, kind in tokens))
