"""What a task is, and how its files get onto the disk."""

import shutil
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import dedent

from .packages import fetched

UNITTEST = "python3 -m unittest"

Content = str | bytes | Path
"""Text that may be indented, exact bytes, or a file to copy."""

Change = Content | tuple[str, str] | None
"""A file's whole content, a pair of old and new text within it, or None to delete it."""


def block(text: str) -> str:
    """Lets a text be indented with the code around it."""
    return dedent(text).lstrip("\n")


@dataclass(frozen=True, kw_only=True)
class Task:
    name: str
    kind: str
    prompt: str
    files: dict[str, Content] = field(default_factory=dict)
    package: str = ""
    """A pinned distribution whose code lies under `files`."""
    test: str = ""
    """The project's test command, which the agent is told."""
    protected: tuple[str, ...] = ()
    """Those of `files` that are put back for the check, so that editing them gains nothing."""
    hidden: tuple[str, ...] = ()
    """Those of `protected` that the agent does not get."""
    folder: str = "project"
    named: list[str]
    """The files that the prompt names, old or new, for agents that must be handed them."""
    check: str
    """Python that runs in the finished folder, with the names of `probes` at hand."""
    check_seconds: float = 30
    solution: dict[str, Change]

    @property
    def message(self) -> str:
        return block(self.prompt).strip()

    def lay_out(self, folder: Path) -> None:
        folder.mkdir(parents=True)
        if self.package:
            shutil.copytree(fetched(self.package), folder, symlinks=True, dirs_exist_ok=True)
        for name, content in self.files.items():
            _apply(folder / name, content)
        for name in self.hidden:
            (folder / name).unlink()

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
        if isinstance(change, Path):
            shutil.copy(change, path)
        else:
            path.write_bytes(change if isinstance(change, bytes) else block(change).encode())
