"""What a task is, and how its files get onto the disk."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import Literal

from .packages import fetched

Kind = Literal[
    "new", "several", "edit", "long", "rename", "remove",
    "config", "markdown", "fix", "log", "unnamed", "test",
    "language", "package", "failing", "outside",
]  # fmt: skip

UNITTEST = "python3 -m unittest"

Change = str | tuple[str, str] | None
"""A file's whole text, a pair of old and new text within it, or None to delete it."""


def block(text: str) -> str:
    """Lets a text be indented with the code around it."""
    return dedent(text).lstrip("\n")


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    kind: Kind
    prompt: str
    files: dict[str, str] = field(default_factory=dict)
    package: str = ""
    """A pinned distribution whose code lies under `files`."""
    test: str = ""
    """The project's test command, which the agent is told."""
    protected: tuple[str, ...] = ()
    """Those of `files` that are put back for the check, so that editing them gains nothing."""
    named: list[str]
    """The files that the prompt names, old or new, for agents that must be handed them."""
    check: str
    """Python that runs in the finished folder, with the names of `probes` at hand."""
    solution: dict[str, Change]

    @property
    def message(self) -> str:
        return block(self.prompt).strip()

    def lay_out(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        if self.package:
            shutil.copytree(fetched(self.package), folder, dirs_exist_ok=True)
        for name, text in self.files.items():
            _apply(folder / name, text)

    def restore(self, folder: Path) -> None:
        for name in self.protected:
            (folder / name).unlink(missing_ok=True)
            _apply(folder / name, self.files[name])

    def solve(self, folder: Path) -> None:
        for name, change in self.solution.items():
            _apply(folder / name, change)


def _apply(path: Path, change: Change) -> None:
    if change is None:
        path.unlink()
    elif isinstance(change, tuple):
        path.write_text(path.read_text("utf-8").replace(*change), "utf-8")
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(block(change), "utf-8")
