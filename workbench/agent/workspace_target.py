"""The real workspace as a target. Every write and command here is recorded for undo."""

import asyncio
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress

from msgspec.structs import replace

from workbench.agent import conversions
from workbench.agent.recorder import Recorder
from workbench.agent.target import Delivery, Standing, Target, Work, confirmation
from workbench.agent.timeline import Timeline
from workbench.config import Settings
from workbench.events import (
    Approved,
    CommandEnded,
    CommandOutput,
    DraftEnded,
    FilesChanged,
    TaskEnded,
    Trial,
    UserMessage,
    Waiting,
)
from workbench.problem import Problem
from workbench.review.proposals import Command, Edit, Move, Proposal, Removal, Write
from workbench.sandbox.seal import Seal
from workbench.shell import command_line
from workbench.shell.output import Output, Shelf
from workbench.shell.processes import Process, Processes
from workbench.threads import uninterrupted
from workbench.tools.read_file import JOB_PREFIX
from workbench.tools.tool import Result, version
from workbench.undo import attributes
from workbench.undo.checkpoints import Checkpoints
from workbench.undo.writes import Stale, Writer
from workbench.workspace import textfile
from workbench.workspace.changes import Change, alike, combined, examine, with_data
from workbench.workspace.paths import Workspace

_START_SECONDS = 1.5  # for a background command to say that it is up, or to fail
_MAX_OUTPUT = 15_800


class WorkspaceTarget(Target):
    tests_in_sandbox = False

    def __init__(
        self, seal: Seal, settings: Settings, timeline: Timeline, processes: Processes, shelf: Shelf
    ) -> None:
        self.workspace, self.confined = seal.workspace, settings.sandbox == "on"
        self._seal, self._timeline, self._processes, self._shelf = seal, timeline, processes, shelf
        self.recorder = Recorder(self.workspace, timeline, processes)
        self.task = ""  # If it is set, undo files the writes under it, and not the history's task.
        self._seconds = settings.command_timeout
        self._test_calls: set[str] = set()  # What a test run writes is no change of the model's.

    def needs_review(self, proposal: Proposal) -> bool:
        return True

    def as_it_would_run(self, command: Command) -> Command:
        return replace(command, confined=self.confined, network=False)

    async def write(self, call_id: str, write: Write, tried: list[Change] | None) -> Result:
        workspace, cautions = self.workspace, tuple[str, ...]()
        if isinstance(write, Edit):
            cautions = await asyncio.to_thread(attributes.warnings, workspace, write.path)

        def save(writer: Writer) -> list[Change]:
            match write:
                case Edit():
                    return writer.write_all(_as_reviewed(write, tried, workspace))
                case Move():
                    return writer.move(write.path, write.to, write.fingerprint)
                case Removal():
                    return writer.remove(write.path, write.fingerprint)

        names = [write.path] if isinstance(write, Edit) else list(write.files)
        await uninterrupted(self._save(call_id, names, save))
        for caution in cautions:  # Under a rule, nobody has read the review.
            self._timeline.notify(caution, "warning")
        seen = {}
        if isinstance(write, Edit):
            # An edit to a file that had changed unseen leaves the model's picture of it stale.
            known = self._timeline.history.seen.get(write.path)
            if write.before is None or known in (None, version(write.before)):
                seen = {write.path: version(write.after)}
        return Result(confirmation(write), seen=seen)

    async def land(self, call_id: str, changes: list[Change]) -> None:
        """Apply a draft's changes, all or none. Raises Stale if the user has changed one since."""
        names = [change.path for change in changes if not change.only_folder]
        await uninterrupted(self._save(call_id, names, lambda writer: writer.write_all(changes)))

    async def _save(
        self, call_id: str, names: list[str], save: Callable[[Writer], list[Change]]
    ) -> None:
        await asyncio.to_thread(self.workspace.buffers.save, names)
        writer = Writer(self.workspace, self.task or self._timeline.history.task, call_id)
        async with self.recorder.paused() as changes:
            changes += await asyncio.to_thread(save, writer)
        self._timeline.emit(FilesChanged(call_id, "write", tuple(changes)))

    async def run(self, call_id: str, command: Command, limit: int) -> Result:
        async with self.recorder.command(call_id, command.command):
            process, status, ok = await self._execute(call_id, command)
            process.by_model = True
        status += command_line.what_is_forgotten(command.command)
        output = self._shelf.digest(process.output, min(limit, _MAX_OUTPUT) - len(status))
        return Result(f"{status}\n{output}".rstrip(), ok)

    async def run_for_user(
        self, call_id: str, command: str, limit: int, variables: Mapping[str, str] = {}
    ) -> Result:
        """Undo does not record it, and the model cannot page its output, which may be private."""
        process, status, ok = await self._execute(call_id, Command(command, ""), variables)
        output = Output.digest(process.output, min(limit, _MAX_OUTPUT) - len(status))
        return Result(f"{status}\n{output}".rstrip(), ok)

    async def run_tests(
        self, call_id: str, command: str, shown: bool, seconds: int = 0
    ) -> tuple[int | None, str]:
        """The verifier's plain run. Unless it is `shown`, no front end sees its output."""
        self._test_calls.add(call_id)
        self._seal.show_program_of(command)
        asked = Command(command, ".", seconds=seconds, confined=self.confined)
        # Python's cached bytecode would go stale if a file then changed within the same second.
        variables = {"PYTHONDONTWRITEBYTECODE": "1"}
        async with self.recorder.command(call_id, command):
            shown_as = call_id if shown else ""
            process, status, ok = await self._execute(shown_as, asked, variables)
        code = process.exit_code
        if code is None or (code < 0 and not ok):
            return None, f"{process.output.digest()}\n{status}"
        return code, process.output.digest()

    async def _execute(
        self, call_id: str, command: Command, variables: Mapping[str, str] = {}
    ) -> tuple[Process, str, bool]:
        """The process, a sentence on how it ended, and whether it ended well."""
        seconds, emit = command.seconds or self._seconds, self._timeline.emit
        emit(Waiting("running a command" if call_id else "running the tests"))
        process, ending = await self._processes.run(
            command.command,
            min(_START_SECONDS, seconds) if command.background else seconds,
            lambda text: emit(CommandOutput(call_id, text)) if call_id else None,
            await self._seal.start(self.workspace, command.command) if command.confined else None,
            command.background,
            variables,
        )
        name = f"{JOB_PREFIX}{process.number}"
        later = f"Read its later output with read_file, path {name}."
        if ending == "timed out":
            whose = "as you asked" if command.seconds else "the `command_timeout` setting"
            status = f"Timed out: killed after {seconds} s ({whose})."
        elif ending == "background" and command.background:
            status = f"It runs in the background. {later} Stop it with the command: kill {name}"
            status += (
                f"\nThe command `wait {name}` waits for its end, or for a text put after that."
            )
            if command.seconds:
                process.stop_in(max(seconds - _START_SECONDS, 0))
        elif ending == "background":
            status = f"The user left it running in the background. {later}"
        elif process.running:
            status = f"Exit code {process.exit_code}. A child still runs. {later}"
        else:
            status = f"Exit code {process.exit_code}."
        ok = ending == "background" or (ending == "exited" and process.exit_code == 0)
        return process, status, ok

    def unverified(self) -> list[Change]:
        """The recorded changes that no verdict has settled, across questions and interrupts."""
        changes, was_checked, planning = list[Change](), False, False
        for event in self._timeline.history.events:
            match event:
                case FilesChanged() if event.call_id not in self._test_calls:
                    changes += event.changes if changes or event.cause != "undo" else ()
                case UserMessage():
                    planning = event.planning
                case CommandEnded(cause="tests") | Trial():
                    was_checked = True
                case DraftEnded(outcome="landed"):
                    changes = []
                case TaskEnded(outcome=outcome, summary=summary) if not planning:
                    has_concluded = outcome == "failed" or (outcome == "needs_approval" and summary)
                    if outcome == "finished" or (has_concluded and was_checked):
                        changes = []
                    was_checked = False
        return [change for change in combined(changes) if not change.only_folder]

    async def work(self) -> Work:
        return Work(await self.changes())

    async def deliver(self, work: Work, standing: Standing) -> Delivery:
        """Each step has been applied already, so this only tells who approved them."""
        events, paths = self._timeline.history.task_events, {c.path for c in work.changes}
        by_user = {e.call_id for e in events if isinstance(e, Approved) and e.by == "user"}
        is_reviewed = all(
            event.call_id in by_user | self._test_calls
            for event in events
            if isinstance(event, FilesChanged) and any(c.path in paths for c in event.changes)
        )
        return Delivery("approved" if is_reviewed else "applied")

    async def changes(self) -> list[Change]:
        def with_bytes(recorded: list[Change]) -> list[Change]:
            with Checkpoints(self.workspace.root).open() as ledger:
                return [
                    Change(
                        change.path,
                        with_data(change.before, ledger.content(change.before)),
                        with_data(*examine(self.workspace.locate(change.path))),
                    )
                    for change in recorded
                ]

        recorded = self.unverified()
        return await asyncio.to_thread(with_bytes, recorded) if recorded else []


def _as_reviewed(edit: Edit, tried: list[Change] | None, workspace: Workspace) -> list[Change]:
    """Raises Stale unless the file still has the text that the review showed.

    Its bytes may differ all the same, as when an editor has just saved that text.
    """
    now, data = examine(workspace.confirm(edit.path))
    with suppress(Problem):
        text = None if data is None else textfile.decode(data, edit.path, workspace.encoding)
        if text == edit.before and (not now or (data is not None and stat.S_ISREG(now.mode))):
            if tried and alike(tried[0].before, now):
                return tried
            return [conversions.of_edit(edit, with_data(now, data), workspace.encoding)]
    raise Stale(edit.path)
