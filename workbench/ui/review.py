"""The review: the loop waits here for the user's answer."""

import asyncio
from dataclasses import dataclass, field
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content

from workbench.agent.permissions import Decision, Review, Scope, command_rule, rule_for
from workbench.problem import Problem
from workbench.tools.proposals import Command, Edit, Proposal, Trust, Write, title
from workbench.ui import dialogs, editor
from workbench.ui.blocks import Plain
from workbench.ui.buttons import Buttons
from workbench.ui.diff_blocks import DiffDisplay
from workbench.ui.diff_view import DiffView, Part
from workbench.ui.files import parts_of
from workbench.ui.typing_guard import TypingGuard
from workbench.visible import one_line
from workbench.workspace import textfile, writes
from workbench.workspace.paths import Workspace

if TYPE_CHECKING:
    from workbench.ui.app import WorkbenchApp


@dataclass
class _Sheet:
    """One proposal, and what the user has made of it so far."""

    proposed: Proposal
    shown: Proposal
    parts: list[Part] = field(default_factory=list)
    decision: Decision | None = None
    alert: str = ""

    @property
    def display(self) -> DiffDisplay | None:
        return next((part for part in self.parts if isinstance(part, DiffDisplay)), None)

    def outcome(self) -> Proposal:
        """What would land now, without the dropped hunks."""
        display = self.display
        if isinstance(self.shown, Edit) and display and display.dropped:
            return replace(self.shown, after=display.diff.without(display.dropped))
        return self.shown

    def approve(self) -> None:
        outcome = self.outcome()
        nothing_left = isinstance(outcome, Edit) and outcome.after == outcome.before
        self.decision = Decision(
            not nothing_left, edited=None if outcome == self.proposed else outcome
        )


def _is_stale(write: Write, workspace: Workspace) -> bool:
    try:
        if isinstance(write, Edit):
            return textfile.read(workspace, write.path) != write.before
        return writes.fingerprint(workspace, write.path) != write.fingerprint
    except (Problem, OSError):
        return True


class ReviewPanel(Vertical):
    app: "WorkbenchApp"

    BINDINGS = [
        Binding("y,ctrl+y", "approve", "Approve", id="review_approve"),
        Binding("n,ctrl+n", "reject", "Reject, with a reason if you wish", id="review_reject"),
        Binding("e,ctrl+e", "edit(False)", "Edit, in $EDITOR if one is set", id="review_edit"),
        Binding("ctrl+w", "edit(True)", "Edit in place", id="review_edit_here"),
        Binding("a,ctrl+a", "allow", "Allow the like of this", id="review_allow"),
        Binding("space,ctrl+x", "drop", "Drop or take this hunk", id="review_drop"),
        Binding("right", "file(1)", "Next file of the set", id="review_next"),
        Binding("left", "file(-1)", "Previous file of the set", id="review_previous"),
        Binding("ctrl+r", "approve_rest", "Approve the rest of the set", id="review_rest"),
    ]

    def __init__(self) -> None:
        super().__init__(id="review")
        self.display = False
        self.view, self._buttons = DiffView(), Buttons()
        self.guard = TypingGuard(self)
        self._sheets: dict[str, _Sheet] = {}  # the set, by call id
        self._open: list[str] = []  # those not yet passed back to the loop
        self._at = ""
        self._answered: asyncio.Future[None] | None = None

    def compose(self) -> ComposeResult:
        yield self.view
        yield self._buttons

    @property
    def waiting(self) -> bool:
        return self._answered is not None and not self._answered.done()

    @property
    def _sheet(self) -> _Sheet:
        return self._sheets[self._at]

    async def ask(self, review: Review) -> Decision:
        again = review.call_id in self._sheets and review.call_id not in self._open
        if review.call_id not in self._sheets:
            self._sheets.clear()
        offered = {review.call_id: review.proposal, **dict(review.later)}
        for call_id, proposal in offered.items():
            # An answer given in advance holds only for the very proposal that was shown.
            if again or call_id not in self._sheets or self._sheets[call_id].proposed != proposal:
                self._sheets[call_id] = _Sheet(proposal, proposal)
        self._open, sheet = list(offered), self._sheets[review.call_id]
        sheet.alert = "It changed on disk, so this is a new diff." if again else ""
        try:
            if not sheet.decision:
                self._answered = asyncio.get_running_loop().create_future()
                self._turn_to(review.call_id)
                self.app.review_opened()
                await self._answered
        finally:
            self._open.remove(review.call_id)
            self.workers.cancel_group(self, "answer")
            self.guard.disarm()
            self.app.review_closed()
        assert sheet.decision
        return sheet.decision

    def changed_on_disk(self, path: str) -> None:
        shown = self._sheet.shown if self.waiting else None
        if isinstance(shown, Write) and shown.path == path and _is_stale(shown, self.app.workspace):
            self._sheet.alert = (
                "This file has just changed on disk. That change will not be overwritten."
            )
            self._draw()

    def _turn_to(self, call_id: str) -> None:
        self._at = call_id
        self._sheet.parts = self._sheet.parts or parts_of(self._sheet.shown)
        self._draw()

    def _draw(self) -> None:
        sheet, name = self._sheet, one_line(title(self._sheet.shown), 1000)
        warnings = filter(None, [sheet.alert, *sheet.shown.warnings])
        notes: list[Part] = [Plain(warning, "warning", "! ") for warning in warnings]
        if len(name) > self.app.chat.size.width - 16:  # a border would cut it
            notes.insert(0, Plain(name, "bold", exact=True))
        self.border_title = Content(name)
        self.view.show_parts(notes + sheet.parts)
        self._label()

    def _label(self) -> None:
        sheet, order = self._sheet, list(self._sheets)
        facts = [f"file {order.index(self._at) + 1} of {len(order)}"] * (len(order) > 1)
        hunks = (
            len(sheet.display.diff.hunks) if sheet.display and isinstance(sheet.shown, Edit) else 0
        )
        if sheet.display and hunks > 1:
            facts.append(f"{hunks - len(sheet.display.dropped)} of {hunks} hunks")
        facts += ["edited"] * (sheet.shown != sheet.proposed)
        facts += ["approved" if sheet.decision.approved else "rejected"] if sheet.decision else []
        self.border_subtitle = Content(" · ".join(facts))
        buttons = [("review_approve", "approve"), ("review_reject", "reject")]
        buttons += [("review_edit", "edit")] * isinstance(sheet.shown, Edit | Command)
        buttons += [("review_allow", "allow…")] * (
            not isinstance(sheet.shown, Trust) and bool(rule_for(sheet.shown))
        )
        buttons += [("review_drop", "drop hunk"), ("diff_next", "next hunk")] * (hunks > 1)
        buttons += [("review_next", "next file"), ("review_rest", "approve the rest")] * (
            len(self._open) > 1
        )
        buttons += [("diff_layout", "split")] * bool(hunks) + [("app_zoom", "full screen")]
        self._buttons.offer(self.view, buttons)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return self.waiting

    def _settle(self) -> None:
        """Wake the loop if its proposal has an answer, or else show the next that has none."""
        if self._answered and self.waiting and self._sheets[self._open[0]].decision:
            self._answered.set_result(None)
        elif self.waiting:
            at = self._open.index(self._at)
            self._turn_to(
                next(c for c in self._open[at:] + self._open if not self._sheets[c].decision)
            )

    def action_approve(self) -> None:
        self._sheet.approve()
        self._settle()

    def action_approve_rest(self) -> None:
        for sheet in (self._sheets[call_id] for call_id in self._open):
            if not sheet.decision:
                sheet.approve()
        self._settle()

    def action_file(self, step: int) -> None:
        self._turn_to(self._open[(self._open.index(self._at) + step) % len(self._open)])

    def action_drop(self) -> None:
        if (
            isinstance(self._sheet.shown, Edit)
            and self._sheet.shown.before is not None
            and self.view.hunk
        ):
            display, number = self.view.hunk
            display.dropped ^= {number}
            self._sheet.decision = None
            self.view.rebuild()
            self._label()

    async def action_reject(self) -> None:
        sheet = self._sheet

        def reject(reason: str | None) -> None:
            if reason is not None:
                sheet.decision = Decision(False, reason.strip())
                self._settle()

        await self.app.push_screen(
            dialogs.Ask("Reject: the reason goes to the model (optional)"), reject
        )

    def action_edit(self, in_place: bool) -> None:
        self.app.spawn(self._edit(self._sheet, in_place), self, "answer")

    def action_allow(self) -> None:
        self.app.spawn(self._allow(self._sheet), self, "answer")

    async def _edit(self, sheet: _Sheet, in_place: bool) -> None:
        proposal = sheet.outcome()
        if not isinstance(proposal, Edit | Command):
            return
        is_file = isinstance(proposal, Edit)
        name = PurePosixPath(proposal.path).name if isinstance(proposal, Edit) else "command.sh"
        text = textfile.plain(proposal.after) if isinstance(proposal, Edit) else proposal.command
        if editor.configured() and not in_place:
            edited = editor.edit(self.app, text, name)
        else:
            edited = await dialogs.show(self.app, dialogs.EditText(name, text))
        if edited is None or edited == text or not (is_file or edited.strip()):
            return
        if isinstance(proposal, Edit):
            sheet.shown = replace(
                proposal, after=textfile.styled_like(proposal.after, edited), warnings=()
            )
        else:
            sheet.shown = replace(proposal, command=edited.strip())
        sheet.parts, sheet.decision = parts_of(sheet.shown), None
        self._draw()

    async def _allow(self, sheet: _Sheet) -> None:
        rule = None if isinstance(sheet.shown, Trust) else rule_for(sheet.shown)
        scopes: list[Scope] = ["conversation", "project"]
        choices = [("Cancel", "")] + [(f"For this {scope}", "") for scope in scopes]
        picked = await dialogs.choose(self.app, f"Allow {rule}", choices) if rule else None
        if not picked or not rule:
            return
        if rule.kind == "command":
            pattern = await dialogs.show(
                self.app, dialogs.Ask("Allow commands that start with", rule.pattern)
            )
            if not pattern:
                return
            rule = command_rule(pattern)
        self.app.driver.conversation.permissions.grant(scopes[picked - 1], rule)
        self.app.say(f"Allowed for this {scopes[picked - 1]}: {rule}. /permissions revokes it.")
        if rule.allows(sheet.shown):
            self.action_approve_rest()
