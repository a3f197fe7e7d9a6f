"""The answers that a review offers, and the facts on its border."""

from collections.abc import Sequence

from textual.content import Content

from workbench.review import render
from workbench.review.proposals import Command, Commit, Edit, Fetch, OutsideRead, Write
from workbench.ui.review import rule_dialog
from workbench.ui.review.sheet import Sheet
from workbench.ui.review.trial_view import TrialState
from workbench.visible import counted


def likely(sheet: Sheet, undecided: int, at_once: bool, state: TrialState) -> list[tuple[str, str]]:
    """The row under the review, the likeliest first: each a binding's id and its label."""
    shown, failed = sheet.shown, state.trial and not state.trial.ok
    all_of_them, by_file = f"approve all {undecided}", undecided > 1 and not at_once
    yes = "approve file" if by_file else all_of_them if undecided > 1 else "approve"
    offered = [
        (True, "review_approve", yes),
        (by_file, "review_rest", all_of_them),
        (True, "review_reject", "reject"),
        (state.offer, "review_try", "test each change"),
        (state.offer, "review_no_trials", "never"),
        (state.can_open, "review_open", "open it"),
        (failed, "review_send_back", "send it back"),
        (failed and not state.offer, "review_try", "output"),
        (state.evidence and state.evidence.unneeded, "review_trim", "drop unneeded"),
        (state.lacks_a_test, "review_want_test", "ask for a test"),
        (isinstance(shown, Edit | Command | Commit), "review_edit", "edit"),
        (isinstance(shown, Command | Fetch | OutsideRead), "review_allow", "allow…"),
        (True, "review_more", "more"),
    ]
    return [(name, label) for applies, name, label in offered if applies]


def others(sheet: Sheet, several: bool, state: TrialState) -> list[str]:
    """The ids of all else that can be done with this proposal."""
    shown = sheet.shown
    offered = {
        "review_ask": True,
        "review_comment": sheet.display,
        "review_drop": sheet.hunks > 1,
        "review_try": isinstance(shown, Write | Command) or state.trial,
        "review_allow": rule_dialog.is_possible(shown),
        "review_unconfined": isinstance(shown, Command) and shown.confined and not shown.network,
        "review_next": several,
        "review_previous": several,
        "diff_next": sheet.hunks > 1 or several,
        "diff_layout": sheet.display,
        "diff_context": sheet.display,
        "app_zoom": True,
    }
    return [name for name, applies in offered.items() if applies]


def title(sheet: Sheet, sheets: Sequence[Sheet], is_draft: bool) -> Content:
    text = sheet.title[:300].expandtabs(1)
    if len(sheets) > 1:
        diffs = [sheet.display.diff for sheet in sheets if sheet.display]
        added, removed = sum(d.added for d in diffs), sum(d.removed for d in diffs)
        files = counted(len({sheet.path for sheet in sheets}), "file")
        text = f"{files}  +{added} −{removed} · {render.name(sheet.path)[:300].expandtabs(1)}"
    return Content(f"Draft · {text}" if is_draft else text)


def subtitle(sheet: Sheet, sheets: Sequence[Sheet], out_of_view: tuple[int, int]) -> Content:
    """What is out of view comes first, since a narrow border cuts the rest."""
    above, below = out_of_view
    facts: list[str | Content] = []
    if below:
        facts.append(Content.styled(f" ↓ {counted(below, 'more line')} ", "bold reverse $warning"))
    if above:
        facts.append(f"↑ {counted(above, 'line')}")
    if len(sheets) > 1:
        unseen = sum(not other.seen for other in sheets)
        facts.append(f"file {sheets.index(sheet) + 1} of {len(sheets)}")
        facts.append(f"{unseen} not yet seen" if unseen else "all seen")
    if sheet.display and (dropped := len(sheet.display.dropped)):
        facts.append(f"{counted(sheet.hunks, 'hunk')}, {dropped} dropped")
    elif sheet.hunks > 1:
        facts.append(counted(sheet.hunks, "hunk"))
    if sheet.comments:
        facts.append(counted(len(sheet.comments), "comment"))
    if sheet.shown != sheet.proposed:
        facts.append("edited")
    if sheet.decision:
        facts.append("approved" if sheet.decision.approved else "rejected")
    return Content(" · ").join(facts)
