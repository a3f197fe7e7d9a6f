"""Keeping undo's record while commands and background jobs run."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import TypeVar

from workbench import storage
from workbench.agent.timeline import Timeline
from workbench.events import FilesChanged, Waiting
from workbench.problem import Problem
from workbench.shell.processes import Process, Processes
from workbench.threads import uninterrupted
from workbench.undo import uncopied
from workbench.undo.checkpoints import Checkpoints
from workbench.undo.recording import HEARTBEAT_SECONDS, Author, Recording
from workbench.undo.survey import Survey
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

T = TypeVar("T")


class Recorder:
    """One recording at a time. A job's is cut at each other step, which keeps steps in order."""

    def __init__(self, workspace: Workspace, timeline: Timeline, processes: Processes) -> None:
        self._workspace, self._timeline, self._processes = workspace, timeline, processes
        self._jobs: dict[Process, Author] = {}  # oldest first
        self._recording: Recording | None = None
        self._watching: asyncio.Task[None] | None = None
        self._turn = asyncio.Lock()
        self._told_of: set[str] = set()

    @asynccontextmanager
    async def command(self, call_id: str, command: str) -> AsyncIterator[None]:
        history = self._timeline.history
        if not history.messages or history.ending:
            yield  # No task is under way, so undo has nothing to file the changes under.
            return
        author = Author(history.task, call_id, command)
        earlier = set(self._processes.background.values())

        async def begin() -> None:
            await self._begin(author, await self._end())

        async def end() -> None:
            last = await self._end()
            self._jobs |= dict.fromkeys(set(self._processes.background.values()) - earlier, author)
            await self._begin(self._newest_job(), last)

        self._timeline.emit(Waiting("recording the files, for undo"))
        async with self._turn:
            try:
                await uninterrupted(begin())
                yield
            finally:  # An interrupted command may have changed files too.
                await uninterrupted(end())

    async def end_task(self) -> None:
        """From here on, what changes beside the task's jobs may well be the user's own work."""
        if not all(author.is_job for author in self._jobs.values()):
            async with self.paused():
                self._jobs = {job: replace(by, is_job=True) for job, by in self._jobs.items()}

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[list[Change]]:
        """For a write or an undo, which adds its changes to the list so that no job is blamed."""
        ours = list[Change]()
        async with self._turn:
            last = await self._end()
            try:
                yield ours
            finally:
                await self._begin(self._newest_job(), last, {change.path for change in ours})
                await self.report_notes()

    async def close(self) -> None:
        async with self._turn:
            await self._end()

    async def report_notes(self) -> None:
        """Pass on what the record for undo has to say, such as that it was damaged."""
        root = self._workspace.root
        with suppress(Problem, OSError):  # Whatever needed the record has reported that.
            for note in await asyncio.to_thread(lambda: Checkpoints(root).take_notes()):
                self._timeline.notify(note, "warning")

    def _newest_job(self) -> Author | None:
        self._jobs = {job: author for job, author in self._jobs.items() if job.running}
        return next(reversed(self._jobs.values()), None)

    async def _begin(
        self, author: Author | None, last: Survey | None, ours: Collection[str] = ()
    ) -> None:
        if author:
            self._recording = Recording(
                self._workspace, self._processes.guardian.new_note(), author
            )
            await self._or_warn(partial(self._recording.begin, last, ours))
            self._watching = asyncio.create_task(self._watch(self._recording))

    async def _end(self) -> Survey | None:
        recording, self._recording = self._recording, None
        if not recording:
            return None
        if self._watching and self._watching is not asyncio.current_task():
            self._watching.cancel()
        changes, folders = await self._or_warn(recording.end) or ([], [])
        if changes:
            self._timeline.emit(FilesChanged(recording.author.call, "command", tuple(changes)))
        # Each build changes its output, so once is enough to say so.
        if news := [name for name in folders if name not in self._told_of]:
            self._timeline.notify(uncopied.warning(news), "warning")
            self._told_of |= await asyncio.to_thread(uncopied.generated, self._workspace.root, news)
        await self.report_notes()
        return recording.last

    async def _watch(self, recording: Recording) -> None:
        """A job's recording ends when no job is left."""
        is_of_a_job = recording.author in self._jobs.values()
        while not is_of_a_job or self._newest_job():
            await asyncio.sleep(HEARTBEAT_SECONDS)
            await asyncio.to_thread(recording.beat)
        await self.close()

    async def _or_warn(self, work: Callable[[], T]) -> T | None:
        try:
            return await asyncio.to_thread(work)
        except (Problem, OSError) as error:
            why = storage.remedy(error) if isinstance(error, OSError) else error
            self._timeline.notify(f"This command cannot be undone. {why}", "warning")
            return None
