"""Searching the text files of the workspace, within a time limit."""

import logging
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from workbench.problem import Problem
from workbench.visible import counted
from workbench.workspace import textfile
from workbench.workspace.globs import Glob, entries
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import Walk

_log = logging.getLogger(__name__)

SECONDS = 10.0
SECONDS_PER_FILE = 2.0
MAX_PATTERN = 2000
MAX_REPEAT = 100_000


@dataclass(frozen=True, slots=True)
class Hit:
    path: str
    line: int
    text: str
    near: tuple[tuple[int, str], ...] = ()  # the lines around it, with their numbers


class FileSearch:
    def __init__(
        self, workspace: Workspace, start: str, pattern: str, glob: str = "", around: int = 0
    ) -> None:
        import regex  # unlike `re`, it can time out, and it lets other threads run

        # The compiler unrolls counted repeats, and no time-out covers that.
        repeats = 1
        for count in re.findall(r"\)\{(\d{1,12})|\{(\d{4,12})", pattern):
            repeats *= max(int("".join(count)), 1)
        if len(pattern) > MAX_PATTERN or repeats > MAX_REPEAT:
            raise Problem("The regex is too large. Use a simpler one.")
        try:
            self._pattern = regex.compile(pattern, regex.MULTILINE)
        except (regex.error, RecursionError, OverflowError) as error:
            raise Problem(f"The regex is not valid: {error}. Escape ( [ . * + with \\.") from None
        if not workspace.locate(start).exists():
            raise Problem(f"{start} does not exist. The project's top folder is '.'.")
        self._workspace, self._start, self._glob = workspace, start, Glob(glob, start)
        self._walk = Walk(workspace, start)
        self._around = around
        self._skipped = 0
        self._stopped = ""

    def hits(self, most: int, texts: Iterable[tuple[str, str]] | None = None) -> list[Hit]:
        """In the files, or else in these named texts."""
        return list(islice(self._hits(self.texts() if texts is None else texts), most))

    def by_file(self, most: int, texts: Iterable[tuple[str, str]] | None = None) -> list[list[Hit]]:
        """So many files at most, each with so many hits."""
        found = (self.hits(most, [one]) for one in (self.texts() if texts is None else texts))
        return list(islice(filter(None, found), most))

    def notes(self) -> list[str]:
        skipped = (
            f"(Skipped {counted(self._skipped, 'file')}: secret, binary, linked or too large.)"
        )
        return [self._stopped, skipped if self._skipped else "", self._walk.note()]

    def texts(self) -> Iterator[tuple[str, str]]:
        deadline = time.monotonic() + SECONDS
        for name, is_link in self._files():
            if time.monotonic() > deadline:
                self._stopped = f"(Stopped after {SECONDS:.0f} s, at {name}. Narrow the search.)"
                return
            try:
                is_hidden = is_link or self._workspace.is_secret(name)
                text = None if is_hidden else textfile.saved(self._workspace, name)
            except (Problem, OSError) as error:
                _log.debug("Not searched: %s", error)
                text = None
            if text is None:
                self._skipped += 1
            else:
                yield name, textfile.plain(text)

    def _hits(self, texts: Iterable[tuple[str, str]]) -> Iterator[Hit]:
        for name, text in texts:
            try:
                yield from self._hits_in(name, text)
            except (TimeoutError, MemoryError):
                raise Problem(f"The regex takes too long on {name}. Use a simpler one.") from None

    def _files(self) -> Iterator[tuple[str, bool]]:
        if not (self._workspace.locate(self._start)).is_dir():
            yield self._start, False
            return
        for name, entry in entries(self._workspace, self._walk, self._glob, self._start):
            yield name, entry.is_symlink()

    def _hits_in(self, name: str, text: str) -> Iterator[Hit]:
        at, line, lines = 0, 1, list[str]()
        while at < len(text):
            found = self._pattern.search(text, at, timeout=SECONDS_PER_FILE, concurrent=True)
            if not found:
                return
            line += text.count("\n", at, found.start())
            start = max(text.rfind("\n", 0, found.start()) + 1, found.start() - 100)
            end = text.find("\n", found.start())
            at = len(text) if end < 0 else end + 1
            shown = text[start : min(at, start + 200)]
            if self._around:
                lines = lines or text.removesuffix("\n").split("\n")
                span = range(max(line - self._around, 1), min(line + self._around, len(lines)) + 1)
                near = tuple((n, lines[n - 1][:200].rstrip()) for n in span if n != line)
                yield Hit(name, line, shown.rstrip(), near)
            else:
                yield Hit(name, line, shown.strip())
            line += 1
