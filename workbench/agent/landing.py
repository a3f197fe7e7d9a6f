"""The end of a draft: its checks, its one review, and landing it whole."""

import asyncio
from dataclasses import replace
from pathlib import PurePosixPath

from workbench.agent import change_sets
from workbench.agent.aid import Aid
from workbench.agent.approvals import Approvals
from workbench.agent.permissions import Decision, Review
from workbench.agent.timeline import Timeline
from workbench.checks.checking import Checks
from workbench.checks.project_tools import is_test
from workbench.checks.report import Report
from workbench.context import task_names
from workbench.events import DraftEnded, FilesChanged, Proposed, TaskEnded, new_id
from workbench.problem import Problem
from workbench.threads import uninterrupted
from workbench.tools.proposals import Edit, Proposal
from workbench.workspace import textfile
from workbench.workspace.sandbox.draft import Draft, DraftChange
from workbench.workspace.writes import Stale, Writer

MAX_ROUNDS = 3
_OUTPUT_BYTES = 3000


class Landing(Aid):
    def __init__(
        self,
        draft: Draft,
        checks: Checks,
        timeline: Timeline,
        approvals: Approvals,
        *,
        must_pass: bool,
    ) -> None:
        """Unless it `must_pass`, a draft that still fails is shown to the user as it is."""
        self._draft, self._checks, self._must_pass = draft, checks, must_pass
        self._timeline, self._approvals = timeline, approvals
        self._failed: list[list[DraftChange]] = []
        self._proposals: dict[str, Proposal] = {}
        self._checked: tuple[list[DraftChange], Report] | None = None
        self.landed = self.rejected = False

    async def follow_up(self, ending: TaskEnded | None) -> str:
        if not ending or ending.outcome != "finished":
            return ""
        return await self.conclude(can_go_on=True)

    async def conclude(self, can_go_on: bool) -> str:
        """Returns what the model must do first, or nothing if the draft is settled."""
        draft, notify = self._draft, self._timeline.notify
        while True:
            if lost := ", ".join(await asyncio.to_thread(draft.catch_up)):
                notify(f"You changed the same lines of {lost}, so your version stays.", "warning")
                if can_go_on:
                    return f"The user has just changed {lost}. Read it again, and redo your change."
            changes = await asyncio.to_thread(draft.changes)
            if not changes and not draft.displaced and not (self._must_pass and self._has_tests):
                return ""
            report = await self._check(changes)
            tests_pass = not report.after or report.after.ok
            is_new_failure = changes not in self._failed and not (report.passes and self._failed)
            if can_go_on and not (report.ok and tests_pass) and is_new_failure:
                self._failed.append(changes)
                if len(self._failed) <= MAX_ROUNDS:
                    return f"The work is not done. Fix the cause.\n{report.text(_OUTPUT_BYTES)}"
            passes = (report.passes if changes else tests_pass) and not draft.displaced
            if self._must_pass and not passes:
                why = (
                    f"your edit to {draft.displaced[0]} won" if draft.displaced else report.summary
                )
                raise Problem(f"The draft did not pass, so nothing landed: {why}.")
            try:
                return await self._review(changes, passes) if changes else ""
            except Stale:
                self._checks.forget()
                self._checked = None
                notify("A file changed during the review, so the draft is shown again.", "warning")

    @property
    def _has_tests(self) -> bool:
        return bool(self._checks.test_command)

    async def _check(self, changes: list[DraftChange]) -> Report:
        if self._checked and self._checked[0] == changes:
            return self._checked[1]
        real, task = self._draft.view.real, self._timeline.history.task_text
        shown = await asyncio.to_thread(lambda: [change_sets.proposal(c, real) for c in changes])
        self._proposals = {new_id(): self._with_repairs(proposal) for proposal in shown}
        named = {PurePosixPath(name).name for name in task_names.file_names(task)}
        report = await self._approvals.trials.of_draft(
            self._checks,
            dict(self._proposals),
            [change.new for change in changes],
            named | task_names.symbols(task),
        )
        self._checked = changes, report
        return report

    def _with_repairs(self, proposal: Proposal) -> Proposal:
        """Nobody read the steps' own proposals, so this review names what we repaired in them."""
        for event in reversed(self._timeline.history.events):
            if isinstance(event, DraftEnded) and event.outcome != "kept":
                break
            step = event.proposal if isinstance(event, Proposed) else None
            if isinstance(step, Edit) and isinstance(proposal, Edit) and step.path == proposal.path:
                for repair in step.repairs:
                    if repair not in proposal.repairs:
                        proposal = proposal.repaired(proposal.after, repair)
            elif isinstance(event, FilesChanged):  # it was made before the draft began
                break
        return proposal

    async def _review(self, changes: list[DraftChange], passes: bool) -> str:
        timeline = self._timeline
        if tests := [change.new.name for change in changes if is_test(change.new.name)]:
            timeline.notify(f"The draft changes the tests: {', '.join(tests[:10])}.", "warning")
        sheets, taken = list(self._proposals.items()), list[DraftChange]()
        by_rule = passes and self._approvals.permissions.allows(Edit("", None, ""))
        for at, (call_id, proposal) in enumerate(sheets):
            review = Review(call_id, proposal, tuple(sheets[at + 1 :]), together=True)
            decision = await self._approvals.of_draft(review, by_rule)
            if not decision.approved and not decision.edited:
                return await self._rejected(decision, [*taken, *changes[at:]])
            taken.append(self._as_edited(changes[at], decision))
        await uninterrupted(self._land(sheets[0][0], taken))
        if edited := [change.new.name for change in taken if change not in changes]:
            timeline.nudge(f"The user changed your version of {', '.join(edited)} as it landed.")
        return ""

    def _as_edited(self, change: DraftChange, decision: Decision) -> DraftChange:
        if not isinstance(edit := decision.edited, Edit):
            return change
        data = textfile.encode(edit.after, edit.path, self._draft.view.encoding)
        return replace(change, new=replace(change.new, data=data))

    async def _rejected(self, decision: Decision, kept: list[DraftChange]) -> str:
        await asyncio.to_thread(self._draft.write, [change.new for change in kept])
        self._failed.clear()
        self._checked, self.rejected = None, True
        if decision.reason:
            return f"The user rejected the work so far. They said: {decision.reason}"
        self._timeline.nudge("The user rejected the work so far.")
        return ""

    async def _land(self, call_id: str, changes: list[DraftChange]) -> None:
        real = self._draft.view.real
        await asyncio.to_thread(real.buffers.save, [change.new.name for change in changes])
        writer = Writer(real, self._timeline.history.task, call_id)
        landed = await asyncio.to_thread(self._draft.land, changes, writer)
        self._timeline.emit(FilesChanged(call_id, "write", tuple(landed)))
        self.landed = True
