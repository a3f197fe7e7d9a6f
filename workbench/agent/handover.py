"""Finding the files that a task is about, so that the model need not ask for them."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from workbench.agent.events import Attachment
from workbench.agent.mentions import of_file
from workbench.problem import Problem
from workbench.tools.tool import within
from workbench.workspace import syntax, textfile
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk

MAX_FILES = 6
MAP_BYTES = 400
_SEARCH_SECONDS = 0.12  # this delays the first token, so a huge tree is searched only in part
_MAX_SEARCHED_BYTES = 300_000
_PATH = re.compile(r"""([\w.@~+/\\:-]*[\w])(?:", line (\d{1,7})|\((\d{1,7})[,)])?""")
_ASCII_PATH = re.compile(_PATH.pattern, re.ASCII)
_LINE = re.compile(r"(.*?)(?::(\d{1,7}))(?::\d+)?")
# What marks a word as code: backticks, a call, an underscore or a capital inside it.
_SYMBOL = re.compile(
    r"`(\w+)[`(]|(\w+)\(|\b(\w+_\w+|\w*[a-z][A-Z]\w*)\b|(?:function|method|class) (\w+)"
    r"|(\w+) (?:function|method|class)",
    re.ASCII,
)
_QUOTED = re.compile(r"""(?<!\w)["'`“「]([^"'`”」\n]{6,80})["'`”」]""")
_MAX_QUOTING_FILES = 2
_LIBRARY = re.compile(r"site-packages|node_modules|/lib/python")


def project_map(workspace: Workspace) -> list[Attachment]:
    found = [n + "/" * e.is_dir() for n, e in islice(Walk(workspace), 200) if not is_secret(n)]
    shown = within(found, MAP_BYTES)
    # A folder needs no line of its own once something in it is listed.
    lines = sorted(
        n for n in shown if not any(o != n and n.endswith("/") and o.startswith(n) for o in shown)
    )
    more = ["…"] * (len(shown) < len(found))
    return [Attachment("Project files", "\n".join(lines + more))] if lines else []


def files_for(
    workspace: Workspace, text: str, limit: int, given: set[str], long_from: int
) -> list[Attachment]:
    """A file of `long_from` bytes or more is cut down to the part that the text points at."""
    attachments: list[Attachment] = []
    done = set(given)
    for name, line in _Finder(workspace, text).candidates(search_symbols=not given):
        content = None if name in done else _readable(workspace, name)
        done.add(name)
        if content is None or limit < 300:
            continue
        size = len(content.encode())
        if size > min(limit, long_from) and (part := _relevant_lines(name, content, text, line)):
            attachments.append(of_file(name, content, limit, part.start + 1, part.stop))
        elif size <= limit:
            attachments.append(of_file(name, content, 2 * limit))
        else:
            continue
        limit -= len(attachments[-1].text.encode())
        if len(attachments) == MAX_FILES:
            break
    return attachments


def _readable(workspace: Workspace, name: str) -> str | None:
    with suppress(Problem, OSError):
        if not is_secret(name) and not is_secret(workspace.admit(name)):
            return textfile.read(workspace, name)
    return None


def _relevant_lines(name: str, content: str, text: str, line: int) -> range | None:
    """The definition that is pointed at or named, or else the lines round the place."""
    found = syntax.definitions(name, textfile.plain(content))
    if line:
        around = range(max(line - 25, 0), line + 15) if line <= content.count("\n") + 1 else None
        holding = [d.lines for d in found if line - 1 in d.lines and len(d.lines) <= 60]
        return holding[-1] if holding else around
    symbols, words = _symbols(text), set(re.findall(r"\w+", text, re.ASCII))
    named = [d for d in found if d.name in symbols] or [d for d in found if d.name in words]
    named = [d for d in named if not any(other.owner == d.name for other in named)]
    return range(named[0].lines.start, max(d.lines.stop for d in named)) if named else None


def _symbols(text: str) -> set[str]:
    return {word for found in _SYMBOL.findall(text[:20_000]) for word in found if len(word) > 2}


class _Finder:
    def __init__(self, workspace: Workspace, text: str) -> None:
        self._workspace, self._text = workspace, text[:50_000]
        self._walk = Walk(workspace).files()
        self._walked: list[str] = []
        self._deadline = time.monotonic() + _SEARCH_SECONDS

    def candidates(self, search_symbols: bool) -> Iterator[tuple[str, int]]:
        """Files, each with a line that the text points at, or 0."""
        words = dict.fromkeys([*_PATH.findall(self._text), *_ASCII_PATH.findall(self._text)])
        for word, python_line, compiler_line in islice(words, 2000):
            located = _LINE.fullmatch(word)
            path, line = (
                (located[1], located[2]) if located else (word, python_line or compiler_line)
            )
            if not _LIBRARY.search(path) and (name := self._find(path.replace("\\", "/"))):
                search_symbols &= is_secret(name)
                yield name, int(line or 0)
        if search_symbols:
            yield from self._holding(_symbols(self._text), _QUOTED.findall(self._text)[:10])

    def _files(self) -> Iterator[str]:
        yield from self._walked
        for name in self._walk:
            self._walked.append(name)
            yield name
            if time.monotonic() > self._deadline:
                self._walk = iter(())
                return

    def _find(self, path: str) -> str | None:
        """The path itself, its tail (a log from another machine), or the one file of that name."""
        parts = path.split("/")
        for tail in ("/".join(parts[at:]) for at in range(min(len(parts), 20))):
            with suppress(Problem, OSError):
                if (self._workspace.root / tail).is_file():
                    return self._workspace.admit(tail)
        if not re.search(r"\w\.[A-Za-z]\w{0,5}$", path):
            return None
        matches = [name for name in self._files() if name.endswith("/" + path.lstrip("./"))]
        return matches[0] if len(matches) == 1 else None

    def _holding(self, symbols: set[str], quotations: list[str]) -> Iterator[tuple[str, int]]:
        """The files that define a symbol, or else the few that hold a quoted text."""
        defined = False
        quoting: list[tuple[str, int]] = []
        for name in self._files() if symbols or quotations else ():
            if time.monotonic() > self._deadline + _SEARCH_SECONDS:
                break
            if not quotations and not syntax.has_grammar(name):
                continue
            content = textfile.plain(self._searchable(name))
            if any(symbol in content for symbol in symbols) and any(
                d.name in symbols for d in syntax.definitions(name, content)
            ):
                defined = True
                yield name, 0
            elif quoted := next((text for text in quotations if text in content), None):
                quoting.append((name, content.count("\n", 0, content.index(quoted)) + 1))
        if not defined and len(quoting) <= _MAX_QUOTING_FILES:
            yield from quoting

    def _searchable(self, name: str) -> str:
        with suppress(OSError):
            if (self._workspace.root / name).stat().st_size <= _MAX_SEARCHED_BYTES:
                return _readable(self._workspace, name) or ""
        return ""
