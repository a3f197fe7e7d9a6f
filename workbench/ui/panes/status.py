"""The line at the bottom."""

from typing import cast

from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from workbench.ui.themes import Themed
from workbench.ui.widgets import drawing
from workbench.visible import one_line


class Status(Widget):
    def __init__(self) -> None:
        super().__init__()
        self._facts: dict[str, str] = {"state": "starting", "model": "", "flags": "", "keys": ""}
        self._fill = 0, 0

    def tell(self, **facts: str) -> None:
        if self._facts | facts != self._facts:
            self._facts |= facts
            self.refresh()

    def measure(self, used: int, window: int) -> None:
        self._fill = used, window
        self.refresh()

    def render_line(self, y: int) -> Strip:
        palette, facts, width = cast(Themed, self.app).palette, self._facts, self.size.width
        used, window = self._fill
        state = facts["state"]
        tone = (
            palette.success
            if state == "ready"
            else palette.warning
            if "you" in state
            else palette.primary
        )
        parts = [
            Text(one_line(state), tone),
            Text(facts["flags"], palette.warning),
            Text(one_line(facts["model"], 40)),
        ]
        if window:
            full = min(round(5 * used / window), 5)
            meter = ("▰" * full, palette.primary), ("▱" * (5 - full), palette.muted)
            parts.append(Text.assemble(*meter, f" {used / 1024:.1f}k/{window // 1024}k"))
        line = Text(" ") + Text(" · ", palette.muted).join(part for part in parts if part)
        keys = facts["keys"].split(" · ")
        while keys and line.cell_len + len(" · ".join(keys)) + 3 > width:
            keys.pop()
        hints = " · ".join(keys)
        line.append(hints.rjust(width - line.cell_len - 1), palette.muted)
        return drawing.filled(drawing.clipped(line, width), width, self.rich_style)
