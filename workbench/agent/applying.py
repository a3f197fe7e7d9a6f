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
from workbench.tools.proposals import Command, Edit, McpCall, Move, Removal, Write
from workbench.tools.read_file import JOB_PREFIX
from workbench.tools.tool import Result, version
from workbench.workspace import attributes, textfile
from workbench.workspace.checkpoints import Checkpoints
from workbench.workspace.commands import Jobs
from workbench.workspace.output import Output
from workbench.workspace.paths import Workspace
from workbench.workspace.recording import Recording
from workbench.workspace.states import Change
from workbench.workspace.writes import Writer

T = TypeVar("T")


@dataclass(frozen=True)
class Applier:
    timeline: Timeline
    workspace: Workspace
    jobs: Jobs
    servers: dict[str, servers.Server]
    command_seconds: int

    async def apply(self, call_id: str, proposal: Write | Command | McpCall, limit: int) -> Result:
        """Raises Stale if the disk is no longer what the review showed."""
        if isinstance(proposal, Command):
            return await self._run_recorded(call_id, proposal.command, limit)
        if isinstance(proposal, McpCall):
            self.timeline.emit(Waiting(f"waiting for the MCP server {proposal.server}"))
            server = servers.find(self.servers, proposal.server, proposal.tool)
            text, ok = await server.call(proposal.tool, proposal.arguments, proposal.uri)
            output = Output()
            output.add(text)
            return Result(output.digest(limit), ok)
        return await uninterrupted(self._land(call_id, proposal))

    async def run(self, call_id: str, command: str, limit: int) -> Result:
        """Run a command with no record for undo."""
        seconds, emit = self.command_seconds, self.timeline.emit
        emit(Waiting("running a command"))
        job, ending = await self.jobs.run(
            command, seconds, lambda text: emit(CommandOutput(call_id, text))
        )
        later = f"Read its later output with read_file, path {JOB_PREFIX}{job.number}."
        if ending == "timed out":
            status = f"Timed out: killed after {seconds} s (the `command_timeout` setting)."
        elif ending == "background":
            status = f"The user left it running in the background. {later}"
        elif job.running:
            status = f"Exit code {job.exit_code}. A child still runs. {later}"
        else:
            status = f"Exit code {job.exit_code}."
        output = job.output.digest(min(limit, 15_800) - len(status))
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

    async def _run_recorded(self, call_id: str, command: str, limit: int) -> Result:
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
            return await self.run(call_id, command, limit)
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
