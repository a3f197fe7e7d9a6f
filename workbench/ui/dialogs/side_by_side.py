import asyncio
from collections.abc import Iterable, Sequence

from textual.containers import Horizontal
from textual.widget import Widget

from workbench.review.proposals import Proposal
from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets import blocks
from workbench.ui.widgets.diff_view import DiffView, parts_of_all


class SideBySide(Dialog[None]):
    """Two sets of changes, each under its title."""

    HINT = "Tab goes to the other side · Esc closes"
    AUTO_FOCUS = "DiffView"

    def __init__(self, heading: str, sides: Sequence[tuple[str, list[Proposal]]]) -> None:
        super().__init__(heading)
        self.add_class("full")
        self._sides = [(DiffView(), *side) for side in sides]

    def contents(self) -> Iterable[Widget]:
        yield Horizontal(*(view for view, _, _ in self._sides))

    async def on_mount(self) -> None:
        for view, title, changes in self._sides:
            parts = await asyncio.to_thread(parts_of_all, changes)
            view.show_parts([*blocks.plain(title[:300], "primary"), *parts])
