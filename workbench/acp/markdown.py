"""Editors read all text as Markdown. These keep foreign text from being read so."""

import re

from workbench.visible import visible

_MARKUP = re.compile(r"[\[<*_~&\\\n]|^[^\w/]")


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, _longest_ticks(text) + 1)
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def span(line: str) -> str:
    ticks = "`" * (_longest_ticks(line) + 1)
    return f"{ticks} {line} {ticks}" if "`" in line else f"`{line}`"


def literal(text: str) -> str:
    """A sentence of ours, which may quote a name or an error."""
    return fenced(text) if _MARKUP.search(text) else visible(text)


def label(line: str) -> str:
    return span(line) if _MARKUP.search(line) or "`" in line else line
