"""A step of the work as the chat tells it: one quiet line, which unfolds to its diff or output."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice

from rich.text import Text
from textual.strip import Strip

from workbench.edits import diffs
from workbench.events import ToolResult
from workbench.review import render
from workbench.review.proposals import Edit, Move, Proposal, Removal
from workbench.ui.panes.call_record import SIGNS
from workbench.ui.themes import Palette
from workbench.ui.widgets import drawing
from workbench.ui.widgets.diff_blocks import DiffDisplay, HunkRows
from workbench.ui.widgets.pages import Block
from workbench.visible import counted, one_line

_TAIL_LINES = 8  # of a command's output, while it is folded
_UNFOLDED_LINES = 120
_KEPT_CHARACTERS = 12_000
_SHORT_DIFF = 8  # changed lines
_COUNTED_CHARACTERS = 200_000  # A longer file takes too long to compare for a frame.
_DIFF_START = re.compile(r"^(diff --git |@@ -\d)", re.MULTILINE)
_VERBS = {
    "read_file": ("read", "Read"),
    "read_git": ("read git", "Read git"),
    "list_files": ("list", "Listed"),
    "find_files": ("look for", "Looked for"),
    "search_files": ("search", "Searched"),
    "find_references": ("find the uses of", "Found the uses of"),
    "list_code_definition_names": ("outline", "Outlined"),
    "write_to_file": ("write", "Wrote"),
    "replace_in_file": ("edit", "Edited"),
    "replace_definition": ("edit", "Edited"),
    "rename_symbol": ("rename", "Renamed"),
    "fetch_url": ("fetch", "Fetched"),
    "move_file": ("rename", "Renamed"),
    "delete_file": ("delete", "Deleted"),
    "execute_command": ("run", "Ran"),
    "run_subtask": ("ask a sub-task", "Asked a sub-task"),
    "use_mcp_tool": ("call", "Called"),
    "access_mcp_resource": ("read", "Read"),
    "ask_followup_question": ("ask", "Asked"),
    "attempt_completion": ("finish", "Finished"),
    "update_todo_list": ("update the to-do list", "Updated the to-do list"),
}


def verb(tool: str) -> str:
    return _VERBS[tool][0].capitalize() if tool in _VERBS else tool or "unreadable call"


def sentence(tool: str, subject: str, state: str = "done") -> str:
    now, past = _VERBS.get(tool, (f"call {tool}" if tool else "read a call", f"Called {tool}"))
    if tool == "search_files":
        subject = f'"{subject}"'
    elif tool == "read_git":
        subject = subject.removeprefix("git ")
    start = {"done": past, "failed": f"Could not {now}"}.get(state, f"{state.title()}: {now}")
    return f"{start} {subject}".strip()


class Foldable(Block):
    unfolded = False

    def fold(self, unfolded: bool) -> None:
        self.unfolded, self.drawn = unfolded, None


class StepLine(Foldable):
    def __init__(
        self, line: str, state: str = "done", output: str = "", writes: Sequence[Proposal] = ()
    ) -> None:
        self.line, self.state, self._writes = line, state, writes
        self.output, self._lines, self._is_diff = "", 0, False
        self.add(output[:_KEPT_CHARACTERS])
        self._lines = output.count("\n")

    @classmethod
    def of(cls, result: ToolResult, proposal: Proposal | None) -> "StepLine":
        line, state = sentence(result.tool, result.subject, result.state), result.state
        writes = [proposal] if isinstance(proposal, Edit | Move | Removal) else []
        if state == "rejected":
            why = one_line(result.correction.partition("\n")[0], 300)
            return cls(f"{line} · {why}" if why else line, state, writes=writes)
        if not result.ok:
            # What follows the first sentence is advice for the model.
            why = one_line(re.split(r"(?<=\.) (?=[A-Z])|\n", result.output[:2000])[0], 300)
            return cls(f"{line}: {why}", state, result.output)
        if isinstance(proposal, Edit):
            line = f"{'Created' if proposal.before is None else 'Edited'} {proposal.path}"
        elif isinstance(proposal, Move):
            line = f"Renamed {proposal.path} → {proposal.to}"
        elif result.unchanged:
            line = f"Left {result.subject} as it was"
        elif part := result.part:
            line += f", lines {part.first}-{part.last} of {part.total}"
        elif (found := result.matches) is not None:
            from workbench.tools.search_files import MAX_MATCHES  # slow for the first frame

            count = f"over {MAX_MATCHES}" if found > MAX_MATCHES else found or "no"
            line += f": {count} {'match' if found == 1 else 'matches'}"
        return cls(line, state, "" if writes else result.output, writes)

    @property
    def text(self) -> str:
        return self.line

    @property
    def is_a_short_edit(self) -> bool:
        is_edit = self.state == "done" and any(isinstance(w, Edit) for w in self._writes)
        return is_edit and 0 < sum(self._counts) <= _SHORT_DIFF

    def add(self, output: str) -> None:
        self.output = (self.output + output)[-_KEPT_CHARACTERS:]
        self._lines += output.count("\n")
        self._is_diff = self._is_diff or bool(_DIFF_START.search(output))
        self.drawn = None

    @cached_property
    def _counts(self) -> tuple[int, int]:
        texts = list(filter(None, map(_texts, self._writes)))
        if sum(len(before or "") + len(after) for before, after in texts) > _COUNTED_CHARACTERS:
            return 0, 0
        found = [diffs.compare(*pair) for pair in texts]
        return sum(diff.added for diff in found), sum(diff.removed for diff in found)

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        sign, tone = SIGNS[self.state]
        if self.state == "done":
            sign, tone = "▾" if self.unfolded else "▸", "muted"
        line = Text(drawing.shown(self.line), palette.muted)
        if self.state == "done":
            line += drawing.counts(*self._counts, palette)
        rows = drawing.with_gutter(
            drawing.wrapped(line, width - 2), f"{sign} ", getattr(palette, tone)
        )
        return rows + drawing.with_gutter(
            self._body(width - 4, palette), "  │ ", palette.border, "  │ "
        )

    def _body(self, width: int, palette: Palette) -> list[Strip]:
        if not self.unfolded:
            return []
        if self._writes:
            rows = list(islice(self._diff_rows(width, palette), _UNFOLDED_LINES + 1))
            more = "… /diff shows the rest" if len(rows) > _UNFOLDED_LINES else ""
        else:
            lines = self._output_lines(self.output, palette)
            rows = [r for line in lines[:_UNFOLDED_LINES] for r in drawing.folded(line, width)]
            left = max(self._lines, len(lines)) - min(len(lines), _UNFOLDED_LINES)
            more = f"… {counted(left, 'more line')}" if left > 0 else ""
        return [*rows, drawing.clipped(Text(more, palette.muted), width)] if more else rows

    def _diff_rows(self, width: int, palette: Palette) -> Iterator[Strip]:
        for write in self._writes:
            if len(self._writes) > 1:
                yield from drawing.folded(Text(render.heading(write), palette.bold), width)
            if isinstance(write, Edit | Removal) and (texts := _texts(write)):
                shown = DiffDisplay(write.path, diffs.compare(*texts), context=0).blocks()
                for block in shown[not isinstance(shown[0], HunkRows) :] if shown else ():
                    yield from block.draw(width, palette)
            else:
                for line in render.body(write).split("\n"):
                    yield from drawing.folded(Text(line), width)

    def _output_lines(self, output: str, palette: Palette) -> list[Text]:
        lines = drawing.printed(output.rstrip()) if output.strip() else []
        tones = {"+": palette.success, "-": palette.error, "@": palette.primary}
        for line in lines if self._is_diff else ():
            line.style = tones.get(line.plain[:1], "")
        return lines


class CommandStep(StepLine):
    """Folded, it still shows the end of its output."""

    def __init__(self, line: str) -> None:
        super().__init__(line, "running")

    @property
    def text(self) -> str:
        return f"{self.line}\n{self.output}"

    def end(self, ok: bool, report: str) -> None:
        """`report` is a sentence on how it ended, and then its output."""
        status, _, output = report.partition("\n")
        if not self.output:  # It is being replayed.
            self.add(output)
        self.state, self.drawn = "done" if ok else "failed", None
        if not ok:
            self.line += f"  ({one_line(status, 200).removesuffix('.')})"

    def _body(self, width: int, palette: Palette) -> list[Strip]:
        limit = _UNFOLDED_LINES if self.unfolded else _TAIL_LINES
        ending = self.output.rstrip()
        total = self._lines - self.output[len(ending) :].count("\n") + bool(ending)
        lines = self._output_lines(ending if self.unfolded else ending[-3000:], palette)[-limit:]
        rows = [row for line in lines for row in drawing.folded(line, width)]
        if total <= len(lines) and len(rows) <= 2 * limit:
            return rows
        cut = f"… {counted(total - len(lines), 'earlier line')}" if total > len(lines) else "…"
        return [drawing.clipped(Text(cut, palette.muted), width), *rows[-2 * limit :]]


def _texts(write: Proposal) -> tuple[str | None, str] | None:
    if isinstance(write, Edit):
        return write.before, write.after
    return (write.before, "") if isinstance(write, Removal) and write.before else None
