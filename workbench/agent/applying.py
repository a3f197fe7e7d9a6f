"""The one place where an approved proposal takes effect."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TypeVar

from workbench import storage
from workbench.agent.timeline import Timeline
from workbench.events import CommandOutput, FilesChanged, Waiting
from workbench.mcp import servers
from workbench.problem import Problem
from workbench.threads import uninterrupted
from workbench.tools.proposals import Command, Edit, McpCall, Move, Removal, StopJob, Write
from workbench.tools.read_file import JOB_PREFIX
from workbench.tools.tool import Result, version
from workbench.workspace import attributes, textfile
from workbench.workspace.checkpoints import Checkpoints
from workbench.workspace.commands import Jobs
from workbench.workspace.output import Output, Shelf
from workbench.workspace.paths import Workspace
from workbench.workspace.recording import Recording
from workbench.workspace.sandbox.seal import Seal
from workbench.workspace.states import Change
from workbench.workspace.writes import Writer

T = TypeVar("T")
_START_SECONDS = 1.5  # for a background command to say that it is up, or to fail


@dataclass(frozen=True)
class Applier:
    timeline: Timeline
    workspace: Workspace
    jobs: Jobs
    servers: dict[str, servers.Server]
    command_seconds: int
    shelf: Shelf
    seal: Seal

    async def apply(
        self, call_id: str, proposal: Write | Command | StopJob | McpCall, limit: int
    ) -> Result:
        """Raises Stale if the disk is no longer what the review showed."""
        if isinstance(proposal, Command):
            return await self._run_recorded(call_id, proposal, limit)
        if isinstance(proposal, StopJob):
            await self.jobs.background[proposal.number].stop()
            return Result(f"Stopped {JOB_PREFIX}{proposal.number}.")
        if isinstance(proposal, McpCall):
            self.timeline.emit(Waiting(f"waiting for the MCP server {proposal.server}"))
            server = servers.find(self.servers, proposal.server, proposal.tool)
            text, ok = await server.call(proposal.tool, proposal.arguments, proposal.uri)
            output = Output(keeps_whole=True)
            output.add(text)
            return Result(self.shelf.digest(output, limit), ok)
        return await uninterrupted(self._land(call_id, proposal))

    async def run(self, call_id: str, command: str, limit: int) -> Result:
        """Run a command that is not the model's, with no record for undo."""
        return await self._run(call_id, Command(command, ""), limit, by_model=False)

    async def _run(self, call_id: str, command: Command, limit: int, by_model: bool) -> Result:
        seconds, emit = command.seconds or self.command_seconds, self.timeline.emit
        emit(Waiting("running a command"))
        job, ending = await self.jobs.run(
            command.command,
            min(_START_SECONDS, seconds) if command.background else seconds,
            lambda text: emit(CommandOutput(call_id, text)),
            await self.seal.start(self.workspace, command.command) if command.confined else None,
            leave=command.background,
        )
        job.by_model = by_model
        later = f"Read its later output with read_file, path {JOB_PREFIX}{job.number}."
        if ending == "timed out":
            whose = "as you asked" if command.seconds else "the `command_timeout` setting"
            status = f"Timed out: killed after {seconds} s ({whose})."
        elif ending == "background" and command.background:
            stop = f"Stop it with the command: kill {JOB_PREFIX}{job.number}"
            status = f"It runs in the background. {later} {stop}"
            if command.seconds:
                job.stop_in(max(seconds - _START_SECONDS, 0))
        elif ending == "background":
            status = f"The user left it running in the background. {later}"
        elif job.running:
            status = f"Exit code {job.exit_code}. A child still runs. {later}"
        else:
            status = f"Exit code {job.exit_code}."
        # The user's own output may be private, so the model cannot page it.
        digest = self.shelf.digest if by_model else Output.digest
        output = digest(job.output, min(limit, 15_800) - len(status))
        ok = ending == "background" or (ending == "exited" and job.exit_code == 0)
        return Result(f"{status}\n{output}".rstrip(), ok)

    async def _land(self, call_id: str, proposal: Write) -> Result:
        cautions: tuple[str, ...] = ()
        if isinstance(proposal, Edit):
            cautions = await asyncio.to_thread(attributes.warnings, self.workspace, proposal.path)
        try:
            changes, result = await asyncio.to_thread(self._write, call_id, proposal)
        finally:
            await tell_of_repairs(self.timeline, self.workspace)
        self.timeline.emit(FilesChanged(call_id, "write", tuple(changes)))
        for caution in cautions:  # under a rule, no one has read the review
            self.timeline.notify(caution, "warning")
        return result

    def _write(self, call_id: str, proposal: Write) -> tuple[list[Change], Result]:
        workspace, history, name = self.workspace, self.timeline.history, proposal.path
        workspace.buffers.save([name] if isinstance(proposal, Edit) else proposal.files)
        writer = Writer(workspace, history.task, call_id)
        match proposal:
            case Edit(before=before, after=after):
                old = None if before is None else textfile.encode(before, name, workspace.encoding)
                new = textfile.encode(after, name, workspace.encoding)
                changes = writer.write(name, old, new, proposal.executable)
                # An edit to a file that had changed unseen leaves the model's picture of it stale.
                knew = before is None or history.seen.get(name) in (None, version(before))
                seen = {name: version(after)} if knew else {}
                return changes, Result(f"Saved {name}.", seen=seen)
            case Move(to=to):
                return writer.move(name, to, proposal.fingerprint), Result(f"Moved {name} to {to}.")
            case Removal():
                return writer.remove(name, proposal.fingerprint), Result(f"Deleted {name}.")

    async def _run_recorded(self, call_id: str, command: Command, limit: int) -> Result:
        timeline = self.timeline
        note, task = self.jobs.guardian.note, timeline.history.task
        recording = Recording(self.workspace, note, task, call_id)

        async def end() -> None:
            if changes := await self._or_warn(recording.end):
                timeline.emit(FilesChanged(call_id, "command", tuple(changes)))
            await tell_of_repairs(timeline, self.workspace)

        timeline.emit(Waiting("recording the files, for undo"))
        try:
            await uninterrupted(self._or_warn(recording.begin))
            return await self._run(call_id, command, limit, by_model=True)
        finally:  # an interrupted command may have changed files too
            await uninterrupted(end())

    async def _or_warn(self, work: Callable[[], T]) -> T | None:
        try:
            return await asyncio.to_thread(work)
        except (Problem, OSError) as error:
            why = storage.remedy(error) if isinstance(error, OSError) else error
            self.timeline.notify(f"This command cannot be undone. {why}", "warning")
            return None


async def tell_of_repairs(timeline: Timeline, workspace: Workspace) -> None:
    """Pass on what the record for undo has to say, such as that it was damaged."""
    with suppress(Problem, OSError):  # whatever needed the record has reported that
        for note in await asyncio.to_thread(lambda: Checkpoints(workspace.root).take_notes()):
            timeline.notify(note, "warning")
