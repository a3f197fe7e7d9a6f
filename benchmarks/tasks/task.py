"""What a task is, and how its files get onto the disk."""

from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent
from typing import Literal

Kind = Literal[
    "new", "several", "edit", "long", "rename", "remove",
    "config", "markdown", "fix", "log", "unnamed", "test",
]  # fmt: skip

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
        for name, text in self.files.items():
            _apply(folder / name, text)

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
