"""What `/review` shows: the change, the model's findings on their lines, and the verdict."""

import asyncio
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from textual.binding import Binding
from textual.content import Content
from textual.widget import Widget

from workbench.events import Trial
from workbench.review import render
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.review import trial_view
from workbench.ui.widgets import verdicts
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.buttons import Buttons
from workbench.ui.widgets.diff_view import parts_of
from workbench.ui.widgets.file_set import FileSet, Section
from workbench.ui.widgets.pages import Pages

if TYPE_CHECKING:
    from workbench.git.code_review import CodeReview, Finding


class Findings(Dialog[list["Finding"]]):
    """Its answer is the findings to be fixed."""

    BINDINGS = [
        Binding("j,tab", "step(1)", "Next finding", id="findings_next", priority=True),
        Binding("k,p", "step(-1)", "Previous finding", id="findings_previous"),
        Binding("f", "fix(False)", "Have this finding fixed", id="findings_fix"),
        Binding("F,shift+f", "fix(True)", "Have all findings fixed", id="findings_fix_all"),
        Binding("ctrl+t", "test", "Test it, or show the output", id="findings_test", priority=True),
        Binding("right", "file(1)"),
        Binding("left", "file(-1)"),
        Binding("q", "cancel"),
    ]
    AUTO_FOCUS = "DiffView"
    HINT = ""

    def __init__(self, review: "CodeReview", test: Callable[[], None]) -> None:
        super().__init__(review.summary)
        self.add_class("full")
        self._review, self._test = review, test
        self._files, self._below, self._buttons = FileSet[Section](), Pages(), Buttons()
        self._below.can_focus = False
        self._sections: list[Section] = []
        self._current: Finding | None = None

    def contents(self) -> Iterable[Widget]:
        yield from (self._files, self._below, self._buttons)

    def on_mount(self) -> None:
        self.run_worker(self._load())

    async def _load(self) -> None:
        files = self._review.files
        self._sections = await asyncio.to_thread(
            lambda: [Section(file.path, render.heading(file), parts_of(file)) for file in files]
        )
        self.redraw()

    @property
    def _findings(self) -> list["Finding"]:
        """The checkers' too, in the order of the diff."""
        review = self._review
        found = [*review.findings, *(review.trial.findings if review.trial else ())]
        return sorted(found, key=lambda finding: (finding.path, finding.line))

    def redraw(self) -> None:
        if not self._sections or not self.is_attached:
            return
        review, findings, is_first = self._review, self._findings, self._current is None
        if self._current not in findings:
            self._current = next(iter(findings), None)
        self._place(findings)
        self._files.show(self._sections)
        below = (
            [Plain(f"The model is {review.progress}", "primary", "▶ ")] if review.progress else []
        )
        below += (Plain(note, "warning", "! ") for note in review.notes)
        self._below.replace(
            [*below, *(verdicts.lines(review.trial, review.evidence) if review.trial else [])]
        )
        self._below.refresh(layout=True)
        self.on_file_set_turned()
        offered = [
            (findings, "findings_fix", "fix this"),
            (len(findings) > 1, "findings_fix_all", f"fix all {len(findings)}"),
            (len(findings) > 1, "findings_next", "next finding"),
            (not review.trial, "findings_test", "test it"),
            (isinstance(review.trial, Trial), "findings_test", "output"),
            (True, "dialog_close", "close"),
        ]
        self._buttons.offer(self._files.view, [button[1:] for button in offered if button[0]])
        if is_first and self._current and self._files.view.top == (0, 0):
            self.call_after_refresh(self._show_current)

    def on_file_set_turned(self) -> None:
        title = f"{self._review.summary} · {self._files.current.path}"
        self.query_one(".frame").border_title = Content(render.name(title).expandtabs(1))

    def _place(self, findings: list["Finding"]) -> None:
        """Put each under its line, or above its file if the diff does not show that line."""
        paths = {section.path for section in self._sections}
        for section, file in zip(self._sections, self._review.files, strict=True):
            section.notes = [Plain(warning, "muted", "  ") for warning in file.warnings]
            display, is_first = section.display, section is self._sections[0]
            shown = (
                {at + 1 for _, hunk in display.diff.walk() for at in hunk.new} if display else ()
            )
            if display:
                display.findings = {}
                unrun = self._review.evidence.unrun if self._review.evidence else ()
                display.unrun = {place.line - 1 for place in unrun if place.path == section.path}
            for finding in findings:
                is_here = finding.path == section.path
                if not is_here and not (is_first and finding.path not in paths):
                    continue
                text = f"{self._number(finding, findings)}{finding.rated}"
                if display and is_here and finding.line in shown:
                    display.findings.setdefault(finding.line - 1, []).append(text)
                else:
                    place = f" ({finding.path}:{finding.line})" if finding.line else ""
                    section.notes.append(Plain(text + place, "error", "✗ "))

    def _number(self, finding: "Finding", findings: list["Finding"]) -> str:
        if len(findings) == 1:
            return ""
        return f"{'» ' * (finding == self._current)}{findings.index(finding) + 1}/{len(findings)} "

    def _show_current(self) -> None:
        if not (finding := self._current):
            return
        section = next((s for s in self._sections if s.path == finding.path), self._sections[0])
        self._files.turn_to(section)
        if section.display and finding.line - 1 in section.display.findings:
            self._files.view.show_line(section.display, finding.line - 1)

    def action_step(self, step: int) -> None:
        if self._current in (findings := self._findings):
            self._current = findings[(findings.index(self._current) + step) % len(findings)]
            self.redraw()
            self._show_current()

    def action_file(self, step: int) -> None:
        if self._sections:
            self._files.step(step)

    def action_fix(self, all_of_them: bool) -> None:
        if self._current:
            self.answer(self._findings if all_of_them else [self._current])

    def action_test(self) -> None:
        if isinstance(trial := self._review.trial, Trial):
            self.run_worker(trial_view.show_output(self.app, trial))
        elif not trial:
            self._test()
