"""What all dialogs share."""

from collections.abc import Iterable
from typing import TypeVar

from textual.app import ComposeResult
from textual.binding import Binding
from textual.containers import Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget

from workbench.visible import one_line

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    BINDINGS = [Binding("escape", "cancel", "Close a dialog", id="dialog_close")]
    HINT = "Enter confirms · Esc cancels"

    def __init__(self, heading: str) -> None:
        super().__init__(classes="dialog")
        self._heading = heading

    def compose(self) -> ComposeResult:
        frame = Vertical(*self.contents(), classes="frame")
        frame.border_title, frame.border_subtitle = (
            Content(one_line(self._heading)),
            Content(self.HINT),
        )
        yield frame

    def contents(self) -> Iterable[Widget]:
        raise NotImplementedError

    def answer(self, value: T | None) -> None:
        if self.is_active:  # a second Enter can arrive before the dialog is gone
            self.dismiss(value)

    def action_cancel(self) -> None:
        self.answer(None)
