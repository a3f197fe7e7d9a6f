"""Asking git for the branch and what is uncommitted, without running a repository's programs."""

from dataclasses import dataclass
from pathlib import Path

from workbench.problem import Problem
from workbench.workspace import reading_git

_SECONDS = 0.6  # this delays the first token


@dataclass(frozen=True, slots=True)
class GitState:
    branch: str  # empty if HEAD is detached
    changes: list[tuple[str, str]] | None  # git's letters and the path; None if it took too long


def read(root: Path) -> GitState | None:
    """None outside a repository, or without git."""
    if not any((folder / ".git").exists() for folder in (root, *root.parents)):
        return None
    try:
        branch = reading_git.ask(root, "branch", "--show-current", seconds=_SECONDS).strip()
    except (Problem, OSError):
        return None
    try:
        codes = reading_git.status(root, seconds=_SECONDS)
    except (Problem, OSError):
        return GitState(branch, None)
    return GitState(branch, [(code.strip(), path or "./") for path, code in codes.items()])
