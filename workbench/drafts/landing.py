"""A draft's one review, of all that it changed."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from workbench.agent import conversions
from workbench.agent.job import Job
from workbench.agent.target import Work
from workbench.events import DraftEnded, FilesChanged, Journalled, Proposed, new_id
from workbench.review.permissions import Decision, Review, Unattended
from workbench.review.proposals import Edit, FileChange, Proposal
from workbench.sandbox.extras import Extra
from workbench.visible import counted, listed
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


@dataclass(slots=True)
class ExtrasReviewed:
    taken: dict[str, list[Change]] = field(default_factory=dict)  # by the id of their review
    dropped: list[Extra] = field(default_factory=list)
    kept: list[Extra] = field(default_factory=list)  # They stay in the draft.
    is_unattended: bool = False


async def review_extras(job: Job, extras: list[Extra], by_rule: bool) -> ExtrasReviewed:
    """Each has a review of its own, and a rule covers only those that replace nothing."""
    reviewed, encoding = ExtrasReviewed(), job.real.workspace.encoding
    for extra in extras:
        review = Review(new_id(), await asyncio.to_thread(_proposal_for, job, extra))
        try:
            is_covered = by_rule and extra.is_new and not extra.obstacle
            decision = await job.approvals.decide_draft_file(review, is_covered)
        except Unattended:
            reviewed.kept.append(extra)
            reviewed.is_unattended = True
            continue
        if extra.obstacle:
            (reviewed.dropped if decision.approved else reviewed.kept).append(extra)
        elif not decision.approved:
            reviewed.dropped.append(extra)
        elif isinstance(edit := decision.edited, Edit):
            edited = conversions.as_edited(extra.changes[0], edit, encoding)
            reviewed.taken[review.call_id] = [edited]
        else:
            reviewed.taken[review.call_id] = extra.changes
    return reviewed


def _proposal_for(job: Job, extra: Extra) -> Proposal:
    if extra.obstacle:
        choice = "Approve to discard the draft's version, or reject to keep it in the draft."
        return FileChange(extra.name, f"This cannot land: {extra.obstacle}. {choice}")
    shown: Proposal
    if len(extra.changes) == 1:
        shown = conversions.to_proposal(extra.changes[0], job.real.workspace)
    else:
        kinds = {
            "New": [c.path for c in extra.changes if not c.before],
            "Replaced": [c.path for c in extra.changes if c.before and c.after],
            "Removed": [c.path for c in extra.changes if not c.after],
        }
        parts = (f"{k}, {counted(len(n), 'file')}: {listed(n)}." for k, n in kinds.items() if n)
        shown = FileChange(extra.name, " ".join(parts))
    warning = "Only a command changed this, and no test covers it. Rejecting discards it."
    return replace(shown, warnings=(warning, *shown.warnings))
