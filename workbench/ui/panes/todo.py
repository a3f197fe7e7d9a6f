"""The model's to-do list, as the chat shows it."""

from textual.strip import Strip

from workbench.events import TodoList
from workbench.ui.themes import Palette
from workbench.ui.widgets.blocks import Plain
from workbench.ui.widgets.pages import Block
from workbench.visible import one_line

_SIGNS = {
    "completed": ("muted", "  ✓ "),
    "in_progress": ("bold", "  ▶ "),
    "pending": ("plain", "  ○ "),
}


class TodoBlock(Block):
    """Only the latest list is drawn whole."""

    def __init__(self, listed: TodoList) -> None:
        self._items, self._latest = listed.items, True

    @property
    def count(self) -> str:
        done = sum(item.status == "completed" for item in self._items)
        return f"To do: {done} of {len(self._items)} done"

    @property
    def progress(self) -> str:
        """One line that stays in view, for as long as something is open."""
        left = [item for item in self._items if item.status != "completed"]
        doing = [item for item in left if item.status == "in_progress"] or left
        return f"{self.count} · {one_line(doing[0].text, 60)}" if doing else ""

    def supersede(self) -> None:
        self._latest, self.drawn = False, None

    def draw(self, width: int, palette: Palette) -> list[Strip]:
        lines = [Plain(self.count, "muted", "· ")]
        if self._latest:
            lines += [Plain(item.text, *_SIGNS[item.status]) for item in self._items]
        return [row for line in lines for row in line.draw(width, palette)]
