"""What a user can do with a conversation's changes: take them back, land them, commit them."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial

from msgspec.structs import replace

from workbench.events import (
    FilesChanged,
    Replaced,
    Rewound,
    ToolResult,
    UserMessage,
    new_id,
)
from workbench.git import code_review, commit, commit_message, committing
from workbench.git.code_review import CodeReview
from workbench.problem import Problem
from workbench.review.permissions import Review
from workbench.review.proposals import Commit
from workbench.session import journal
from workbench.session.conversation import Conversation
from workbench.session.worker import Worker
from workbench.undo import reverting
from workbench.undo.reverting import Reversal
from workbench.visible import encodable
from workbench.workspace.changes import State

_FAILED_COMMIT = "Output of the failed git commit"


class Changes:
    """Each action goes through the conversation, so that the model and the screen hear of it."""

    def __init__(self, conversation: Conversation, worker: Worker) -> None:
        self._conversation, self._job, self._worker = conversation, conversation.job, worker
        self._timeline, self._workspace = conversation.timeline, conversation.job.real.workspace

    async def preview_undo(
        self, call_id: str = "", since: UserMessage | None = None
    ) -> Reversal | None:
        """What `undo` would do, or `rewind` to a message. Nothing is changed."""
        self._worker.must_be_idle()
        calls = self._calls_since(since) if since else {call_id} if call_id else None
        look = partial(reverting.undo, self._workspace, calls, self._ours(), only_look=True)
        async with self._job.real.recorder.paused():
            return await asyncio.to_thread(look)

    async def undo(self, call_id: str = "", choices: Mapping[str, bool] = {}) -> None:
        """Take back one call, or else the last task. See `reverting.undo` for the choices."""
        calls = {call_id} if call_id else None
        did = "undid a change to" if call_id else "undid the changes to"
        await self._reverse(
            lambda: reverting.undo(self._workspace, calls, self._ours(), choices), "undo", did
        )

    async def undo_the_rest(self) -> None:
        """Also take back what the last undo kept."""
        did = "undid the changes to"
        await self._reverse(
            lambda: reverting.undo_the_rest(self._workspace, self._ours()), "undo", did
        )

    async def redo(self, path: str = "") -> None:
        paths = [path.removeprefix("@").strip('"')] if path else []
        did = "put back the changes to"
        await self._reverse(
            lambda: reverting.redo(self._workspace, self._ours(), paths), "redo", did
        )

    async def revert(self, path: str, first: State | None) -> None:
        """Put one file back as the conversation found it."""
        task = f"{self._conversation.id}/{new_id()}"
        await self._reverse(
            lambda: reverting.revert(self._workspace, path, first, task), "revert", "reverted"
        )

    def _ours(self) -> Callable[[str], bool]:
        """A conversation that has not begun stands for the project, unless another one is open."""
        tasks, conversation = self._timeline.history.tasks, self._conversation
        if not tasks and not journal.is_any_open(self._workspace.root):
            return lambda task: True
        return lambda task: task in tasks or task.startswith(f"{conversation.id}/")

    async def rewind(
        self, message: UserMessage, with_files: bool, choices: Mapping[str, bool] = {}
    ) -> None:
        """Go back to just before a message."""
        await self._worker.run_to_end(self._rewind(message, with_files, choices))
        self._conversation.announce_model()

    def has_draft(self) -> bool:
        return self._conversation.drafts.exists

    async def review_draft(self) -> None:
        await self._worker.run(self._conversation.drafts.review())

    async def discard_draft(self) -> None:
        await self._worker.run(self._conversation.drafts.discard())

    async def commit(self, message: str, everything: bool = False) -> None:
        await self._worker.run(self._commit(message, everything))

    async def prepare_review(self, wanted: str) -> CodeReview:
        """Read a branch, a range, or with no name the work in hand."""
        return await asyncio.to_thread(code_review.prepare, self._workspace, wanted)

    async def review(self, review: CodeReview, changed: Callable[[], None] = lambda: None) -> None:
        """The model reads it, and if trials are on it is tested meanwhile."""

        async def both() -> None:
            testing = [self.verify_review(review, changed)] if self._job.trials.on else []
            try:
                await asyncio.gather(code_review.read(self._job, review, changed), *testing)
            finally:
                self._timeline.notify(review.report())

        await self._worker.run(both())

    async def verify_review(self, review: CodeReview, changed: Callable[[], None]) -> None:
        await code_review.verify(self._job, review, changed)

    async def _reverse(self, work: Callable[[], Reversal | None], verb: str, did: str) -> None:
        async def reported() -> None:
            timeline, reversal = self._timeline, await self._beside_jobs(work)
            if not reversal:
                timeline.notify(f"There is nothing to {verb} in this conversation.")
                return
            timeline.emit(FilesChanged("", "undo", tuple(reversal.changes)))
            timeline.notify(reversal.report(), "info" if reversal.is_clean else "warning")
            if reversal.changed and timeline.history.messages:
                timeline.nudge(encodable(f"The user {did} {', '.join(reversal.changed[:20])}."))

        await self._worker.run_to_end(reported())

    async def _beside_jobs(self, work: Callable[[], Reversal | None]) -> Reversal | None:
        async with self._job.real.recorder.paused() as ours:
            reversal = await asyncio.to_thread(work)
            ours += reversal.changes if reversal else []
        return reversal

    def _calls_since(self, message: UserMessage) -> set[str]:
        events = self._timeline.history.events
        later = events[events.index(message) :]
        # A call that was cut short by a kill has a result, but its changes are not in the journal.
        return {event.call_id for event in later if isinstance(event, FilesChanged | ToolResult)}

    async def _rewind(
        self, message: UserMessage, with_files: bool, choices: Mapping[str, bool]
    ) -> None:
        undo = partial(reverting.undo, self._workspace, self._calls_since(message), choices=choices)
        reversal = await self._beside_jobs(undo) if with_files else None
        if reversal and reversal.failed:
            raise Problem(reversal.report())
        self._timeline.emit(Rewound(message.id))
        self._timeline.emit(Replaced())
        if reversal:
            self._timeline.notify(reversal.report(), "info" if reversal.is_clean else "warning")

    async def _commit(self, message: str, everything: bool) -> None:
        job, workspace, timeline = self._job, self._workspace, self._timeline
        find = partial(commit.find, workspace, timeline.history.events, everything)
        found = await asyncio.to_thread(find)
        message = message or await commit_message.drafted(job.context, timeline, workspace, found)
        shown = await asyncio.to_thread(commit.diffs_of, workspace, found)
        review = Review(new_id(), replace(found, message=message, diffs=shown))
        decision = await job.approvals.offer(review)
        if not decision.approved:
            return
        final = decision.edited or review.proposal
        assert isinstance(final, Commit)
        if final.staged and (await asyncio.to_thread(find)).files != final.files:
            raise Problem("Other files were staged during the review. Type /commit again.")
        ran = await committing.make(job, review.call_id, final)
        job.inbox.held[:] = [held for held in job.inbox.held if held.label != _FAILED_COMMIT]
        if not ran.ok:
            job.inbox.attach(_FAILED_COMMIT, ran.output)
            timeline.notify("The commit failed. Its output goes with your next message.", "warning")
