"""Markdown that is still arriving, as blocks. Only the last block ever changes."""

import re
from functools import cache
from typing import TYPE_CHECKING

from rich.style import Style
from rich.theme import Theme
from textual.strip import Strip

from workbench.ui.themes import Palette
from workbench.ui.widgets import drawing
from workbench.ui.widgets.blocks import MAX_CHARACTERS, MAX_LINES, Code, Plain
from workbench.ui.widgets.pages import Block

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_FENCE = re.compile(r"( *)(`{3,}|~{3,})[ \t]*([\w+#-]*)[^`]*")
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_MARKED_UP = re.compile(r"[*_`#>|\[~\\]|^\s*([-+=]|\d+[.)])", re.MULTILINE)


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    # Each of these would hide or alter text: `List<T>`, `&#13;`, `[x]: y`, an indented line.
    hiding = ["html_block", "html_inline", "entity", "reference", "image", "code"]
    return MarkdownIt().enable(["strikethrough", "table"]).disable(hiding)


@cache
def _theme(palette: Palette) -> Theme:
    strong = palette.primary + Style(bold=True)
    styles = {f"h{level}": strong for level in range(1, 7)} | {
        "code": palette.syntax["type"],
        "block_quote": palette.muted,
        "hr": palette.border,
        "item.bullet": palette.primary,
        "item.number": palette.primary,
        "link": palette.primary,
        "link_url": palette.muted,
        "table.border": palette.border,
        "table.header": strong,
    }
    return Theme({f"markdown.{name}": style for name, style in styles.items()})


class Paragraphs(Block):
    def __init__(self) -> None:
        self.source = ""

    @property
    def text(self) -> str:
        return self.source

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        if not _MARKED_UP.search(self.source):
            return Plain(self.source.strip()).draw(width, palette) if self.source.strip() else []
        from rich.markdown import Markdown

        markdown = Markdown("", hyperlinks=False)
        markdown.parsed = _parser().parse(drawing.shown(self.source))
        for token in (child for parent in markdown.parsed for child in parent.children or ()):
            if token.type == "softbreak":  # a model means its line breaks
                token.type = "hardbreak"
            elif token.markup in ("_", "__"):  # far more often `__init__.py` than emphasis
                token.type, token.tag, token.nesting, token.content = "text", "", 0, token.markup
        console = drawing.CONSOLE
        with console.use_theme(_theme(palette)):
            lines = console.render_lines(markdown, console.options.update(width=width), pad=False)
        rows = [Strip(line) for line in lines]
        return rows[next((at for at, row in enumerate(rows) if row.text.strip()), 0) :]


class Flow:
    """Appends one text's blocks to a list as the text grows."""

    def __init__(self, blocks: list[Block]) -> None:
        self._blocks = blocks
        self._open: Paragraphs | Code | None = None
        self._line = ""
        self._placed = 0  # how much of the current line is in a block already
        self._fence: re.Match[str] | None = None
        self._apart = True  # a blank row goes before the next block
        self.code: list[Code] = []  # the blocks of the last fence

    def add(self, text: str) -> None:
        for part in _LINE.findall(text):
            self._line += part
            start = self._line.lstrip()[:3]
            may_be_fence = "```".startswith(start) or "~~~".startswith(start)
            if part.endswith("\n") or len(self._line) > MAX_CHARACTERS:
                self.end_line()
            elif not may_be_fence:
                self._place()

    def end_line(self) -> None:
        line, fence = self._line, self._fence
        mark = None if self._placed else _FENCE.fullmatch(line.rstrip())
        if mark and not fence:
            self._fence, self._open, self._apart, self.code = mark, None, True, []
        elif mark and fence and mark[2].startswith(fence[2]) and not mark[3]:
            self._fence, self._open, self._apart = None, None, True
        elif not fence and not line.strip():
            self._open, self._apart = None, True
        else:
            self._place()
        self._line, self._placed = "", 0

    def _place(self) -> None:
        text, block = self._line[self._placed :], self._open
        if not self._placed:
            if self._fence:
                text = text.removeprefix(self._fence[1])
            if block and self._is_full(block, text):
                block = None
        if not block:
            block = self._open = Code("", self._fence[3]) if self._fence else Paragraphs()
            self._blocks += [Plain(""), block] if self._apart else [block]
            self.code += [block] if isinstance(block, Code) else []
            self._apart = False
        block.source += text
        block.drawn, self._placed = None, len(self._line)

    def _is_full(self, block: Paragraphs | Code, coming: str) -> bool:
        """Cut where a lexer or a list can start afresh, or else at the limit."""
        lines = block.source.count("\n")
        if self._fence:
            good_place = block.source.endswith("\n\n") and not coming[:1].isspace()
        else:
            good_place = coming[:1] not in " |"
        limit = MAX_LINES * (3 if coming.startswith("|") else 1)
        return (
            (good_place and lines >= 8) or lines >= limit or len(block.source) > MAX_CHARACTERS * 2
        )
