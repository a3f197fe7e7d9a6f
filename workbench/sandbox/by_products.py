"""Telling work from caches, among the ignored files that a draft's commands touched."""

import posixpath
import re
from contextlib import suppress
from functools import cached_property
from typing import Literal

from workbench.problem import Problem
from workbench.workspace import git, ignores
from workbench.workspace.paths import Workspace
from workbench.workspace.tree import is_ignored

# Where they are ignored, these are a compiler's or a tool's own working files.
_INTERMEDIATE = re.compile(
    r".*\.(class|d|gcda|gcno|o|pid|pyc|tsbuildinfo)|\.coverage(\..*)?|\.\w*cache|\.DS_Store"
)
_Kind = Literal["", "output", "cache"]


class Ignored:
    """The ignore rules of a view, for any name. Make a new one when the view has changed."""

    def __init__(self, view: Workspace) -> None:
        self._view = view
        self._rules: dict[str, tuple[ignores.IgnoreFile, ...]] = {}
        self._tops: dict[str, tuple[str, _Kind]] = {"": ("", "")}

    def top(self, name: str, is_folder: bool = False) -> str:
        """The outermost ignored path that is or holds this one, if any."""
        return self._place(name, is_folder)[0]

    def is_generated(self, name: str, is_folder: bool = False) -> bool:
        """Whether it lies among dependencies or build output, and git does not track it."""
        return bool(self._place(name, is_folder)[1]) and name not in self._tracked

    def is_in_a_cache(self, name: str) -> bool:
        return self._place(name, False)[1] == "cache" and name not in self._tracked

    def is_by_product(self, name: str, is_folder: bool = False) -> bool:
        return bool(self.top(name, is_folder)) and name not in self._tracked

    def is_intermediate(self, name: str) -> bool:
        return bool(_INTERMEDIATE.fullmatch(posixpath.basename(name))) and self.is_by_product(name)

    @cached_property
    def _tracked(self) -> set[str]:
        with suppress(Problem, OSError):  # It may be no repository.
            if (ignores.top_of(self._view.root) / ".git").exists():
                return set(git.ask(self._view.root, "ls-files", "-z").split("\0"))
        return set()

    def _place(self, name: str, is_folder: bool) -> tuple[str, _Kind]:
        if is_folder and name in self._tops:
            return self._tops[name]
        folder, last = posixpath.split(name)
        top, kind = self._place(folder, True)
        if kind == "cache":
            return top, kind
        above = posixpath.join(self._view.root, folder, "")
        if not top and is_ignored(above, last, is_folder, self._rules_in(folder), any_name=True):
            top = name
        if is_folder:
            places = (self._view.locate(name), self._view.root / name) if top else ()
            if any(map(ignores.is_generated, places)):
                kind = "cache" if any(map(ignores.is_cache, places)) else "output"
            self._tops[name] = top, kind
        return top, kind

    def _rules_in(self, folder: str) -> tuple[ignores.IgnoreFile, ...]:
        if folder not in self._rules:
            root, own = self._view.root, self._view.locate(posixpath.join(folder, ".gitignore"))
            outer = (
                self._rules_in(posixpath.dirname(folder))
                if folder
                else ignores.inherited_rules(root, root)
            )
            self._rules[folder] = ignores.own_rules(root / folder, own) + outer
        return self._rules[folder]
