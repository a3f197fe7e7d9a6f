"""Proposing a git commit of what a conversation changed."""

import os
import subprocess
from pathlib import Path

from workbench import system
from workbench.events import FilesChanged, Journalled, UserMessage
from workbench.problem import Problem
from workbench.tools.proposals import Command
from workbench.visible import one_line


def proposal(root: Path, events: list[Journalled], message: str) -> Command:
    """A commit of the last task's files. Whatever else is staged or changed stays so."""
    task, touched = "", dict[str, set[str]]()
    texts = {said.id: said.text for said in events if isinstance(said, UserMessage)}
    for event in events:
        if isinstance(event, UserMessage):
            task = event.task
        elif isinstance(event, FilesChanged) and event.cause != "undo":
            touched.setdefault(task, set()).update(change.path for change in event.changes)
    if not touched:
        raise Problem(
            "No task in this conversation has changed a file, so there is nothing to commit."
        )
    task, changed = list(touched)[-1], _changed_in_git(str(root))
    if not (paths := sorted(touched[task] & changed)):
        raise Problem("Git sees no change in the last task's files.")
    git = ["git", "--literal-pathspecs"]
    present = [path for path in paths if os.path.lexists(root / path)]
    steps = [[*git, "add", "--", *present]] if present else []
    steps.append([*git, "commit", "-m", message or one_line(texts[task], 72), "--", *paths])
    return Command(" && ".join(map(system.quote, steps)), str(root))


def _changed_in_git(root: str) -> set[str]:
    def git(*words: str) -> str:
        # A repository's own configuration can name a monitor program; asking must run nothing.
        quiet = ["git", "--no-optional-locks", "-c", "core.fsmonitor=false"]
        done = subprocess.run(
            [*quiet, *words], cwd=root, stdin=subprocess.DEVNULL, capture_output=True
        )
        if done.returncode:
            raise Problem("This folder is not in a git repository. Run `git init` first.")
        return os.fsdecode(done.stdout)

    prefix = git("rev-parse", "--show-prefix").rstrip("\n")
    entries = git(
        "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "."
    ).split("\0")
    return {entry[3:].removeprefix(prefix) for entry in entries}
