from collections.abc import Callable, Iterable

from textual.binding import Binding
from textual.widget import Widget

from workbench.ui.buttons import Buttons
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.diff_blocks import DiffDisplay
from workbench.ui.diff_view import DiffView, Part


class Viewer(Dialog[bool]):
    """Shows text or diffs on the whole screen. With `question`, it also takes a yes."""

    BINDINGS = [
        Binding("c,ctrl+t", "content", "Whole file or diff", id="dialog_content"),
        Binding("y,ctrl+y", "agree", "Agree to what is shown", id="dialog_agree"),
        Binding("q,n", "cancel"),
    ]
    HINT = ""

    def __init__(
        self, heading: str, parts: Callable[[], Iterable[Part]], question: str = ""
    ) -> None:
        super().__init__(heading)
        self.add_class("full")
        self._parts, self._question = parts, question
        self._view, self._buttons = DiffView(), Buttons()
        self._whole = False

    def contents(self) -> Iterable[Widget]:
        yield self._view
        yield self._buttons

    def on_mount(self) -> None:
        self.reload()
        buttons = [("dialog_agree", self._question)] * bool(self._question) + [
            ("dialog_close", "close")
        ]
        if any(isinstance(part, DiffDisplay) for part in self._view.parts):
            buttons += [
                ("diff_next", "next hunk"),
                ("diff_layout", "split"),
                ("diff_context", "context"),
                ("dialog_content", "whole file"),
            ]
        self._buttons.offer(self._view, buttons)

    def reload(self) -> None:
        parts, top = list(self._parts()), self._view.top
        if self._whole:
            parts = [b for p in parts for b in (p.content() if isinstance(p, DiffDisplay) else [p])]
        self._view.show_parts(parts)
        self._view.top = top
        self._view.paint()

    def action_content(self) -> None:
        self._whole, self._view.top = not self._whole, (0, 0)
        self.reload()

    def action_agree(self) -> None:
        if self._question:
            self.answer(True)
