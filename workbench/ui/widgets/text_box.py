"""A TextArea that keeps control characters from the terminal, and leaves the text as it is."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widgets import TextArea
from textual.widgets.text_area import Selection

from workbench.visible import mark, unseen


class TextBox(TextArea):
    _replaying = False

    def on_mount(self) -> None:
        self.cursor_blink = False  # blinking would repaint twice a second for ever

    async def _on_key(self, event: events.Key) -> None:
        # Textual runs a binding only after the key has bubbled up, by when later keys may have
        # been typed into the box. Fast typing must keep its order.
        bound = None if event.is_printable else self.screen.active_bindings.get(event.key)
        indents = event.key == "tab" and self.tab_behavior == "indent"
        if bound and bound.node is not self.app and not indents:
            event.prevent_default().stop()
            await self.app.run_action(bound.binding.action, bound.node)

    def undo(self) -> None:
        with self._wrapping_afresh():
            super().undo()

    def redo(self) -> None:
        with self._wrapping_afresh():
            super().redo()

    @contextmanager
    def _wrapping_afresh(self) -> Iterator[None]:
        """After several edits at once, Textual wraps the wrong lines again."""
        self._replaying = True
        try:
            yield
        finally:
            self._replaying = False

    def _refresh_size(self) -> None:
        if self._replaying:
            self.wrapped_document.wrap(self.wrap_width, self.indent_width)
        # An undo resizes the box before it moves the cursor, which may be past the end by then.
        start, end = map(self.clamp_visitable, self.selection)
        if (start, end) != self.selection:
            self.selection = Selection(start, end)
        super()._refresh_size()

    def render_line(self, y: int) -> Strip:
        # Textual cannot wrap the placeholder to no width.
        return super().render_line(y) if self.content_size.width > 0 else Strip.blank(0)

    def get_line(self, line_index: int) -> Text:
        line = self.document.get_line(line_index)
        if places := unseen(line):  # one mark for one character, so the cursor stays true
            letters = list(line)
            for at in places:
                letters[at] = sign if len(sign := mark(line[at])) == 1 else "�"
            line = "".join(letters)
        return Text(line, end="", no_wrap=True)
