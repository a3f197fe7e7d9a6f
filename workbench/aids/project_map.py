"""Listing the project's files in the first message."""

from itertools import islice

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.context import task_names
from workbench.context.history import History
from workbench.events import Attachment, UserMessage
from workbench.tools.tool import within
from workbench.workspace.paths import Workspace, is_secret
from workbench.workspace.tree import Walk

MAP_BYTES = 400


class ProjectMap(Aid):
    def __init__(self, history: History, workspace: Workspace, small: bool) -> None:
        self._history, self._workspace, self._small = history, workspace, small

    def brief(self, message: UserMessage) -> UserMessage:
        # A small model takes any file that it hears of for the one to change.
        distracts = self._small and (message.attachments or task_names.file_names(message.text))
        if self._history.messages or distracts or not (lines := self._lines()):
            return message
        listing = Attachment("Project files", "\n".join(lines))
        return replace(message, attachments=(listing, *message.attachments))

    def _lines(self) -> list[str]:
        walked = islice(Walk(self._workspace), 200)
        found = [f"{n}/" if entry.is_dir() else n for n, entry in walked if not is_secret(n)]
        shown = within(found, MAP_BYTES)
        # A folder needs no line of its own once something in it is listed.
        parents = {name.rstrip("/").rpartition("/")[0] + "/" for name in shown}
        lines = sorted(set(shown) - parents)
        return [*lines, "…"] if len(shown) < len(found) else lines
