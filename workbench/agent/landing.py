"""The end of a draft: its verdict, its one review, and applying it to the real workspace."""

import asyncio

from msgspec.structs import replace

from workbench.agent import checks, conversions
from workbench.agent.draft_target import DraftTarget
from workbench.agent.job import Job
from workbench.events import DraftEnded, FilesChanged, Journalled, Proposed, new_id
from workbench.problem import Problem
from workbench.review.permissions import Decision, Review
from workbench.review.proposals import Edit, Proposal
from workbench.threads import uninterrupted
from workbench.undo.writes import Stale
from workbench.visible import listed
from workbench.workspace.changes import Change

_MAX_REVIEWS = 4  # A program may be writing to one of the files all the time.


async def land_draft(job: Job, target: DraftTarget, model_can_go_on: bool = True) -> str:
    """Returns words for the model. With none, the draft is empty, held, rejected or landed."""
    draft, notify = target.draft, job.timeline.notify
    for _ in range(_MAX_REVIEWS):
        if lost := ", ".join(await asyncio.to_thread(draft.catch_up)):
            notify(f"You changed the same lines of {lost}, so your version stays.", "warning")
            if model_can_go_on:
                return f"The user has just changed {lost}. Read it again, and redo your change."
        changes, obstacles = await target.changes(), await asyncio.to_thread(draft.obstacles)
        if stops := " ".join(list(obstacles.values())[:10]):
            if model_can_go_on and job.send_backs.claim(("obstacles", stops)):
                return f"Your work cannot land yet. {stops}"
            if target.must_pass or target.held:
                raise Problem(f"Nothing landed. {stops}")
        if left_out := await asyncio.to_thread(draft.left_out):
            notify(
                f"As ignored or special files, these are not part of the draft: {listed(left_out)}."
            )
        is_owed = not target.held and checks.expects_a_change(job)
        has_tests_to_pass = is_owed and await job.verifier.command(sealed=True)
        if not changes and not draft.displaced and not has_tests_to_pass:
            return ""
        proposals = await asyncio.to_thread(_proposals, job, changes, obstacles)
        job.verifier.see_draft(draft.view, left_out)
        verdict = await job.trials.verify_draft(proposals, changes)
        if model_can_go_on and (words := await checks.objection(job, changes, verdict)):
            return words
        if target.held:
            return ""
        passes = verdict.ok and not draft.displaced
        if not passes and (target.must_pass or not (changes or draft.displaced)):
            why = f"your edit to {draft.displaced[0]} won" if draft.displaced else verdict.summary
            said = " ".join([f"{why}.", *verdict.notes])
            raise Problem(f"The draft did not pass, so nothing landed: {said}")
        if verdict.rewritten:
            notify(f"The draft changes the tests: {listed(verdict.rewritten, 10)}.", "warning")
        try:
            words = await _review(job, target, proposals, changes, passes) if changes else ""
            if not target.rejected:
                checks.require_green(job, verdict)
            return words
        except Stale as stale:
            changing = stale.name
            notify("A file changed during the review, so the draft is shown again.", "warning")
    raise Problem(f"{changing} keeps changing, so nothing landed. Stop what writes to it.")


def _proposals(job: Job, changes: list[Change], obstacles: dict[str, str]) -> dict[str, Proposal]:
    found = {}
    for change in changes:
        shown = conversions.to_proposal(change, job.real.workspace)
        if change.path in obstacles:
            shown = replace(shown, warnings=(obstacles[change.path], *shown.warnings))
        found[new_id()] = _with_repairs(shown, job.timeline.history.events)
    return found


def _with_repairs(proposal: Proposal, events: list[Journalled]) -> Proposal:
    """Nobody read the steps' own proposals, so this review names what we repaired in them."""
    for event in reversed(events):
        is_before_this_draft = isinstance(event, FilesChanged) or (
            isinstance(event, DraftEnded) and event.outcome != "kept"
        )
        if is_before_this_draft:
            break
        step = event.proposal if isinstance(event, Proposed) else None
        if isinstance(step, Edit) and isinstance(proposal, Edit) and step.path == proposal.path:
            for repair in step.repairs:
                if repair not in proposal.repairs:
                    proposal = proposal.repaired(proposal.after, repair)
    return proposal


async def _review(
    job: Job,
    target: DraftTarget,
    proposals: dict[str, Proposal],
    changes: list[Change],
    passes: bool,
) -> str:
    timeline, approvals, encoding = job.timeline, job.approvals, target.workspace.encoding
    offered, taken = list(proposals.items()), list[Change]()
    comments: list[str] = []
    by_rule = passes and approvals.permissions.allows_all_writes()
    for at, (call_id, proposal) in enumerate(offered):
        review = Review(call_id, proposal, tuple(offered[at + 1 :]), together=True)
        decision = await approvals.decide_draft_file(review, by_rule)
        # Dropping every hunk skips this file without rejecting the draft.
        if not decision.approved and not decision.edited:
            return await _rejected(job, target, decision, [*taken, *changes[at:]])
        change, edit = changes[at], decision.edited
        comments += map(str, decision.comments)
        taken.append(
            conversions.as_edited(change, edit, encoding) if isinstance(edit, Edit) else change
        )

    async def land() -> None:
        await job.real.land(
            offered[0][0], await asyncio.to_thread(target.draft.with_folders, taken)
        )
        target.landed = True

    try:
        await uninterrupted(land())
    except Stale:  # The review opens again, and must keep what the user edited in this one.
        await asyncio.to_thread(target.draft.write, taken, mends=False)
        raise
    if edited := [change.path for change in taken if change not in changes]:
        timeline.nudge(f"The user changed your version of {', '.join(edited)} as it landed.")
    if comments:
        timeline.nudge("\n".join(["The user approved the work, with comments:", *comments]))
    return ""


async def _rejected(job: Job, target: DraftTarget, decision: Decision, kept: list[Change]) -> str:
    """The draft keeps what the user edited in the files before the rejected one."""
    await asyncio.to_thread(target.draft.write, kept, mends=False)
    job.send_backs.reset()
    target.rejected = True
    if decision.said:
        return f"The user rejected the work so far. They said: {decision.said}"
    job.timeline.nudge("The user rejected the work so far.")
    return ""
