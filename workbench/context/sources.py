"""The project's files as one search sees them: looked up in the index, and read only on demand."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress

from workbench.code import syntax
from workbench.code.index import Index
from workbench.code.pieces import Piece, Source
from workbench.context.mentions import readable
from workbench.problem import Problem
from workbench.workspace.paths import Workspace, ending_in

_FILES_FOR_A_NAME = 8
# The first token waits for the search, so it reads only so much of a large project.
_MAX_BYTES, _MAX_FILE_BYTES, _SCAN_SECONDS = 1_500_000, 600_000, 0.3
_MAX_LINE = 400  # on average; more is minified or data
_LIBRARY = ("site-packages/", "node_modules/", "/lib/python")


class Sources:
    def __init__(self, workspace: Workspace, index: Index | None, names: Collection[str]) -> None:
        self._workspace, self.index, self.names = workspace, index, names
        self.loaded: dict[str, Source] = {}
        self._defined: dict[str, list[Piece]] = {}
        self._asked: set[str] = set()
        self._bytes = 0

    def get(self, path: str) -> Source | None:
        """A file that was asked for by name, whatever its size."""
        if path not in self.loaded and (content := readable(self._workspace, path)) is not None:
            source = self.loaded[path] = Source(path, content)
            self._bytes += len(content)
            for piece in source.pieces if len(content) <= _MAX_FILE_BYTES else ():
                for name in piece.names:
                    self._defined.setdefault(name, []).append(piece)
        return self.loaded.get(path)

    def load(self, paths: Iterable[str]) -> None:
        """Read those that may hold an answer, as far as the limits go."""
        for path in paths:
            if path not in self.loaded and self._bytes < _MAX_BYTES and self._searchable(path):
                self.get(path)

    def load_holding(self, texts: Collection[str]) -> None:
        """The index may be unfinished, so the files that it lacks are searched directly."""
        for text in texts:
            self.load(self.index.holding(text, _FILES_FOR_A_NAME) if self.index else ())
        known, deadline = self.index.weights() if self.index else {}, time.monotonic()
        unread = [name for name in self.names if name not in known] if texts else []
        for name in sorted(unread, key=syntax.has_grammar, reverse=True):
            if time.monotonic() > deadline + _SCAN_SECONDS:
                break
            if any(map(self._searchable(name).__contains__, texts)):
                self.load([name])

    def defining(self, name: str) -> list[Piece]:
        """A re-export defines nothing, so this leads past it."""
        if self.index and name not in self._asked:
            self._asked.add(name)
            self.load(self.index.defining(name, _FILES_FOR_A_NAME))
        return self.known(name)

    def known(self, name: str) -> list[Piece]:
        """As `defining`, among the files that have been read."""
        return self._defined.get(name, [])

    def find(self, path: str) -> str | None:
        """The path itself, its tail (a log from another machine), or the one file of that name."""
        if any(mark in path for mark in _LIBRARY):
            return None
        parts = path.split("/")
        for tail in ("/".join(parts[at:]) for at in range(min(len(parts), 20))):
            with suppress(Problem, OSError, ValueError):
                if self._workspace.locate(tail).is_file():
                    return self._workspace.admit(tail)
        if "." not in parts[-1][1:]:
            return None
        matches = ending_in(path.lstrip("./"), self.names)
        return matches[0] if len(matches) == 1 else None

    def _searchable(self, path: str) -> str:
        with suppress(OSError):
            if self._workspace.locate(path).stat().st_size <= _MAX_FILE_BYTES:
                text = readable(self._workspace, path) or ""
                return text if len(text) <= _MAX_LINE * (text.count("\n") + 1) else ""
        return ""
