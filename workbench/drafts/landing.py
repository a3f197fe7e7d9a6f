"""A draft's one review, of all that it changed."""

from msgspec.structs import replace

from workbench.agent import conversions
from workbench.agent.job import Job
from workbench.agent.target import Work
from workbench.events import DraftEnded, FilesChanged, Journalled, Proposed, new_id
from workbench.review.permissions import Decision, Review
from workbench.review.proposals import Edit, Proposal
from workbench.workspace.changes import Change


def proposals(job: Job, changes: list[Change], obstacles: dict[str, str]) -> dict[str, Proposal]:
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


async def review(job: Job, work: Work, by_rule: bool) -> tuple[list[Change], Decision | None]:
    """The changes with the user's edits, and the decision that rejected them, if one did."""
    offered, taken = list(work.proposals.items()), work.changes[:]
    comments: list[str] = []
    for at, (call_id, proposal) in enumerate(offered):
        review = Review(call_id, proposal, tuple(offered[at + 1 :]), together=True)
        decision = await job.approvals.decide_draft_file(review, by_rule)
        # Dropping every hunk skips this file without rejecting the draft.
        if not decision.approved and not decision.edited:
            return taken, decision
        comments += map(str, decision.comments)
        if isinstance(edit := decision.edited, Edit):
            taken[at] = conversions.as_edited(taken[at], edit, job.real.workspace.encoding)
    if comments:
        job.timeline.nudge("\n".join(["The user approved the work, with comments:", *comments]))
    return taken, None
