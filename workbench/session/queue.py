"""What a user can do with the queue: add tasks, run them, and deal with what came of each."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from workbench.events import FilesChanged, Journalled, Listener, Proposed, new_id
from workbench.git import commit as commits
from workbench.git import commit_message, committing
from workbench.models.active import ActiveModel
from workbench.models.prefill import Prefill
from workbench.problem import Problem
from workbench.review.permissions import Approve, Review, Reviewer
from workbench.review.proposals import FileChange, Proposal
from workbench.sandbox.draft import Draft
from workbench.sandbox.views import ScratchView
from workbench.session import queued_draft
from workbench.session.conversation import Conversation
from workbench.session.launch import Launch
from workbench.session.queue_rows import Row, rows_of
from workbench.session.queue_runner import QueueRunner
from workbench.session.queue_store import Candidate, QueuedTask, QueueStore
from workbench.session.worker import Worker
from workbench.threads import uninterrupted
from workbench.undo.checkpoints import Checkpoints
from workbench.visible import counted, listed
from workbench.workspace.paths import Workspace

_KEEP_BOTH = (
    "Task {} adds lines at the same place as newer changes do. Approve to keep both, which is then "
    "tested. Reject to have the model redo it."
)

Visit = Callable[[Conversation], AbstractAsyncContextManager[None]]
"""Puts a conversation before the user for a while, in place of their own."""


@dataclass(frozen=True, slots=True)
class Reviewed:
    landed: bool
    note: str
    sent_back: bool = False
    was_stopped: bool = False  # by the user, or by a commit that failed


class Queue:
    def __init__(
        self,
        launch: Launch,
        prefill: Prefill,
        approve: Approve,
        listener: Listener,
        reviewer: Reviewer,
        worker: Worker,
        visit: Visit,
    ) -> None:
        self._launch, self._store = launch, QueueStore(launch.root)
        self._conversations = queued_draft.Conversations(launch, self._store, prefill, approve)
        self._approve, self._listener, self._reviewer = approve, listener, reviewer
        self._worker, self._visit = worker, visit
        self.runner = Worker()  # not the session's, which stays free for the user's messages

    async def add(self, text: str, after: str = "") -> QueuedTask:
        return await asyncio.to_thread(self._store.add, text, after)

    def changes(self, name: str) -> list[Proposal]:
        """As its draft holds them, with no merge and no new verdict. This blocks."""
        task, attempt = self._store.find(name)
        folder, launch = self._store.folder_of(task, attempt) / "draft", self._launch
        if task.is_due or not folder.is_dir():
            return []
        workspace = Workspace(launch.root, launch.config.settings.encoding)
        return queued_draft.shown(Draft(ScratchView(workspace, folder)).changes(), workspace)

    async def rows(self) -> list[Row]:
        """The tasks, and then those that have landed."""

        def read() -> list[Row]:
            rows, in_force = rows_of(self._store), Checkpoints(self._launch.root).calls()
            for one in self._store.landings():
                status = "landed" if in_force.get(one.call_id, True) else "undone"
                rows.append(Row(one.id, status, one.task))
            return rows

        return await asyncio.to_thread(read)

    async def landing_of(self, name: str) -> str:
        return await asyncio.to_thread(self._store.landing_of, name)

    async def drop(self, name: str) -> None:
        await asyncio.to_thread(self._store.drop, name)

    async def reply(self, name: str, text: str) -> None:
        await asyncio.to_thread(self._store.reply, name, text)

    async def run(
        self,
        model: ActiveModel,
        attempts: int,
        tell: Callable[[str], None],
        listener: Listener = lambda _: None,
    ) -> str:
        """Work on each waiting task. Returns a sentence on how that ended."""
        if self.runner.busy:
            raise Problem("The queue is running already, and takes every waiting task.")
        runner = QueueRunner(self._launch, self._store, self._conversations, model, tell, listener)
        if (done := await self.runner.run(runner.run(attempts))) is None:
            return "The queue is stopped, and keeps its tasks."
        states = [task.state for task in done]
        counts = {"ready": "ready", "failed": "failed", "waiting": "with a question"}
        parts = [f"{states.count(s)} {words}" for s, words in counts.items() if s in states]
        return f"The queue is done: {', '.join(parts) or 'no task was waiting'}."

    async def review(self, name: str, commit: bool = False, by_rule: bool = False) -> Reviewed:
        """Merge a draft with what has landed since, verify it again, review it and land it.

        `by_rule` lands it with no review, if it passes.
        """
        reviewed = await self._worker.run(self._review(name, commit, by_rule))
        return reviewed or Reviewed(False, f"Task {name} stays in the queue.", was_stopped=True)

    async def land_each(
        self, names: list[str], tell: Callable[[str], None], commit: bool, by_rule: bool = False
    ) -> bool:
        """Whether all have landed. One that does not is passed over."""
        all_landed = True
        for name in names:
            try:
                reviewed = await self.review(name, commit, by_rule)
            except Problem as problem:
                which = f"Task {name} did not land. " if names[1:] else ""
                reviewed = Reviewed(False, f"{which}{problem}")
            tell(reviewed.note)
            if reviewed.was_stopped:
                return False
            all_landed &= reviewed.landed
        return all_landed

    async def _review(self, name: str, commit: bool, by_rule: bool) -> Reviewed:
        async with self._held(name) as (task, attempt):
            if task.is_due and not (task.settled and attempt.finished):
                raise Problem(f"Task {task.id} is waiting for its turn. Run the queue first.")
            if attempt.question and not attempt.asked:
                raise Problem(f"Task {name} waits for an answer to: {attempt.question}")
            earlier = await asyncio.to_thread(self._store.earlier, task)
            if earlier and not task.is_on_landed_work and not attempt.asked:
                raise Problem(f"Task {task.id} builds on task {earlier.id}. Land that first.")
            opened = self._conversations.opened(task, attempt, self._listener, self._reviewer)
            async with opened as conversation, self._visit(conversation):
                job = conversation.job
                if attempt.asked:
                    return await self._ask(conversation, task, attempt)
                if by_rule and self._approve == "ask":
                    job.approvals.permissions.approve = "writes"
                if commit:
                    paths = (await conversation.drafts.names())[0]
                    await asyncio.to_thread(commits.must_be_clean, job.real.workspace, paths)
                start = len(job.timeline.history.events)
                reviewed = await self._land(conversation, task, attempt)
                landed = job.timeline.history.events[start:]
                if commit and any(isinstance(event, FilesChanged) for event in landed):
                    return await _committed(conversation, task, landed, reviewed)
                return reviewed

    async def _ask(
        self, conversation: Conversation, task: QueuedTask, attempt: Candidate
    ) -> Reviewed:
        asked = attempt.asked
        assert asked
        decision = await conversation.job.approvals.decide(Review(new_id(), asked))
        if decision.approved:
            attempt.allowed.append(asked)
        said = "Yes. Make that call again." if decision.approved else f"No. {decision.said}"
        task.send_back(
            attempt, f"The user was asked: {attempt.question}\nThey said: {said}".strip()
        )
        return Reviewed(False, f"Task {task.id} has your answer, and is back in the queue.", True)

    async def _land(
        self, conversation: Conversation, task: QueuedTask, attempt: Candidate
    ) -> Reviewed:
        name, approvals = task.name_of(attempt), conversation.job.approvals
        by_rule = approvals.permissions.approve != "ask"
        if not attempt.files:
            raise Problem(f"Task {name} has nothing to land. {attempt.answer}")
        if by_rule and not attempt.finished:
            raise Problem(f"Task {name} did not finish, so only a review can land it.")
        async with conversation.drafts.aimed(
            "if it passes" if by_rule else "after a review"
        ) as target:
            conflicts = await asyncio.to_thread(target.draft.catch_up, leave_conflicts=True)
            only_adds = await asyncio.to_thread(target.draft.only_adds_beside, conflicts)
            if conflicts and only_adds:
                question = FileChange(listed(conflicts), _KEEP_BOTH.format(name))
                if (await approvals.offer(Review(new_id(), question))).approved:
                    conflicts = await asyncio.to_thread(target.draft.catch_up, True, keep_both=True)
            if clashing := ", ".join(conflicts):
                task.send_back(attempt, "Go on with the task.")
                return Reviewed(
                    False,
                    f"Nothing landed: task {name} conflicts with newer changes to {clashing}. "
                    "It is back in the queue, to be redone on top of them.",
                    sent_back=True,
                )
            is_there = not any(await conversation.drafts.names())
            try:
                words = "" if is_there else await conversation.drafts.conclude()
            finally:
                call_id = await uninterrupted(asyncio.to_thread(self._landing_in, conversation))
                # A mere look keeps the task, since the changes that it shares may be undone.
                if has_landed := target.landed or (is_there and (by_rule or bool(call_id))):
                    note = partial(self._store.land, task, call_id, stays=target.keeps_extras)
                    await uninterrupted(asyncio.to_thread(note))
                if target.keeps_extras or not (has_landed or is_there):
                    await uninterrupted(queued_draft.take_stock(conversation, attempt))
        if is_there:
            more = "" if has_landed else " It stays in the queue until you drop it."
            return Reviewed(True, f"The workspace has the changes of task {name} already.{more}")
        if has_landed and target.keeps_extras:
            left = counted(attempt.files, "file")
            return Reviewed(True, f"Task {name} has landed, but stays in the queue for {left}.")
        if has_landed:
            return Reviewed(True, f"Task {name} has landed: {counted(attempt.files, 'file')}.")
        if words:
            task.send_back(attempt, words)
            return Reviewed(False, f"Task {task.id} is back in the queue, with your reason.", True)
        return Reviewed(False, f"Task {name} did not land, and stays in the queue.")

    def _landing_in(self, conversation: Conversation) -> str:
        """Undo's record tells which review landed, since a kill can keep that from the journal."""
        in_force = Checkpoints(self._launch.root).calls()
        shown = [e.call_id for e in conversation.timeline.history.events if isinstance(e, Proposed)]
        return next(filter(in_force.get, reversed(shown)), "")

    @asynccontextmanager
    async def _held(self, name: str) -> AsyncIterator[tuple[QueuedTask, Candidate]]:
        """No other process can take the task meanwhile. What changes in it is saved."""
        store = self._store
        task, attempt, lock = await asyncio.to_thread(store.hold, name)

        def release() -> None:
            with lock:
                store.save(task)
            store.sweep()

        try:
            yield task, attempt
        finally:
            await uninterrupted(asyncio.to_thread(release))


async def _committed(
    conversation: Conversation, task: QueuedTask, landed: list[Journalled], reviewed: Reviewed
) -> Reviewed:
    job = conversation.job
    try:
        found = await asyncio.to_thread(commits.of_changes, job.real.workspace, landed)
        agreed = replace(found, message=commit_message.from_task(task.task))
        if not (ran := await committing.make(job, new_id(), agreed)).ok:
            raise Problem(ran.output)
    except Problem as problem:
        return Reviewed(False, f"{reviewed.note} It is not committed: {problem}", was_stopped=True)
    return Reviewed(True, " ".join([reviewed.note, "It is committed.", *found.warnings]))
