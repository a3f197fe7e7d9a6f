from collections.abc import Iterable

from textual.widget import Widget

from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.pages import Pages
from workbench.visible import progress_bar


class Progress(Dialog[None]):
    """Shows how long work is going. Closing it asks for the work to stop."""

    HINT = "Esc cancels"

    def __init__(self, heading: str) -> None:
        super().__init__(heading)
        self._status, self._bar = Plain("starting"), Plain("", "primary")
        self._view = Pages([self._status, self._bar, Plain("")])

    def contents(self) -> Iterable[Widget]:
        yield self._view

    def report(self, status: str, done: int, total: int) -> None:
        self._status.source, self._bar.source = status, progress_bar(done, total)
        self._status.drawn = self._bar.drawn = None
        if self._view.is_running:
            self._view.changed()
