"""The review: the loop waits here for the user's answer."""

import asyncio
from collections.abc import Callable
from pathlib import PurePosixPath

from msgspec.structs import replace
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content

from workbench.agent.permissions import Decision, Review, Rule, Scope, command_rule, rule_for
from workbench.session.changed_files import is_stale
from workbench.tools.proposals import Command, Edit, Trust, Write
from workbench.ui import dialogs, editor
from workbench.ui.review.sheet import Sheet
from workbench.ui.review.surroundings import Surroundings
from workbench.ui.review.typing_guard import TypingGuard
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.buttons import Buttons
from workbench.ui.widgets.diff_view import DiffView, Part
from workbench.visible import one_line
from workbench.workspace import textfile
from workbench.workspace.paths import Workspace


class ReviewPanel(Vertical):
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

    def __init__(self, around: Surroundings, workspace: Workspace) -> None:
        super().__init__(id="review")
        self._around, self._workspace = around, workspace
        self.display = False
        self.view, self._buttons = DiffView(), Buttons()
        self.guard = TypingGuard(self.view, around, self._approve_if_waiting)
        self._sheets: dict[str, Sheet] = {}  # the set, by call id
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
    def _sheet(self) -> Sheet:
        return self._sheets[self._at]

    async def ask(self, review: Review, grant: Callable[[Scope, Rule], None]) -> Decision:
        """`grant` makes a rule, if the user allows the like of this."""
        self._grant = grant
        again = review.call_id in self._sheets and review.call_id not in self._open
        if review.call_id not in self._sheets:
            self._sheets.clear()
        offered = {review.call_id: review.proposal, **dict(review.later)}
        for call_id, proposal in offered.items():
            # An answer given in advance holds only for the very proposal that was shown.
            if again or call_id not in self._sheets or self._sheets[call_id].proposed != proposal:
                sheet = Sheet(proposal)
                await sheet.show(proposal)
                self._sheets[call_id] = sheet
        self._open, sheet = list(offered), self._sheets[review.call_id]
        sheet.alert = "It changed on disk, so this is a new diff." if again else ""
        try:
            if not sheet.decision:
                self._answered = asyncio.get_running_loop().create_future()
                self._turn_to(review.call_id)
                self.guard.arm()
                self._around.review_opened()
                await self._answered
        finally:
            self._open.remove(review.call_id)
            self.workers.cancel_group(self, "answer")
            self.guard.disarm()
            self._around.review_closed()
        assert sheet.decision
        return sheet.decision

    async def changed_on_disk(self, paths: set[str]) -> None:
        if not self.waiting:
            return
        sheet, shown = self._sheet, self._sheet.shown
        if not isinstance(shown, Write) or shown.path not in paths:
            return
        if await asyncio.to_thread(is_stale, shown, self._workspace) and self.waiting:
            sheet.alert = "This file has just changed on disk. That change will not be overwritten."
            self._draw()

    def _turn_to(self, call_id: str) -> None:
        self._at = call_id
        self._draw()

    def _draw(self) -> None:
        sheet, name = self._sheet, one_line(self._sheet.title, 1000)
        warnings = filter(None, [sheet.alert, *sheet.shown.warnings])
        notes: list[Part] = [Plain(warning, "warning", "! ") for warning in warnings]
        if len(name) > self._around.chat.size.width - 16:  # a border would cut it
            notes.insert(0, Plain(name, "bold", exact=True))
        self.border_title = Content(name)
        self.view.show_parts(notes + sheet.parts)
        self._label()

    def _label(self) -> None:
        sheet, order = self._sheet, list(self._sheets)
        facts, buttons = [], [("review_approve", "approve"), ("review_reject", "reject")]
        hunks = sheet.display.diff.hunks if sheet.display and isinstance(sheet.shown, Edit) else []
        if len(order) > 1:
            facts.append(f"file {order.index(self._at) + 1} of {len(order)}")
        if isinstance(sheet.shown, Edit | Command):
            buttons.append(("review_edit", "edit"))
        if not isinstance(sheet.shown, Trust) and rule_for(sheet.shown):
            buttons.append(("review_allow", "allow…"))
        if sheet.display and len(hunks) > 1:
            facts.append(f"{len(hunks) - len(sheet.display.dropped)} of {len(hunks)} hunks")
            buttons += [("review_drop", "drop hunk"), ("diff_next", "next hunk")]
        if sheet.shown != sheet.proposed:
            facts.append("edited")
        if sheet.decision:
            facts.append("approved" if sheet.decision.approved else "rejected")
        if len(self._open) > 1:
            buttons += [("review_next", "next file"), ("review_rest", "approve the rest")]
        if hunks:
            buttons.append(("diff_layout", "split"))
        self.border_subtitle = Content(" · ".join(facts))
        self._buttons.offer(self.view, [*buttons, ("app_zoom", "full screen")])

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

    def _approve_if_waiting(self) -> None:
        if self.waiting:
            self.action_approve()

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
        self._around.spawn(self._edit(self._sheet, in_place), self, "answer")

    def action_allow(self) -> None:
        self._around.spawn(self._allow(self._sheet), self, "answer")

    async def _edit(self, sheet: Sheet, in_place: bool) -> None:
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
            after = textfile.styled_like(proposal.after, edited)
            await sheet.show(replace(proposal, after=after, warnings=()))
        else:
            await sheet.show(replace(proposal, command=edited.strip()))
        self._draw()

    async def _allow(self, sheet: Sheet) -> None:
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
        await asyncio.to_thread(self._grant, scopes[picked - 1], rule)
        self._around.say(f"Allowed for this {scopes[picked - 1]}: {rule}. /permissions revokes it.")
        if rule.allows(sheet.shown) and self.waiting:
            self.action_approve_rest()
