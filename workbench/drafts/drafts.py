"""Working a task in a draft, in as many attempts as it takes to pass the checks."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from workbench import storage
from workbench.agent import conversions, finish, opening
from workbench.agent.job import Job
from workbench.agent.loop import Task
from workbench.drafts.target import DraftTarget, Landing
from workbench.events import DraftEnded, Replaced, Rewound, TaskEnded, UserMessage
from workbench.problem import Problem
from workbench.review.proposals import Proposal
from workbench.sandbox.damaged_files import CommandExit
from workbench.sandbox.draft import RECORD, Draft
from workbench.sandbox.seal import Seal
from workbench.sandbox.views import remove_tree
from workbench.threads import uninterrupted
from workbench.visible import counted
from workbench.workspace.changes import Change

KEPT_DAYS = 30
_NEXT = "The next message goes on in it; /draft review shows it, and /draft discard drops it."


@dataclass(frozen=True, slots=True)
class Preview:
    """What a command would say and change."""

    output: str
    changes: list[Proposal]


def folder_of(root: Path, conversation: str) -> Path:
    return storage.project_folder(root) / "drafts" / conversation


def waiting(root: Path, conversation: str) -> str:
    """What to say of an unfinished draft at the start. Old ones are dropped."""
    found = {}
    for record in folder_of(root, "").glob(f"*/{RECORD}"):
        found[record.parent.name] = record.stat().st_mtime
        if time.time() - found[record.parent.name] > KEPT_DAYS * 86_400:
            remove_tree(record.parent)
            del found[record.parent.name]
    if conversation in found:
        return f"This conversation has an unfinished draft. {_NEXT}"
    latest = max(found, key=found.__getitem__, default="")
    return latest and f"An earlier draft is unfinished. Go on with: workbench --resume {latest}"


async def preview(seal: Seal, command: str) -> Preview:
    async with seal.scratch() as view:
        draft = Draft(view)
        await asyncio.to_thread(draft.before_command, command)
        ran = await seal.run(view, command)

        def changes() -> list[Proposal]:
            draft.after_command(CommandExit(code=0))
            return [conversions.to_proposal(change, view.real) for change in draft.changes()]

        return Preview(f"{ran.status}\n{ran.output.digest()}", await asyncio.to_thread(changes))


class Drafts:
    """A conversation has at most one, which stays until it lands or is discarded."""

    def __init__(self, job: Job, folder: Path) -> None:
        self._job, self._timeline, self._folder = job, job.timeline, folder

    @property
    def exists(self) -> bool:
        return (self._folder / RECORD).exists()

    async def work_on(self, text: str, attempts: int) -> TaskEnded:
        job, timeline, message = self._job, self._timeline, None
        # Starting afresh would throw away the work of earlier messages.
        attempts = 1 if self.exists else attempts
        for attempt in range(1, attempts + 1):
            is_strict = job.approvals.permissions.approve != "ask" or attempt < attempts
            lands: Landing = "if it passes" if is_strict else "after a review"
            async with self._opened(lands, is_first=attempt == 1) as target:
                message = message or await opening.message_for(job, text)
                ending = await self._attempt(message, attempt)
            if ending.outcome != "failed" or attempt == attempts or target.rejected:
                break
            await asyncio.to_thread(remove_tree, self._folder)
            sent = timeline.history.messages  # The next attempt hears later messages too.
            job.inbox.queued[:0] = [later.text for later in sent[sent.index(message) + 1 :]]
            timeline.emit(Rewound(message.id))
            timeline.emit(Replaced())
            timeline.notify(f"{ending.cause} Starting attempt {attempt + 1} of {attempts}.")
        return job.end(ending)

    async def hold(self, text: str, attempt: int) -> TaskEnded:
        """Work up to the verdict and its evidence. A later message goes on with the same task."""
        async with self.aimed("later") as target:
            if lost := ", ".join(await asyncio.to_thread(target.draft.catch_up)):
                text += f"\nOther work has replaced your change to {lost}. Read it, and redo yours."
            same_task = bool(self._timeline.history.messages)
            message = await opening.message_for(self._job, text, same_task)
            ending = await self._attempt(message, attempt)
            await self._job.trials.finish()
        return self._job.end(ending)

    async def _attempt(self, message: UserMessage, number: int) -> TaskEnded:
        """With the same sampling, a later attempt would only repeat the first."""
        steps = self._job.config.settings.max_steps
        return await Task(self._job, steps, varies=number > 1).work(message)

    async def changes(self) -> list[Change]:
        return await asyncio.to_thread(lambda: self._draft().changes())

    async def build_on(self, folder: Path) -> list[str]:
        """Start from the changes of the draft in another folder. Returns their paths."""
        changes = await Drafts(self._job, folder).changes()
        await uninterrupted(asyncio.to_thread(lambda: self._draft().build_on(changes)))
        return [change.path for change in changes]

    async def rebase(self) -> None:
        await uninterrupted(asyncio.to_thread(lambda: self._draft().rebase()))

    async def names(self) -> tuple[list[str], list[str]]:
        """The files that it has changed, extras too, and those whose change lost a conflict."""
        draft = await asyncio.to_thread(self._draft)
        if await asyncio.to_thread(draft.has_only_inherited):
            return [], draft.displaced
        return await asyncio.to_thread(draft.changed_names), draft.displaced

    async def review(self) -> None:
        """Verify and review the draft as it is."""
        self._must_exist()
        async with self._opened("after a review"):
            if words := await self.conclude():
                self._timeline.nudge(words)

    async def conclude(self) -> str:
        """Land the draft that the job is aimed at. Returns the words of a rejection, if any."""
        conclusion = await finish.conclude(self._job, model_can_go_on=False)
        if conclusion.outcome == "failed":
            raise Problem(conclusion.words)
        return conclusion.words

    async def discard(self) -> None:
        self._must_exist()
        await asyncio.to_thread(remove_tree, self._folder)
        self._timeline.emit(DraftEnded("discarded"))
        self._timeline.notify("The draft is discarded.")
        self._timeline.nudge("The user discarded your changes since the draft began.")

    def _must_exist(self) -> None:
        if not self.exists:
            raise Problem("This conversation has no draft. /draft TASK starts one.")

    def _draft(self) -> Draft:
        return Draft(self._job.seal.view(self._folder))

    @asynccontextmanager
    async def aimed(self, lands: Landing, is_first: bool = True) -> AsyncIterator[DraftTarget]:
        """Aim the job at the draft."""
        job = self._job
        await job.seal.ready()
        if is_first:  # Later attempts start from the same files, so they share one run from before.
            job.verifier.forget()
        draft = await asyncio.to_thread(self._draft)
        target = DraftTarget(draft, job, lands)
        try:
            with job.aimed_at(target):
                yield target
        finally:
            await uninterrupted(job.trials.end_batch())

    @asynccontextmanager
    async def _opened(self, lands: Landing, is_first: bool = True) -> AsyncIterator[DraftTarget]:
        """The same. Afterwards the draft is kept only if it has unlanded work."""
        target = None
        try:
            async with self.aimed(lands, is_first) as target:
                yield target
        finally:
            if target:
                await uninterrupted(self._close(target))

    async def _close(self, target: DraftTarget) -> None:
        is_open = target.keeps_extras or not target.landed
        left = await asyncio.to_thread(target.draft.changed_names) if is_open else []
        if not left:
            await asyncio.to_thread(remove_tree, self._folder)
        if target.landed or not left:
            self._timeline.emit(DraftEnded("landed" if target.landed else "discarded"))
        if left:
            self._timeline.emit(DraftEnded("kept"))
            self._timeline.notify(
                f"The draft is kept, with {counted(len(left), 'changed file')}. {_NEXT}"
            )
