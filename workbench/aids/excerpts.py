"""Which lines of a long file, or which file of a project, a task is about."""

import re
from collections import Counter

from workbench.code import syntax
from workbench.context import task_names
from workbench.tools import new_content
from workbench.workspace import textfile

# What marks a word as code: backticks, a call, an underscore or a capital inside it.
_SYMBOL = re.compile(
    r"`(\w+)[`(]|\b(\w+)\(|\b(\w+_\w+|\w*[a-z][A-Z]\w*)\b"
    r"|(?:function|method|class) (\w+)|\b(\w+) (?:function|method|class)",
    re.ASCII,
)
_FILLER = {
    "the", "and", "for", "not", "but", "that", "this", "with", "from", "when", "shoul", "pleas",
    "fix", "add", "chang", "make", "retur", "funct", "inste", "file", "into", "are", "can", "you",
}  # fmt: skip
_EVERYWHERE = re.compile(r"(?i)\b(all|every|each|whole|entire)\b")
_LONGEST_DEFINITION = 60
_AROUND = 3


def symbols(text: str) -> set[str]:
    words = " ".join(word for word in text[:20_000].split() if len(word) < 200)
    return {word for found in _SYMBOL.findall(words) for word in found if len(word) > 2}


def plain_words(text: str) -> set[str]:
    """Those that may be names too, though nothing marks them."""
    words = re.findall(r"[A-Za-z]{3,}", text[:500])
    return {word for word in words if word[:5].lower() not in _FILLER}


def _stems(text: str) -> set[str]:
    return {word[:5].lower() for word in re.findall(r"[A-Z]?[a-z]{3,}|[A-Z]{3,}|\d{2,}", text)}


def closest(task: str, texts: list[str]) -> int | None:
    """The text that shares the most, and the rarest, words with the task."""
    wanted = _stems(task[:2000]) - _FILLER
    shared = [wanted & _stems(text) for text in texts]
    counts = Counter(stem for stems in shared for stem in stems)
    scores = [sum(1 / counts[stem] for stem in stems) for stems in shared]
    return scores.index(max(scores)) if any(scores) else None


def lines_for(name: str, content: str, task: str, line: int) -> range | None:
    """`line`, if not 0, is where a log points. None if no part stands out."""
    text = textfile.plain(content)
    lines, found = textfile.lines(text), syntax.definitions(name, text)
    if line > len(lines):
        return None
    if line:
        return _holding(found, line - 1) or range(max(line - 12, 0), line + 8)
    marked, words = symbols(task), set(re.findall(r"\w+", task.replace(name, ""), re.ASCII))
    named = [d for d in found if d.name in marked] or [d for d in found if d.name in words]
    named = [d for d in named if not any(other.owner == d.name for other in named)]
    if named:
        # What is to go needs a neighbour, or there would be nothing left to write.
        others = [d for d in found if d.owner == named[0].owner and d not in named]
        if others and new_content.gives_reason_to_drop(task):
            named.append(min(others, key=lambda d: abs(d.lines.start - named[0].lines.start)))
        return range(min(d.lines.start for d in named), max(d.lines.stop for d in named))
    if _EVERYWHERE.search(task) or task_names.only_asks(task):
        return None
    if found and task_names.only_adds(task) and not any(symbol in text for symbol in marked):
        return found[-1].lines
    if (at := closest(task.replace(name, ""), lines)) is None:
        return range(max(len(lines) - 8, 0), len(lines)) if task_names.only_adds(task) else None
    return _holding(found, at) or range(max(at - _AROUND, 0), at + _AROUND + 1)


def _holding(found: list[syntax.Definition], at: int) -> range | None:
    holding = [d.lines for d in found if at in d.lines and len(d.lines) <= _LONGEST_DEFINITION]
    return holding[-1] if holding else None
