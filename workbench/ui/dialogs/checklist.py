from collections.abc import Iterable

from textual import events
from textual.widget import Widget

from workbench.ui.dialogs.frame import Dialog
from workbench.ui.widgets import blocks
from workbench.ui.widgets.listing import Choice, Listing, in_columns
from workbench.ui.widgets.pages import Pages

_BOXES = {True: "[x] ", False: "[ ] "}


class Checklist(Dialog[dict[str, bool]]):
    """Answers with the rows whose tick the user has changed."""

    AUTO_FOCUS = "Listing"
    HINT = "Space ticks or unticks · Enter confirms · Esc cancels"

    def __init__(self, heading: str, text: str, rows: list[tuple[str, str, bool]]) -> None:
        super().__init__(heading)
        self._text, self._rows = text, rows
        self._changed: dict[str, bool] = {}
        self._listing = Listing(in_columns((_BOXES[on] + name, about) for name, about, on in rows))

    def contents(self) -> Iterable[Widget]:
        yield Pages(blocks.plain(self._text + "\n\n"))
        yield self._listing

    def on_key(self, event: events.Key) -> None:
        if event.key in ("enter", "y"):
            event.stop()
            self.answer(self._changed)
        elif event.key == "space":
            event.stop()
            self._toggle()

    def on_listing_chosen(self, message: Listing.Chosen) -> None:
        message.stop()
        self._toggle()

    def _toggle(self) -> None:
        listing = self._listing
        name, about, at_first = self._rows[listing.cursor]
        if self._changed.pop(name, None) is None:
            self._changed[name] = not at_first
        old = listing.current
        assert isinstance(old, Choice)
        new = Choice(_BOXES[self._changed.get(name, at_first)] + name, about)
        new.label_width = old.label_width
        listing.update([new if block is old else block for block in listing.blocks])
