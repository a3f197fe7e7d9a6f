"""Searching the chat as one types."""

from textual.binding import Binding
from textual.content import Content

from workbench.ui.dialogs.ask import Ask
from workbench.ui.widgets.pages import Pages


class Search(Ask):
    BINDINGS = [Binding("up", "find(-1)", priority=True), Binding("down", "find(1)", priority=True)]
    HINT = "Enter or ↑ earlier · ↓ later · Esc closes"

    def __init__(self, pages: Pages, text: str) -> None:
        super().__init__("Search the chat", text)
        self._pages, self._at = pages, len(pages.blocks)

    def on_text_area_changed(self) -> None:
        self._at = len(self._pages.blocks)
        self.action_find(-1)

    def action_send(self) -> None:
        self.action_find(-1)

    def action_find(self, step: int) -> None:
        found = self._pages.find(self._box.text, self._at, step) if self._box.text else self._at
        self._at = self._at if found is None else found
        self.query_one(".frame").border_title = Content(
            "No match" if found is None else "Search the chat"
        )
        self.refresh()

    def on_unmount(self) -> None:
        self._pages.sought = ""
        self._pages.changed()
