"""The review: the loop waits here for the user's answer."""

import asyncio
from typing import TYPE_CHECKING, cast

from msgspec.structs import replace
from rich.cells import cell_len
from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.geometry import Size

from workbench.events import Evidence, Trial, Trying
from workbench.review.permissions import Decision, Review
from workbench.review.proposals import Command, Edit, Write
from workbench.session.changed_files import is_stale
from workbench.ui import dialogs
from workbench.ui.keys import Keyed
from workbench.ui.review import commenting, editing, labels, rule_dialog, trial_view
from workbench.ui.review.sheet import Sheet
from workbench.ui.review.surroundings import Surroundings
from workbench.ui.review.trial_view import TrialState
from workbench.ui.review.typing_guard import TypingGuard
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.buttons import Buttons
from workbench.ui.widgets.file_set import FileSet
from workbench.ui.widgets.pages import Pages
from workbench.visible import counted
from workbench.workspace.paths import Workspace

if TYPE_CHECKING:
    from workbench.session.session import Session

_ROOMY = 20  # rows from which a review can spare some for context and a blank one


class ReviewPanel(Vertical):
    BINDINGS = [
        Binding("y,ctrl+y", "approve", "Approve", id="review_approve"),
        Binding("n,ctrl+n", "reject", "Reject, with a reason if you wish", id="review_reject"),
        Binding("e,ctrl+e", "edit(False)", "Edit, in $EDITOR if one is set", id="review_edit"),
        Binding("ctrl+w", "edit(True)", "Edit in place", id="review_edit_here"),
        Binding("a,ctrl+a", "allow", "Allow the like of this", id="review_allow"),
        Binding("question_mark,ctrl+g", "question", "Ask the model about this", id="review_ask"),
        Binding("number_sign,ctrl+d", "comment", "Comment on a line or hunk", id="review_comment"),
        Binding("full_stop", "more", "List all that can be done here", id="review_more"),
        Binding("ctrl+t", "try", "Test it in the sandbox, or show the output", id="review_try"),
        Binding("tilde", "no_trials", "Never offer to test here", id="review_no_trials"),
        Binding("minus", "trim", "Drop the hunks that a fix does not need", id="review_trim"),
        Binding("asterisk", "want_test", "Ask for a test of unrun lines", id="review_want_test"),
        Binding("equals_sign", "open", "Open what the sandbox hid", id="review_open"),
        Binding("less_than_sign", "send_back", "Reject, with the failure", id="review_send_back"),
        Binding("percent_sign", "unconfined", "Run it outside the sandbox", id="review_unconfined"),
        Binding("shift+up", "app.scroll_chat(-1)", "Scroll the chat up", id="review_chat_up"),
        Binding("shift+down", "app.scroll_chat(1)", "Scroll the chat down", id="review_chat_down"),
        Binding("space,ctrl+x", "drop", "Drop or take this hunk", id="review_drop"),
        Binding("right", "file(1)", "Next file of the set", id="review_next"),
        Binding("left", "file(-1)", "Previous file of the set", id="review_previous"),
        Binding("ctrl+r", "approve_rest", "Approve all files of the set", id="review_rest"),
    ]

    def __init__(self, around: Surroundings, workspace: Workspace) -> None:
        super().__init__(id="review")
        self._around, self._workspace = around, workspace
        self.display = False
        self._files, self._buttons = FileSet[Sheet](), Buttons()
        self.view = self._files.view
        self._verdict = Pages(id="verdict")
        self._verdict.can_focus = False
        self._state = TrialState()
        self._together, self._rows = False, 0
        self.guard = TypingGuard(self.view, around, self._reject)
        self._sheets: dict[str, Sheet] = {}  # the set, by call id
        self._open: list[str] = []  # those not yet passed back to the loop
        self._answered: asyncio.Future[None] | None = None

    def compose(self) -> ComposeResult:
        yield self._files
        yield self._verdict
        yield self._buttons

    @property
    def waiting(self) -> bool:
        return self._answered is not None and not self._answered.done()

    @property
    def _sheet(self) -> Sheet:
        return self._files.current

    @property
    def _open_sheets(self) -> list[Sheet]:
        return [self._sheets[call_id] for call_id in self._open]

    @property
    def _undecided(self) -> list[Sheet]:
        return [sheet for sheet in self._open_sheets if not sheet.decision]

    @property
    def _lands_with_a_yes(self) -> bool:
        """A draft lands whole, so once all of it has been seen it needs no yes for each file."""
        return self._together and all(sheet.seen for sheet in self._undecided)

    def _likely(self) -> list[tuple[str, str]]:
        undecided = len(self._undecided)
        return labels.likely(self._sheet, undecided, self._lands_with_a_yes, self._tried)

    async def ask(self, review: Review, session: "Session") -> Decision:
        self._session, self._together = session, review.together
        again = review.call_id in self._sheets and review.call_id not in self._open
        offered = {review.call_id: review.proposal, **dict(review.later)}
        shown_before = self._sheets.get(review.call_id)
        if review.call_id not in self._sheets:
            self._sheets = {}
        self._sheets = {c: s for c, s in self._sheets.items() if c in offered or s.decision}
        for call_id, proposal in offered.items():
            # An answer given in advance holds only for the very proposal that was shown.
            if again or call_id not in self._sheets or self._sheets[call_id].proposed != proposal:
                sheet = Sheet(proposal, is_cramped=self._rows < _ROOMY)
                await sheet.show(proposal)
                if earlier := self._sheets.get(call_id):
                    sheet.comments = earlier.comments
                self._sheets[call_id] = sheet
        self._open, sheet = list(offered), self._sheets[review.call_id]
        sheet.alert = "It changed on disk, so this is a new diff." if again else ""
        try:
            if not sheet.decision:
                self._answered = asyncio.get_running_loop().create_future()
                self._draw(sheet)
                self.guard.arm(is_new=sheet is not shown_before)
                self._around.review_opened()
                if isinstance(review.proposal, Write) and not review.together:
                    self._around.spawn(self._offer_trials(), self, "answer")
                await self._answered
        finally:
            self._open.remove(review.call_id)
            self.workers.cancel_group(self, "answer")
            self._state.offer = self._state.offer if self._open else ""
            self.remove_class("discussed")
            self.guard.disarm(has_more=bool(self._open))
            self._around.review_closed()
        assert sheet.decision
        return sheet.decision

    async def _offer_trials(self) -> None:
        if (offer := await self._session.review.offer()) != self._state.offer and self.waiting:
            self._state.offer = offer
            self._draw()

    @property
    def _tried(self) -> TrialState:
        """Without a trial that is of other proposals than these."""
        latest = self._state.latest
        is_ours = latest and not self._sheets.keys().isdisjoint(latest.call_ids)
        return self._state if is_ours else TrialState(offer=self._state.offer)

    def show_trial(self, event: Trial | Trying | Evidence) -> None:
        state = self._state
        if not isinstance(event, Evidence):
            state.latest, state.evidence = event, None
        elif state.trial and state.trial.call_ids == event.call_ids:
            state.evidence = event
        if self.waiting:
            self._draw()

    async def changed_on_disk(self, paths: set[str]) -> None:
        for sheet in self._open_sheets if self.waiting else ():
            shown = sheet.shown
            if not isinstance(shown, Write) or shown.path not in paths:
                continue
            paths = paths - {shown.path}  # A later write to it starts from this one's text.
            if await asyncio.to_thread(is_stale, shown, self._workspace) and self.waiting:
                sheet.alert = "This file has just changed on disk. That will not be overwritten."
                self._draw()

    def _draw(self, turn_to: Sheet | None = None) -> None:
        sheets, state = list(self._sheets.values()), self._tried
        for sheet in sheets:
            warnings = filter(None, [sheet.alert, *sheet.warnings])
            comments = (f"{comment.place}: {comment.text}" for comment in sheet.place_comments())
            sheet.notes = [Plain(warning, "warning", "! ") for warning in warnings]
            sheet.notes += (Plain(comment, "primary", "# ") for comment in comments)
        first = sheets[0]
        first.notes += trial_view.mark(state, self._sheets, self._session.review)
        if len(sheets) == 1 and cell_len(first.title) > self.app.size.width - 16:
            first.notes.insert(0, Plain(first.title, "bold", exact=True))  # The border cuts it.
        self._verdict.replace(state.lines())
        self._files.show(sheets, turn_to)
        self.on_file_set_turned()
        self.fit(self._rows)

    def on_file_set_turned(self) -> None:
        if self.waiting:
            sheet, files = self._sheet, self._files
            self._buttons.offer(self.view, self._likely())
            self.border_title = labels.title(sheet, files.sections, self._together)
            self.border_subtitle = labels.subtitle(sheet, files.sections, self.view.out_of_view)

    def fit(self, rows: int) -> None:
        """Take at most so many rows. The diff gets those that the verdict and the keys leave."""
        self._rows, size = rows, self.app.size
        below = self._verdict.get_content_height(size, Size(0, max(rows // 3, 1)), size.width - 3)
        gap = int(rows >= _ROOMY)
        self._verdict.styles.height, self._files.styles.margin = below, (0, 0, gap, 0)
        room = max(rows - below - gap - 3, 2)
        self._files.fit(room // 2 if self.has_class("discussed") else room)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        """A file of the set that has gone back to the loop can only be looked at."""
        looks_or_is_for_all = action in ("file", "more", "try", "approve_rest", "send_back")
        # While one file of a set is applied, a yes to the next must not be lost.
        is_between = action == "approve" and self.display and self._sheet in self._undecided
        return is_between or (
            self.waiting and (looks_or_is_for_all or self._sheet in self._open_sheets)
        )

    def _advance(self) -> None:
        """Wake the loop if its proposal has an answer, or else show the next that has none."""
        if not self._answered or not self._open:
            return
        decision, sheets = self._sheet.decision, self._open_sheets
        if self._together and decision and not decision.approved and not decision.edited:
            for sheet in sheets:  # A no to one file of a draft is a no to all.
                sheet.decision = decision
        if self._undecided:
            at = sheets.index(self._sheet) if self._sheet in sheets else 0
            self._draw(next(sheet for sheet in sheets[at:] + sheets if not sheet.decision))
        if sheets[0].decision and self.waiting:
            self._answered.set_result(None)

    def action_approve(self) -> None:
        for sheet in self._undecided if self._lands_with_a_yes else [self._sheet]:
            sheet.approve()
        self._advance()

    def action_approve_rest(self) -> None:
        for sheet in self._undecided:
            sheet.approve()
        self._advance()

    def action_file(self, step: int) -> None:
        self._files.step(step)

    def action_more(self) -> None:
        keymap, sheet, state = cast(Keyed, self.app).keymap, self._sheet, self._tried
        likely = [name for name, _ in self._likely()[:-1]]
        # The answers come last, so that a stray Enter decides nothing.
        names = list(dict.fromkeys(labels.others(sheet, len(self._sheets) > 1, state) + likely))
        menu = dialogs.Menu("Review", [keymap.entry(name) for name in names])

        async def pick() -> None:
            if (picked := await dialogs.show(self.app, menu)) is not None:
                self.app.call_later(self._buttons.press, names[picked])

        self._around.spawn(pick(), self, "answer")

    def action_drop(self) -> None:
        sheet, hunk = self._sheet, self.view.hunk
        can_drop = isinstance(sheet.shown, Edit) and sheet.shown.before is not None
        if can_drop and hunk and hunk[0] is sheet.display:
            hunk[0].dropped ^= {hunk[1]}
            sheet.decision = None
            self._try_again()

    def action_trim(self) -> None:
        trimmed = [(s, s.display) for s in self._open_sheets if s.display and s.display.unneeded]
        for sheet, display in trimmed:
            display.dropped |= display.unneeded
            sheet.decision = None
        if trimmed:
            self._try_again()

    def _try_again(self) -> None:
        self._state.evidence = None  # Its line numbers are those of the text that was tried.
        self._draw()
        outcomes = {call_id: sheet.outcome() for call_id, sheet in self._sheets.items()}
        self._around.spawn(self._session.review.try_again(outcomes), self, "trial")

    def action_want_test(self) -> None:
        """The change stays under review. A draft lands whole, so it goes back for its test."""
        if not self._tried.lacks_a_test or not (request := self._session.review.test_request()):
            return
        if self._together:
            self._sheet.reject(request)
            self._advance()
        elif request not in self._session.inbox.queued:
            self._around.send(request)

    def action_open(self) -> None:
        if trial := self._tried.trial:
            work = trial_view.open_hidden(self.app, self._session.review, trial)
            self._around.spawn(work, self, "answer")

    def action_try(self) -> None:
        shown, review, state = self._sheet.shown, self._session.review, self._tried
        if isinstance(shown, Command):
            self._around.spawn(trial_view.preview(self.app, review, shown.command), self, "answer")
        elif state.trial and not state.offer:
            self._around.spawn(trial_view.show_output(self.app, state.trial), self, "answer")
        elif isinstance(shown, Write) and not review.trials_on:
            self._around.spawn(self._choose_trials(True), self, "answer")

    def action_no_trials(self) -> None:
        if self._state.offer:
            self._around.spawn(self._choose_trials(False), self, "answer")

    async def _choose_trials(self, on: bool) -> None:
        if on and self._state.offer:  # The offer has named the command.
            await self._session.review.choose_trials(True)
        elif on:
            await trial_view.turn_on(self.app, self._session.review)
        else:
            await self._session.review.choose_trials(False)
            self._around.say("Changes are not tested in this project. /trial turns that on.")
        await self._offer_trials()

    def action_send_back(self) -> None:
        if (trial := self._tried.trial) and not trial.ok:
            first, *others = self._open_sheets
            for sheet in others:  # They failed together.
                sheet.reject("")
            first.reject(trial_view.as_reason(trial))
            self._files.turn_to(first)
            self._advance()

    def action_unconfined(self) -> None:
        if isinstance(shown := self._sheet.shown, Command) and shown.confined and not shown.network:
            self._sheet.shown = replace(shown, confined=False)
            self.action_approve()

    async def action_reject(self) -> None:
        sheet, heading = self._sheet, "Reject: the reason goes to the model (optional)"
        if sheet.comments:
            heading = f"Reject with {counted(len(sheet.comments), 'comment')}. Anything to add?"

        await self.app.push_screen(dialogs.Ask(heading), lambda text: self._reject(text, sheet))

    def _reject(self, reason: str | None, sheet: Sheet | None = None) -> None:
        if reason is not None:
            (sheet or self._sheet).reject(reason)
            self._advance()

    async def action_question(self) -> None:
        def ask(question: str | None) -> None:
            if question and question.strip() and self.waiting:
                self._around.spawn(self._discuss(question.strip()), self, "answer")

        await self.app.push_screen(dialogs.Ask("Ask about this. The review stays open"), ask)

    async def _discuss(self, question: str) -> None:
        self.add_class("discussed")
        self._around.show_chat()
        call_id = next(c for c, sheet in self._sheets.items() if sheet is self._sheet)
        await self._session.review.ask(call_id, self._sheet.outcome(), question)

    def action_comment(self) -> None:
        async def comment() -> None:
            await commenting.comment(self.app, self._sheet, (self.view.hunk or (None, 0))[1])
            self._draw()

        self._around.spawn(comment(), self, "answer")

    def action_edit(self, in_place: bool) -> None:
        self._around.spawn(self._edit(self._sheet, in_place), self, "answer")

    def action_allow(self) -> None:
        self._around.spawn(self._allow(self._sheet), self, "answer")

    async def _edit(self, sheet: Sheet, in_place: bool) -> None:
        display, hunk = sheet.display, self.view.hunk
        at = hunk[1] if hunk and hunk[0] is display else 0
        line = display.diff.hunks[at].new.start + 1 if display and display.diff.hunks else 1
        if edited := await editing.edited(self.app, sheet.outcome(), in_place, line):
            await sheet.show(edited)
            self._try_again()

    async def _allow(self, sheet: Sheet) -> None:
        if not (chosen := await rule_dialog.choose(self.app, sheet.shown)):
            return
        scope, rules = chosen
        for rule in rules:
            await asyncio.to_thread(self._session.review.permissions.grant, scope, rule)
            self._around.say(f"Allowed for this {scope}, {rule}. /permissions revokes it.")
        if self.waiting:
            self.action_approve_rest()
