"""The last lines of the jobs that run in the background, above the prompt."""

from typing import TYPE_CHECKING

from workbench.colours import uncoloured
from workbench.ui.widgets.listing import Choice
from workbench.ui.widgets.pages import Pages

if TYPE_CHECKING:
    from workbench.shell.processes import Process

_ROWS = 3


class Jobs(Pages):
    can_focus = False

    def __init__(self) -> None:
        super().__init__(id="jobs")
        self.display = False
        self._rows: list[tuple[str, str]] = []

    def show(self, jobs: list["Process"]) -> None:
        """A job that is alone has room for more than its last line."""
        rows = [
            (f"▶ job:{job.number}", uncoloured(line))
            for job in jobs[-_ROWS:]
            for line in (job.output.tail(max(_ROWS // len(jobs), 1)) or job.command).split("\n")
        ]
        if rows != self._rows:
            self._rows, self.display = rows, bool(rows)
            self.replace(Choice(*row) for row in rows)
            self.refresh(layout=True)
