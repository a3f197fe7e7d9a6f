"""One attempt at a queued task: a conversation whose draft is held back for a later review."""

import asyncio
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from workbench.agent import conversions
from workbench.edits import diffs
from workbench.events import (
    Approved,
    Drafted,
    Evidence,
    Journalled,
    Listener,
    Rewound,
    TaskEnded,
    ToolResult,
    Trial,
)
from workbench.models.prefill import Prefill
from workbench.review.permissions import Approve, Permissions, Reviewer
from workbench.review.proposals import Edit, Proposal, Removal
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.queue_store import Candidate, QueuedTask, QueueStore
from workbench.shell.processes import Processes
from workbench.threads import uninterrupted
from workbench.visible import encodable, listed, one_line
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

_MAX_SPANS = 100


class Conversations:
    """Opens the conversation of an attempt. It is kept with the queue, out of `--continue`."""

    def __init__(
        self, launch: Launch, store: QueueStore, prefill: Prefill, approve: Approve
    ) -> None:
        self._launch, self._store, self._prefill, self._approve = launch, store, prefill, approve

    @asynccontextmanager
    async def opened(
        self, task: QueuedTask, attempt: Candidate, listener: Listener, reviewer: Reviewer
    ) -> AsyncIterator[Conversation]:
        root, config = self._launch.root, self._launch.config
        task.test_command = self._launch.test or task.test_command
        if task.test_command:
            settings = replace(config.settings, test_command=task.test_command)
            config = replace(config, settings=settings, project_test_command=False)
        encoding, folder = config.settings.encoding, self._store.folder_of(task, attempt)
        await asyncio.to_thread(folder.mkdir, parents=True, exist_ok=True)
        processes = Processes(root, encoding)
        conversation = Conversation(
            Workspace(root, encoding),
            config,
            processes,
            self._prefill,
            Permissions(root, self._approve),
            listener,
            reviewer,
            folder,
        )
        try:
            for warning in await conversation.resume(conversation.id):
                listener(warning)
            await asyncio.to_thread(conversation.job.verifier.choice.load)
            if task.after:  # That task may have landed while this one was running.
                landings = await asyncio.to_thread(self._store.landings)
                task.is_on_landed_work |= any(one.id == task.after for one in landings)
            if task.is_on_landed_work and conversation.drafts.exists:
                await conversation.drafts.rebase()
            yield conversation
        finally:
            await uninterrupted(asyncio.gather(processes.stop_all(), conversation.close()))


async def go_on(
    conversation: Conversation, store: QueueStore, task: QueuedTask, attempt: Candidate
) -> TaskEnded:
    """Start the attempt, or take it up wherever an interrupt or a kill left it."""
    timeline, history = conversation.timeline, conversation.timeline.history
    text = attempt.message or task.task
    if attempt.message and not attempt.heard:  # The task itself could not be sent.
        text = f"{task.task}\n\n{text}"
    if not history.messages and (earlier := await asyncio.to_thread(store.earlier, task)):
        if earlier.state != "ready" and not attempt.message:
            why = f"This builds on task {earlier.id}, which is not ready. Reply to go on."
            return TaskEnded("question", why)
        paths = await conversation.drafts.build_on(store.folder_of(earlier, earlier.best) / "draft")
        done = f"{one_line(earlier.task, 500)}\nIt changed {listed(paths)}."
        conversation.job.inbox.attach("An earlier task, which is done", done)
    if sent := history.messages[attempt.heard :]:
        # A kill came between the end of the work and the queue's note of it.
        if history.ending and history.ending.outcome == "finished":
            return history.ending
        since = history.events[history.events.index(sent[-1]) :]
        if not any(map(_is_progress, since)):
            timeline.emit(Rewound(sent[-1].id))
    if history.messages[attempt.heard :]:
        text = f"You were interrupted, and your changes so far are kept. Go on with this:\n{text}"
    return await conversation.hold_draft(text, attempt.number)


def _is_progress(event: Journalled) -> bool:
    """With none since a message, the message can simply be sent again."""
    is_result = isinstance(event, ToolResult) and event.state != "interrupted"
    return is_result or isinstance(event, Approved)


async def take_stock(conversation: Conversation, attempt: Candidate) -> None:
    """Note the size of the draft, and its verdict if it has not changed since that."""
    workspace = conversation.job.real.workspace
    names, displaced = await conversation.drafts.names()
    changes = await conversation.drafts.changes() if names else []
    attempt.files = len(names)
    attempt.added, attempt.removed = await asyncio.to_thread(lines_of, changes, workspace)
    attempt.spans = await asyncio.to_thread(_spans, changes, workspace)
    attempt.verdict, attempt.evidence = None, ""
    for event in conversation.timeline.history.events if changes else ():
        if isinstance(event, Trial):
            attempt.verdict, attempt.evidence = event.verdict, event.summary
        elif isinstance(event, Evidence) and event.summary and attempt.verdict:
            attempt.evidence += f" · {event.summary}"
        elif isinstance(event, Drafted):
            attempt.verdict, attempt.evidence = None, ""
    if displaced:
        attempt.verdict = None
        attempt.evidence = f"its change to {listed(displaced)} lost a conflict, and is missing"
    attempt.evidence = encodable(attempt.evidence)
    is_reviewable = attempt.finished and names and attempt.verdict != "broken" and not displaced
    attempt.state = "ready" if is_reviewable else "failed"


def shown(changes: list[Change], workspace: Workspace) -> list[Proposal]:
    return [conversions.to_proposal(change, workspace) for change in changes]


def _spans(changes: list[Change], workspace: Workspace) -> dict[str, list[tuple[int, int]]]:
    """What is no edit of a text takes the whole file."""
    spans = {change.path: [(0, sys.maxsize)] for change in changes if not change.only_folder}
    for edit in shown(changes, workspace):
        if isinstance(edit, Edit) and edit.before is not None:
            hunks = diffs.compare(edit.before, edit.after).hunks[:_MAX_SPANS]
            spans[edit.path] = [(hunk.old.start, hunk.old.stop) for hunk in hunks]
    return spans


def lines_of(changes: list[Change], workspace: Workspace) -> tuple[int, int]:
    """The lines that are added, and those that are removed."""
    added = removed = 0
    for write in shown(changes, workspace):
        if isinstance(write, Edit | Removal):
            diff = diffs.compare(write.before, write.after if isinstance(write, Edit) else None)
            added, removed = added + diff.added, removed + diff.removed
    return added, removed
