from collections.abc import Iterable

from textual.binding import Binding
from textual.widget import Widget

from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets.buttons import Buttons
from workbench.ui.widgets.text_box import TextBox


class EditText(Dialog[str]):
    """Edits a proposal in place."""

    BINDINGS = [Binding("ctrl+s", "keep", "Keep an edit", id="dialog_keep")]
    AUTO_FOCUS = "TextBox"
    HINT = ""

    def __init__(self, name: str, text: str, line: int = 1) -> None:
        super().__init__(f"Edit {name}")
        self.add_class("full")
        self._original, self._line = text, line
        self._box, self._buttons = (
            TextBox(text, show_line_numbers=True, tab_behavior="indent"),
            Buttons(),
        )
        self._box.indent_type = "tabs" if "\n\t" in text else "spaces"
        self._loaded = self._box.text

    def contents(self) -> Iterable[Widget]:
        yield self._box
        yield self._buttons

    def on_mount(self) -> None:
        self._buttons.offer(
            self._box, [("dialog_keep", "keep and review"), ("dialog_close", "cancel")]
        )
        self._box.move_cursor((self._line - 1, 0))
        self.call_after_refresh(self._box.scroll_cursor_visible, center=True)
        # The widget also breaks lines at form feeds and the like.
        if self._loaded != self._original:
            self.notify(
                "This text has unusual line breaks that editing here would change. Set $EDITOR."
            )
            self.answer(None)

    def action_keep(self) -> None:
        self.answer(self._box.text)
