"""A row of mouse targets, each the same as a key."""

from typing import cast

from rich.text import Text
from textual import events
from textual.strip import Strip
from textual.widget import Widget

from workbench.ui.keys import Keyed
from workbench.ui.themes import Palette
from workbench.ui.widgets import drawing
from workbench.ui.widgets.pages import Block, Pages


class _Row(Block):
    def __init__(self, buttons: list[tuple[str, str, str]]) -> None:
        self._buttons = buttons
        self.places: list[tuple[int, range, str]] = []

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        lines, self.places = [Text()], []
        for name, key, label in self._buttons:
            tone = {"approve": palette.success, "reject": palette.error}.get(label, palette.primary)
            button = Text.assemble((f" {key}", tone + palette.bold), f" {label} ")
            button.stylize(palette.surface)
            if lines[-1] and len(lines[-1]) + len(button) > width:
                lines.append(Text())
            start = len(lines[-1])
            self.places.append((len(lines) - 1, range(start, start + len(button)), name))
            lines[-1] += button + " "
        return [drawing.clipped(line, width + 1).crop(0, width) for line in lines]


class Buttons(Pages, can_focus=False):
    ALLOW_SELECT = False

    def offer(self, target: Widget, buttons: list[tuple[str, str]]) -> None:
        """Each button is a binding's id and a label. The action runs on the target or above it."""
        self._target, keymap = target, cast(Keyed, self.app).keymap
        self._row = _Row([(name, keymap.label(name), label) for name, label in buttons])
        self.replace([self._row])
        self.refresh(layout=True)

    async def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        for y, columns, name in self._row.places:
            # The second click of a double one would answer the next review, unseen.
            if offset and offset.y == y and offset.x in columns and event.chain == 1:
                binding = cast(Keyed, self.app).keymap.bindings[name]
                owner = next(
                    n
                    for n in self._target.ancestors_with_self
                    if any(binding in getattr(c, "BINDINGS", ()) for c in type(n).__mro__)
                )
                await self.app.run_action(binding.action, owner)
