"""Running the tests before a task that points at them, so that a small model sees what fails."""

import asyncio
from contextlib import suppress
from pathlib import PurePosixPath

from msgspec.structs import replace

from workbench.agent.aid import Aid
from workbench.agent.loop import Agent
from workbench.aids.handover import Handover
from workbench.aids.suite import Suite, shown_files, shows_a_failure
from workbench.checks import test_runs
from workbench.checks.project_tools import is_test
from workbench.context import task_names
from workbench.dialects.spec import Call
from workbench.events import Attachment, Reply, UserMessage
from workbench.problem import Problem
from workbench.tools.proposals import Edit
from workbench.tools.tool import ToolAccess
from workbench.workspace.output import Output

_LOG_BYTES = 1200


class Baseline(Aid):
    def __init__(self, agent: Agent, handover: Handover, suite: Suite) -> None:
        self._agent, self._handover, self._suite = agent, handover, suite
        self._doubted = self._sent_back = False

    async def gather(self, message: UserMessage) -> UserMessage:
        if message.id != message.task or message.attachments or self._agent.inbox.planning:
            return message
        if not (command := await asyncio.to_thread(self._suite.command)):
            return message
        found = await asyncio.to_thread(self._handover.brief, message)
        names = [name for attachment in found.attachments for name in attachment.seen]
        tests = [PurePosixPath(name).name for name in names if is_test(name)]
        has_no_clue = not (names or task_names.file_names(message.text) or self._is_follow_up)
        if not (tests or has_no_clue) or not (log := await self._failure(command)):
            return message
        source = await asyncio.to_thread(self._handover.failing_test, log)
        if not source or (tests and not any(name in log for name in tests)):
            return message  # the command itself is broken, or the failure is another matter
        failure = Attachment("The tests fail", f"{source}\n{log}", kind="failure")
        return replace(message, attachments=(failure,))

    @property
    def _failing(self) -> bool:
        return shows_a_failure(self._agent.context.history.messages[-1])

    @property
    def _is_follow_up(self) -> bool:
        return bool(self._agent.context.history.messages)

    async def _failure(self, command: str) -> str:
        short = Output()
        with suppress(Problem, OSError):  # the run after the change will report it
            if (run := await self._suite.run(command)) and not run.ok:
                short.add(test_runs.gist(run.output, self._agent.applier.workspace.root))
        return short.digest(_LOG_BYTES)

    async def read(self, reply: Reply) -> Reply:
        self._sent_back |= self._doubted
        return reply

    async def vet(self, edit: Edit, call: Call, access: ToolAccess) -> Edit:
        """It bends a test to fit the code. Such a write goes back once, unless it read the file."""
        is_blind = edit.before is not None and edit.path not in access.seen
        if self._failing and is_blind and is_test(edit.path) and not self._sent_back:
            self._doubted, message = True, self._agent.context.history.messages[-1]
            raise Problem(
                f"{edit.path} was not changed, since you have not read it. "
                f"The code that fails is in {shown_files(message)}."
            )
        return edit
