from collections.abc import Iterable

from textual.binding import Binding
from textual.widget import Widget

from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets import blocks
from workbench.ui.widgets.pages import Pages
from workbench.ui.widgets.text_box import TextBox


class Ask(Dialog[str]):
    """Asks for a little text."""

    BINDINGS = [Binding("enter", "send")]

    def __init__(self, heading: str, value: str = "", text: str = "") -> None:
        super().__init__(heading)
        self._box, self._text = TextBox(value, highlight_cursor_line=False), text

    def contents(self) -> Iterable[Widget]:
        if self._text:
            yield Pages(blocks.plain(self._text + "\n\n"))
        yield self._box

    def on_mount(self) -> None:
        self.set_focus(self._box)
        self._box.move_cursor(self._box.document.end)

    def action_send(self) -> None:
        self.answer(self._box.text)
