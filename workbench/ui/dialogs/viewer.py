import asyncio
from collections.abc import Callable, Iterable

from textual.binding import Binding
from textual.widget import Widget

from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets.buttons import Buttons
from workbench.ui.widgets.diff_blocks import DiffDisplay
from workbench.ui.widgets.diff_view import DiffView, Part


class Viewer(Dialog[bool]):
    """Shows text or diffs on the whole screen. With `question`, it also takes a yes.

    `parts` runs in a thread, since it may read files and compare them.
    """

    BINDINGS = [
        Binding("c,ctrl+t", "content", "Whole file or diff", id="dialog_content"),
        Binding("y,ctrl+y", "agree", "Agree to what is shown", id="dialog_agree"),
        Binding("q,n", "cancel"),
    ]
    HINT = ""

    def __init__(
        self,
        heading: str,
        parts: Callable[[], Iterable[Part]],
        question: str = "",
        start: int = 0,
        follows: bool = False,
    ) -> None:
        """`start` is the block to open at. One that `follows` stays at its end as it grows."""
        super().__init__(heading)
        self.add_class("full")
        self._parts, self._question = parts, question
        self._view, self._buttons = DiffView(), Buttons()
        self._whole, self._start = False, start
        self._view.follows = self._view.following = follows

    def contents(self) -> Iterable[Widget]:
        yield self._view
        yield self._buttons

    def on_mount(self) -> None:
        self._buttons.offer(self._view, [("dialog_close", "close")])
        self.reload()

    def show(self, parts: Callable[[], Iterable[Part]]) -> None:
        self._parts = parts
        if self.is_current:
            self.reload()

    def reload(self) -> None:
        self.run_worker(self._load, exclusive=True)  # type: ignore[arg-type]

    async def _load(self) -> None:
        parts = await asyncio.to_thread(lambda: list(self._parts()))
        buttons = [("dialog_agree", self._question)] if self._question else []
        buttons.append(("dialog_close", "close"))
        if any(isinstance(part, DiffDisplay) for part in parts):
            buttons += [
                ("diff_next", "next hunk"),
                ("diff_layout", "split"),
                ("diff_context", "context"),
                ("dialog_content", "whole file"),
            ]
        self._buttons.offer(self._view, buttons)
        if self._whole:
            parts = [b for p in parts for b in (p.content() if isinstance(p, DiffDisplay) else [p])]
        top, self._start = (self._start, 0) if self._start else self._view.top, 0
        self._view.show_parts(parts)
        self._view.top = top
        self._view.paint()

    def action_content(self) -> None:
        self._whole, self._view.top = not self._whole, (0, 0)
        self.reload()

    def action_agree(self) -> None:
        if self._question and self._view.parts:
            self.answer(True)
