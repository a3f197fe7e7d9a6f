"""Finding the files that a task is about, so that the model need not ask for them."""

import re
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import PurePosixPath

from workbench.aids import excerpts
from workbench.code import syntax
from workbench.context import task_names
from workbench.context.mentions import of_file
from workbench.events import Attachment
from workbench.problem import Problem
from workbench.tools.tool import within
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk

MAX_FILES = 6
MAP_BYTES = 400
_SEARCH_SECONDS = 0.12  # this delays the first token, so a huge tree is searched only in part
_MAX_SEARCHED_BYTES = 300_000
_PATH = re.compile(r"""([\w.@~+/\\:-]*[\w])(?:", line (\d{1,7})|\((\d{1,7})[,)])?""")
_ASCII_PATH = re.compile(_PATH.pattern, re.ASCII)
_LINE = re.compile(r"(.*?)(?::(\d{1,7}))(?::\d+)?")
_QUOTED = re.compile(r"""(?<!\w)["'`“「]([^"'`”」\n]{6,80})["'`”」]""")
_MAX_QUOTING_FILES = 2
_MAX_GUESSED = 100
_LONG_FOR_SMALL_MODELS = 1000  # bytes that one copies without slips, in a bearable time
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
    workspace: Workspace, text: str, limit: int, given: set[str], small: bool
) -> list[Attachment]:
    """A `small` model gets less of a long file, and our best guess, since it will not search."""
    attachments: list[Attachment] = []
    done = set(given)
    for name, line in _Finder(workspace, text).candidates(search=not given, guess=small):
        content = None if name in done else _readable(workspace, name)
        done.add(name)
        if content is None or limit < 300:
            continue
        size = len(content.encode())
        long = size > (min(limit, _LONG_FOR_SMALL_MODELS) if small else limit)
        if long and (part := excerpts.lines_for(name, content, text, line)):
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


class _Finder:
    def __init__(self, workspace: Workspace, text: str) -> None:
        self._workspace, self._text = workspace, text[:50_000]
        self._walk = Walk(workspace).files()
        self._walked: list[str] = []
        self._deadline = time.monotonic() + _SEARCH_SECONDS

    def candidates(self, search: bool, guess: bool) -> Iterator[tuple[str, int]]:
        """Files, each with a line that the text points at, or 0."""
        text = self._text
        words = dict.fromkeys([*_PATH.findall(text), *_ASCII_PATH.findall(text)])
        for word, python_line, compiler_line in islice(words, 2000):
            located = _LINE.fullmatch(word)
            path, line = located.groups() if located else (word, python_line or compiler_line)
            if not _LIBRARY.search(path) and (name := self._find(path.replace("\\", "/"))):
                search &= is_secret(name)
                yield name, int(line or 0)
        if search:
            found = list(self._holding(excerpts.symbols(text), _QUOTED.findall(text)[:10]))
            if guess and not found and not task_names.file_names(text):
                found = self._guessed()
            yield from found
        if guess:
            yield from self._using_what_is_renamed()

    def _guessed(self) -> list[tuple[str, int]]:
        text = self._text
        if task_names.wants_new_file(text) and not task_names.mentions_tests(text):
            return []
        defining = list(self._holding(excerpts.plain_words(text), []))
        return defining[:1] or (self._closest() if task_names.wants_change(text) else [])

    def _using_what_is_renamed(self) -> Iterator[tuple[str, int]]:
        moves = task_names.targets(
            self._text, set(filter(self._find, task_names.file_names(self._text)))
        )
        old_names = [PurePosixPath(target.name).stem for target in moves if target.to]
        old_names += (task_names.renaming(self._text) or ())[:1]
        for name in islice(self._files(), _MAX_GUESSED if old_names else 0):
            content = self._searchable(name) if syntax.has_grammar(name) else ""
            for old in old_names:
                if found := re.search(rf"\b{re.escape(old)}\b", content):
                    yield name, content.count("\n", 0, found.start()) + 1

    def _closest(self) -> list[tuple[str, int]]:
        names = [
            name for name in islice(self._files(), _MAX_GUESSED) if task_names.file_names(name)
        ]
        names = [n for n in names if not re.search(r"(?i)test|readme|\.md$", n)] or names
        at = excerpts.closest(self._text, [f"{n} {self._searchable(n)[:20_000]}" for n in names])
        return [] if at is None else [(names[at], 0)]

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
