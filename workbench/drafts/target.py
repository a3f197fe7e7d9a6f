"""A draft as a target. Its writes and commands need no review, since they change nothing real."""

import asyncio
import time
from typing import Literal

from msgspec.structs import replace

from workbench.agent import conversions
from workbench.agent.job import Job
from workbench.agent.target import Delivery, Standing, Target, Work, confirmation
from workbench.drafts import landing
from workbench.events import CommandOutput, Drafted, Waiting
from workbench.problem import Problem
from workbench.review.permissions import Review, Unattended
from workbench.review.proposals import Command, Edit, Proposal, Write
from workbench.sandbox.damaged_files import CommandExit
from workbench.sandbox.draft import Draft
from workbench.sandbox.seal import Ran
from workbench.shell import command_line
from workbench.threads import uninterrupted
from workbench.tools.tool import Result, version
from workbench.undo.writes import Stale
from workbench.visible import listed
from workbench.workspace.changes import Change

_OFFLINE = (
    " A draft has no network. If that is the cause, send the command again with the parameter "
    "network set to true."
)


Landing = Literal["if it passes", "after a review", "later"]
"""Work that fails its checks is shown as it is only "after a review". The queue's lands "later"."""


class DraftTarget(Target):
    tests_in_sandbox = True

    def __init__(self, draft: Draft, job: Job, lands: Landing) -> None:
        self.draft, self.workspace, self._job, self._lands = draft, draft.view, job, lands
        self._seal, self._timeline = job.seal, job.timeline
        self.landed = self.rejected = False
        self.keeps_extras = False  # Some have neither landed nor been given up.

    def needs_review(self, proposal: Proposal) -> bool:
        return not isinstance(proposal, Write | Command) or conversions.exposes_a_secret(proposal)

    def as_it_would_run(self, command: Command) -> Command:
        return replace(command, confined=True)

    async def changes(self) -> list[Change]:
        return await asyncio.to_thread(self.draft.changes)

    async def work(self) -> Work:
        draft, notify = self.draft, self._timeline.notify
        if conflicts := await asyncio.to_thread(draft.catch_up):
            names = ", ".join(conflicts)
            notify(f"You changed the same lines of {names}, so your version stays.", "warning")
        changes, obstacles = await self.changes(), await asyncio.to_thread(draft.obstacles)
        if earlier := listed([name for name in draft.displaced if name not in conflicts]):
            notify(f"The draft's change to {earlier} lost a conflict, and is missing.", "warning")
        left_out = await asyncio.to_thread(draft.left_out)
        if caches := await asyncio.to_thread(draft.caches, left_out):
            notify(f"As caches or special files, these do not land: {listed(caches)}.")
        self._job.verifier.see_draft(draft.view, left_out)
        proposals = await asyncio.to_thread(landing.proposals, self._job, changes, obstacles)
        stops, is_held = " ".join(list(obstacles.values())[:10]), self._lands == "later"
        return Work(changes, proposals, conflicts, draft.displaced, stops, is_held)

    async def deliver(self, work: Work, standing: Standing) -> Delivery:
        if work.is_held:
            return Delivery("held")
        if standing == "bad" and (self._lands == "if it passes" or not work.changes):
            return Delivery("withheld")
        by_rule = standing == "good" and self._job.approvals.permissions.allows_all_writes()
        taken, refusal = await landing.review(self._job, work, by_rule)
        try:
            if refusal:
                self.rejected = True
                return Delivery("rejected", refusal.said)
            if taken and standing == "good":
                await self._confirm_the_verdict(taken)
            await self._land_with_extras(work, taken, by_rule)
        finally:  # If the review opens again, it must keep what the user edited in this one.
            if not self.landed and (edited := list(set(taken) - set(work.changes))):
                await uninterrupted(asyncio.to_thread(self.draft.write, edited, mends=False))
        return Delivery("applied" if by_rule or not taken else "accepted")

    async def _confirm_the_verdict(self, taken: list[Change]) -> None:
        """The user may have saved another file during the review. Raises Stale if that matters."""
        verifier = self._job.verifier
        if await verifier.is_stale():
            self._timeline.emit(Waiting("testing again, since a file has changed"))
            await self._job.trials.end_batch()
            if not (await verifier.verify(taken)).ok:
                raise Stale("Another file")

    async def _land_with_extras(self, work: Work, taken: list[Change], by_rule: bool) -> None:
        found = await asyncio.to_thread(self.draft.extras)
        extras = await landing.review_extras(self._job, found, by_rule)
        for extra in extras.kept:
            why = extra.obstacle or "only you can approve what a command did to it"
            self._timeline.notify(f"{extra.name} stays in the draft: {why}.", "warning")
        # What is held back may be all that is left of a removed file.
        is_torn = any(c.after for extra in extras.kept for c in extra.changes) and any(
            not change.after and not change.only_folder for change in taken
        )
        landing_now = taken + [change for changes in extras.taken.values() for change in changes]
        if extras.is_unattended and (is_torn or not landing_now):
            raise Unattended

        async def land() -> None:
            if landing_now:
                whole = await asyncio.to_thread(self.draft.with_folders, landing_now)
                await self._job.real.land(next(iter({**work.proposals, **extras.taken})), whole)
            self.landed, self.keeps_extras = bool(landing_now), bool(extras.kept)
            if extras.kept or not landing_now:
                settled = landing_now + [c for extra in extras.dropped for c in extra.changes]
                await asyncio.to_thread(self.draft.follow_the_workspace, {c.path for c in settled})

        await uninterrupted(land())
        if edited := ", ".join(change.path for change in set(taken) - set(work.changes)):
            self._timeline.nudge(f"The user changed your version of {edited} as it landed.")

    async def write(self, call_id: str, write: Write, tried: list[Change] | None) -> Result:
        async def put() -> None:
            changes = await asyncio.to_thread(conversions.to_changes, write, self.workspace)
            await asyncio.to_thread(self.draft.write, changes)
            self._timeline.emit(Drafted(call_id, tuple(change.path for change in changes)))

        await uninterrupted(put())
        seen = {write.path: version(write.after)} if isinstance(write, Edit) else {}
        return Result(confirmation(write), seen=seen)

    async def run(self, call_id: str, command: Command, limit: int) -> Result:
        if command.background:
            raise Problem(
                "In a draft nothing runs on after its command. Start it with & and use it in the "
                "same command."
            )
        note = _OFFLINE
        if command.network:
            decision = await self._job.approvals.offer(Review(call_id, command))
            if decision.approved and isinstance(final := decision.edited or command, Command):
                command, note = final, ""
            else:
                note = f" The network was not allowed. {decision.reason}".rstrip()
        ran = await self._sealed(call_id, command, network=not note)
        note = ("" if ran.ok else note) + command_line.what_is_forgotten(command.command)
        output = self._job.context.shelf.digest(ran.output, limit - 200 - len(note))
        return Result(f"{ran.status}{note}\n{output}".rstrip(), ran.ok)

    async def _sealed(self, call_id: str, command: Command, network: bool) -> Ran:
        emit, draft = self._timeline.emit, self.draft
        emit(Waiting("running a command in the draft"))
        hidden, ending = await asyncio.to_thread(self._seal.hidden_names), CommandExit()
        await uninterrupted(asyncio.to_thread(draft.before_command, command.command, hidden))
        try:
            ran = await self._seal.run(
                draft.view,
                command.command,
                lambda text: emit(CommandOutput(call_id, text)),
                network,
                command.seconds,
            )
            ending = CommandExit(ran.code, time.time_ns())
            return ran
        finally:
            if changed := await uninterrupted(asyncio.to_thread(draft.after_command, ending)):
                emit(Drafted(call_id, tuple(changed)))
