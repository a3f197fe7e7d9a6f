"""One attempt at a queued task: a conversation whose draft is held back for a later review."""

import asyncio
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
from workbench.review.proposals import Edit, Removal
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.queue_store import Candidate, QueuedTask, QueueStore
from workbench.shell.processes import Processes
from workbench.threads import uninterrupted
from workbench.visible import encodable, listed
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace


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
            yield conversation
        finally:
            await uninterrupted(asyncio.gather(processes.stop_all(), conversation.close()))


async def go_on(conversation: Conversation, task: QueuedTask, attempt: Candidate) -> TaskEnded:
    """Start the attempt, or take it up wherever an interrupt or a kill left it."""
    timeline, history = conversation.timeline, conversation.timeline.history
    text = attempt.message or task.task
    if attempt.message and not attempt.heard:  # The task itself could not be sent.
        text = f"{task.task}\n\n{text}"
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
    changes = await conversation.drafts.changes()
    workspace = conversation.job.real.workspace
    names, displaced = await conversation.drafts.names()
    attempt.files = len(names)
    attempt.added, attempt.removed = await asyncio.to_thread(lines_of, changes, workspace)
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


def lines_of(changes: list[Change], workspace: Workspace) -> tuple[int, int]:
    """The lines that are added, and those that are removed."""
    added = removed = 0
    for change in changes:
        shown = conversions.to_proposal(change, workspace)
        if isinstance(shown, Edit | Removal):
            diff = diffs.compare(shown.before, shown.after if isinstance(shown, Edit) else None)
            added, removed = added + diff.added, removed + diff.removed
    return added, removed
