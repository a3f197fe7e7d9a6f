"""Working a task in a draft, in as many attempts as it takes to pass the checks."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import partial
from pathlib import Path

from msgspec.structs import replace as changed

from workbench import storage
from workbench.agent import change_sets, sub_tasks
from workbench.agent.aid import Aid
from workbench.agent.draft_steps import DraftApplier
from workbench.agent.landing import Landing
from workbench.agent.loop import OTHER_SAMPLING, Agent, Task
from workbench.events import DraftEnded, Replaced, Rewound, TaskEnded
from workbench.problem import Problem
from workbench.threads import uninterrupted
from workbench.tools.proposals import Proposal
from workbench.visible import counted
from workbench.workspace.sandbox.draft import RECORD, Draft
from workbench.workspace.sandbox.seal import Seal
from workbench.workspace.sandbox.views import remove_tree

KEPT_DAYS = 30
_NEXT = "The next message goes on in it; /draft review shows it, and /draft discard drops it."
_HINT = "You work in a copy, with no network: edits and commands need no approval."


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
        before = await asyncio.to_thread(draft.before_command)
        ran = await seal.run(view, command)

        def changes() -> list[Proposal]:
            draft.after_command(before)
            return [change_sets.proposal(change, view.real) for change in draft.changes()]

        return Preview(f"{ran.status}\n{ran.output.digest()}", await asyncio.to_thread(changes))


class Drafts:
    """A conversation has at most one, which stays until it lands or is discarded."""

    def __init__(self, agent: Agent, folder: Path) -> None:
        self._agent, self._folder = agent, folder
        self._timeline, self._trials = agent.timeline, agent.approvals.trials

    @property
    def exists(self) -> bool:
        return (self._folder / RECORD).exists()

    async def work_on(
        self, text: str, aids_for: Callable[[Agent], list[Aid]], max_steps: int, attempts: int
    ) -> TaskEnded:
        agent, timeline, real = self._agent, self._timeline, self._agent.context.workspace
        checks, message = await self._trials.checks(), None
        # Starting afresh would throw away the work of earlier messages.
        attempts = 1 if self.exists else attempts
        for attempt in range(1, attempts + 1):
            draft = await self._open()
            must_pass = agent.approvals.permissions.approve != "ask" or attempt < attempts
            landing = Landing(draft, checks, timeline, agent.approvals, must_pass=must_pass)
            agent.approvals.drafting, agent.context.workspace = True, draft.view
            drafting = self._agent_for(draft)
            aids = [*aids_for(drafting), landing]
            try:
                message = message or await agent.inbox.compose(text, aids)
                if not agent.context.style.brief:
                    message = changed(message, hint=message.hint or _HINT)
                task = Task(drafting, aids, max_steps, 0 if attempt == 1 else OTHER_SAMPLING)
                ending = await task.work(message)
            finally:
                agent.approvals.drafting, agent.context.workspace = False, real
                await uninterrupted(self._settle(draft, landing))
            if ending.outcome != "failed" or attempt == attempts or landing.rejected:
                break
            await asyncio.to_thread(remove_tree, self._folder)
            timeline.emit(Rewound(message.id))
            timeline.emit(Replaced())
            timeline.notify(f"{ending.text} Starting attempt {attempt + 1} of {attempts}.")
        return task.end(ending)

    async def review(self) -> None:
        """Check and review it as it is."""
        self._must_exist()
        checks, draft = await self._trials.checks(), await self._open()
        landing = Landing(draft, checks, self._timeline, self._agent.approvals, must_pass=False)
        try:
            if words := await landing.conclude(can_go_on=False):
                self._timeline.nudge(words)
        finally:
            await uninterrupted(self._settle(draft, landing))

    async def discard(self) -> None:
        self._must_exist()
        await asyncio.to_thread(remove_tree, self._folder)
        self._timeline.emit(DraftEnded("discarded"))
        self._timeline.notify("The draft is discarded.")
        self._timeline.nudge("The user discarded your changes since the draft began.")

    def _must_exist(self) -> None:
        if not self.exists:
            raise Problem("This conversation has no draft. /draft TASK starts one.")

    async def _open(self) -> Draft:
        return await asyncio.to_thread(lambda: Draft(self._trials.seal.view(self._folder)))

    def _agent_for(self, draft: Draft) -> Agent:
        agent = self._agent
        usual = {field.name: getattr(agent.applier, field.name) for field in fields(agent.applier)}
        applier = DraftApplier(**usual, draft=draft, approvals=agent.approvals)
        planner = replace(agent.planner, workspace=draft.view, confined=True)
        drafting = replace(agent, planner=planner, applier=applier)
        planner.sub_task = partial(sub_tasks.answer, drafting)
        return drafting

    async def _settle(self, draft: Draft, landing: Landing) -> None:
        await self._trials.stop()
        if not landing.landed and (left := await asyncio.to_thread(draft.changed_names)):
            self._timeline.emit(DraftEnded("kept"))
            self._timeline.notify(
                f"The draft is kept, with {counted(len(left), 'changed file')}. {_NEXT}"
            )
            return
        await asyncio.to_thread(remove_tree, self._folder)
        self._timeline.emit(DraftEnded("landed" if landing.landed else "discarded"))
