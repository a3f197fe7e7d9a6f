"""The sandbox's part in a review: turning trials on, their results, and previews of commands."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

from textual.app import App

from workbench.events import Evidence, Trial, Trying
from workbench.review import render
from workbench.review.proposals import Edit
from workbench.shell.output import Output
from workbench.ui import dialogs
from workbench.ui.review.sheet import Sheet
from workbench.ui.widgets import blocks, verdicts
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.diff_blocks import DiffDisplay
from workbench.ui.widgets.diff_view import Part, parts_of_all
from workbench.ui.widgets.pages import Block

if TYPE_CHECKING:
    from workbench.session.reviewing import Reviewing

_ABOUT = (
    "From now on in this project, each change is tested while you read it: this command and the "
    "project's checkers run on it in a sandbox, with no network and no sight of your keys. Leave "
    "it empty for the checkers alone. /trial turns that off."
)
_LEAD_LINES = 2  # shown above the first failure
_MAX_NOTES = 5
_REASON_BYTES = 3000


@dataclass
class TrialState:
    """What is known so far of the trial of some proposals."""

    latest: Trial | Trying | None = None
    evidence: Evidence | None = None
    offer: str = ""  # words that offer trials, while they are off

    @property
    def trial(self) -> Trial | None:
        return self.latest if isinstance(self.latest, Trial) else None

    @property
    def can_open(self) -> bool:
        return bool(self.trial and self.trial.opening)

    @property
    def lacks_a_test(self) -> bool:
        return bool(self.evidence and self.evidence.unrun)

    def lines(self) -> list[Block]:
        """What stands under the diff."""
        shown = verdicts.lines(self.latest, self.evidence) if self.latest else []
        if self.offer:
            shown.append(Plain(self.offer, "primary", "○ "))
        return shown


async def turn_on(app: App[None], review: "Reviewing") -> bool:
    await review.require_sandbox()
    dialog = dialogs.Ask("Test each change with this command?", await review.test_command(), _ABOUT)
    if (command := await dialogs.show(app, dialog)) is not None:
        await review.choose_trials(True, command.strip())
    return command is not None


async def show_output(app: App[None], trial: Trial) -> None:
    lines, first = trial.output.split("\n"), max(trial.first_failure - _LEAD_LINES, 0)
    before = blocks.printed("\n".join(lines[:first])) if first else []
    rest = blocks.printed("\n".join(lines[first:]))
    await dialogs.show(app, dialogs.Viewer(trial.summary, lambda: before + rest, start=len(before)))


async def open_hidden(app: App[None], review: "Reviewing", trial: Trial) -> None:
    """The model may have written the tests whose output names it, so the user confirms."""
    if not (opening := trial.opening):
        return
    question = (
        f"The tests' own output asks for the {opening.kind} {render.name(opening.name)}, which "
        "the sandbox hides. From now on, let this project's sandboxed code read it, the model's "
        "too?"
    )
    if await dialogs.confirm(app, question, "Yes, open it and test again"):
        await review.open(opening)


async def preview(app: App[None], review: "Reviewing", command: str) -> None:
    await review.require_sandbox()
    shown: list[Part] = [Plain("Running it in the sandbox…", "muted")]
    viewer = dialogs.Viewer("Preview: nothing real has changed", lambda: shown)
    await app.push_screen(viewer)
    found = await review.preview(command)

    def parts() -> list[Part]:
        whole = [*blocks.plain(found.output, exact=True), *parts_of_all(found.changes)]
        return whole if found.changes else [*whole, *blocks.heading("It would change no file.")]

    viewer.show(parts)


def as_reason(trial: Trial) -> str:
    output = Output()
    output.add(trial.output)
    return f"It fails its checks.\n{output.digest(_REASON_BYTES)}"


def mark(state: TrialState, sheets: Mapping[str, Sheet], review: "Reviewing") -> list[Part]:
    """Mark findings and evidence in the diffs. Returns notes for findings on no changed line."""
    adrift = list(state.latest.findings) if state.latest else []
    last_of_path = {sheet.path: sheet for sheet in sheets.values()}
    for call_id, sheet in sheets.items():
        if not (display := sheet.display):
            continue
        display.findings, display.unrun, display.unneeded = {}, set(), set()
        # The line numbers are those of the file after its last write.
        if last_of_path[sheet.path] is not sheet or not (adrift or state.evidence):
            continue
        shown_at = _added_lines(display)
        for finding in [f for f in adrift if f.path == sheet.path and f.line in shown_at]:
            display.findings.setdefault(shown_at[finding.line], []).append(finding.message)
            adrift.remove(finding)
        if (evidence := state.evidence) and isinstance(sheet.shown, Edit):
            unrun = (place.line for place in evidence.unrun if place.path == sheet.path)
            display.unrun = {shown_at[line] for line in unrun if line in shown_at}
            if evidence.unneeded:
                display.unneeded = review.unneeded_hunks(call_id, sheet.shown) - display.dropped
    return [Plain(str(finding), "error", "✗ ") for finding in adrift[:_MAX_NOTES]]


def _added_lines(display: DiffDisplay) -> dict[int, int]:
    """Each added line's place in the diff, by its number in the file without the dropped hunks."""
    places, shift = dict[int, int](), 1
    for number, hunk in enumerate(display.diff.hunks):
        if number in display.dropped:
            shift += len(hunk.old) - len(hunk.new)
        else:
            places |= {at + shift: at for at in hunk.new}
    return places
