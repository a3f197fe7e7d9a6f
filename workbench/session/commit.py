"""Commands that come from the user, not from the model: `!command` and `/commit`."""

import asyncio
import os
import subprocess

from workbench import system
from workbench.agent import applying
from workbench.agent.permissions import Review
from workbench.events import CommandOutput, FilesChanged, Notice, UserMessage, Waiting, new_id
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.tools.proposals import Command
from workbench.tools.tool import Result
from workbench.visible import one_line


async def run_own_command(conversation: Conversation, command: str, limit: int) -> Result:
    """It is the user's own doing, so undo does not record it."""
    conversation.emit(Waiting("running your command"))
    seconds = conversation.settings.command_timeout
    job, ending = await conversation.jobs.run(
        command, seconds, lambda text: conversation.emit(CommandOutput("", text))
    )
    return applying.command_result(job, ending, seconds, limit)


async def commit(conversation: Conversation, message: str) -> None:
    """Propose a commit of the last task's files. Whatever else is staged or changed stays so."""
    task, touched = "", dict[str, set[str]]()
    texts = {said.id: said.text for said in conversation.history.messages}
    for event in conversation.history.events:
        if isinstance(event, UserMessage):
            task = event.task
        elif isinstance(event, FilesChanged) and event.cause != "undo":
            touched.setdefault(task, set()).update(change.path for change in event.changes)
    if not touched:
        raise Problem(
            "No task in this conversation has changed a file, so there is nothing to commit."
        )
    task, root = list(touched)[-1], conversation.workspace.root
    changed = await asyncio.to_thread(_changed_in_git, str(root))
    if not (paths := sorted(touched[task] & changed)):
        raise Problem("Git sees no change in the last task's files.")
    git = ["git", "--literal-pathspecs"]
    present = [path for path in paths if os.path.lexists(root / path)]
    steps = [[*git, "add", "--", *present]] * bool(present)
    steps.append([*git, "commit", "-m", message or one_line(texts[task], 72), "--", *paths])
    proposal = Command(" && ".join(map(system.quote, steps)), str(root))
    decision = await conversation.reviewer(Review(new_id(), proposal))
    if decision.approved and isinstance(final := decision.edited or proposal, Command):
        result = await run_own_command(conversation, final.command, 2000)
        conversation.emit(Notice("Committed." if result.ok else "The commit failed."))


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
