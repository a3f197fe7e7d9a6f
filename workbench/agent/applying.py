"""The one place where an approved proposal takes effect."""

import asyncio
from collections.abc import Callable
from typing import TypeVar

from workbench.events import CommandOutput, FilesChanged, Notice, Waiting
from workbench.mcp import servers
from workbench.problem import Problem
from workbench.session.conversation import Conversation
from workbench.tools.proposals import Command, Edit, McpCall, Move, Removal, Write
from workbench.tools.read_file import JOB_PREFIX
from workbench.tools.tool import Result, version
from workbench.workspace import survey, textfile
from workbench.workspace.checkpoints import Checkpoints
from workbench.workspace.commands import Job
from workbench.workspace.output import Output
from workbench.workspace.states import Change
from workbench.workspace.writes import Writer

T = TypeVar("T")


async def apply(
    conversation: Conversation, call_id: str, proposal: Write | Command | McpCall, limit: int
) -> Result:
    """Raises Stale if the disk is no longer what the review showed."""
    if isinstance(proposal, Command):
        return await run_command(conversation, call_id, proposal.command, limit)
    if isinstance(proposal, McpCall):
        conversation.emit(Waiting(f"waiting for the MCP server {proposal.server}"))
        text, ok = await servers.find(conversation.servers, proposal).call(proposal)
        output = Output()
        output.add(text)
        return Result(output.digest(limit), ok)
    # No thread: an interrupt must not fall between a write and the event that tells of it.
    changes, result = _write(conversation, call_id, proposal)
    conversation.emit(FilesChanged(call_id, "write", tuple(changes)))
    return result


def _write(
    conversation: Conversation, call_id: str, proposal: Write
) -> tuple[list[Change], Result]:
    workspace, name = conversation.workspace, proposal.path
    writer = Writer(workspace, conversation.history.task, call_id)
    match proposal:
        case Edit(before=before, after=after):
            old = None if before is None else textfile.encode(before, name, workspace.encoding)
            new = textfile.encode(after, name, workspace.encoding)
            changes = writer.write(name, old, new, proposal.executable)
            # An edit to a file that had changed unseen leaves the model's picture of it stale.
            knew = before is None or conversation.history.seen.get(name) in (None, version(before))
            return changes, Result(f"Saved {name}.", seen={name: version(after)} if knew else {})
        case Move(to=to):
            return writer.move(name, to, proposal.fingerprint), Result(f"Moved {name} to {to}.")
        case Removal():
            return writer.remove(name, proposal.fingerprint), Result(f"Deleted {name}.")


async def run_command(conversation: Conversation, call_id: str, command: str, limit: int) -> Result:
    workspace, seconds = conversation.workspace, conversation.settings.command_timeout
    checkpoints, task = Checkpoints(workspace.root), conversation.history.task

    def look() -> survey.Survey:
        with checkpoints.open() as ledger:
            return survey.survey(workspace, ledger)

    def record(before: survey.Survey) -> list[Change]:
        with checkpoints.open() as ledger:
            if changes := survey.changes_since(before, workspace, ledger):
                ledger.record(task, call_id, changes)
            return changes

    conversation.emit(Waiting("recording the files, for undo"))
    before = await _or_warn(conversation, look)
    conversation.emit(Waiting("running a command"))
    try:
        job, ending = await conversation.jobs.run(
            command, seconds, lambda text: conversation.emit(CommandOutput(call_id, text))
        )
    finally:  # an interrupted command may have changed files too
        if before and (changes := await _or_warn(conversation, lambda: record(before))):
            conversation.emit(FilesChanged(call_id, "command", tuple(changes)))
    return command_result(job, ending, seconds, limit)


def command_result(job: Job, ending: str, seconds: int, limit: int) -> Result:
    later = f"Read its later output with read_file, path {JOB_PREFIX}{job.number}."
    if ending == "timed out":
        status = f"Timed out: killed after {seconds} s (the `command_timeout` setting)."
    elif ending == "background":
        status = f"The user left it running in the background. {later}"
    else:
        status = f"Exit code {job.exit_code}." + f" A child still runs. {later}" * job.running
    output = job.output.digest(min(limit, 15_800) - len(status))
    ok = ending == "background" or (ending == "exited" and job.exit_code == 0)
    return Result(f"{status}\n{output}".rstrip(), ok)


async def _or_warn(conversation: Conversation, work: Callable[[], T]) -> T | None:
    try:
        return await asyncio.to_thread(work)
    except (Problem, OSError) as error:
        conversation.emit(Notice(f"This command cannot be undone. {error}", "warning"))
        return None
