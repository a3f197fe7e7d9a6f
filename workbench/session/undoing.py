"""Undo, redo and rewind within a conversation, so that the model and the screen hear of them."""

import asyncio
from dataclasses import dataclass

from workbench.agent.applying import tell_of_repairs
from workbench.agent.timeline import Timeline
from workbench.events import FilesChanged, Replaced, Rewound, ToolResult, UserMessage, new_id
from workbench.problem import Problem
from workbench.visible import encodable
from workbench.workspace import undo
from workbench.workspace.paths import Workspace
from workbench.workspace.states import State
from workbench.workspace.undo import Reversal


@dataclass(frozen=True)
class Undoing:
    timeline: Timeline
    workspace: Workspace

    async def undo(self, call_id: str) -> None:
        calls = {call_id} if call_id else None
        reversal = await asyncio.to_thread(undo.undo, self.workspace, calls)
        await self._report(
            reversal, "undo", "undid a change to" if call_id else "undid the changes to"
        )

    async def redo(self) -> None:
        reversal = await asyncio.to_thread(undo.redo, self.workspace)
        await self._report(reversal, "redo", "put back the changes to")

    async def revert(self, path: str, first: State | None) -> None:
        reversal = await asyncio.to_thread(undo.revert, self.workspace, path, first, new_id())
        await self._report(reversal, "revert", "reverted")

    async def rewind(self, message: UserMessage, with_files: bool) -> None:
        events = self.timeline.history.events
        later = events[events.index(message) :]
        # A call that was cut short by a kill has a result, but its changes are not in the journal.
        calls = {event.call_id for event in later if isinstance(event, FilesChanged | ToolResult)}
        reversal = await asyncio.to_thread(undo.undo, self.workspace, calls) if with_files else None
        if reversal and reversal.failed:
            raise Problem(reversal.report())
        self.timeline.emit(Rewound(message.id))
        self.timeline.emit(Replaced())
        if reversal:
            self.timeline.notify(reversal.report(), "info" if reversal.is_clean else "warning")

    async def _report(self, reversal: Reversal | None, verb: str, did: str) -> None:
        timeline = self.timeline
        await tell_of_repairs(timeline, self.workspace)
        if not reversal:
            timeline.notify(f"There is nothing to {verb}.")
            return
        timeline.emit(FilesChanged("", "undo", tuple(reversal.changes)))
        timeline.notify(reversal.report(), "info" if reversal.is_clean else "warning")
        if reversal.changed and timeline.history.messages:
            timeline.nudge(encodable(f"The user {did} {', '.join(reversal.changed[:20])}."))
