"""The project's tests, for the aids that run them with no question to the user."""

from collections.abc import Iterable

from workbench.agent.loop import Agent
from workbench.checks import project_tools, test_runs
from workbench.config import Config
from workbench.events import UserMessage, Waiting
from workbench.tools.proposals import Command, Trust
from workbench.workspace.sandbox.views import Pending

SECONDS = 20  # a token waits for this


def shows_a_failure(message: UserMessage) -> bool:
    return any(attachment.kind == "failure" for attachment in message.attachments)


def shown_files(message: UserMessage) -> str:
    names = dict.fromkeys(name for attachment in message.attachments for name in attachment.seen)
    return " or ".join(names) or "another file"


class Suite:
    def __init__(self, agent: Agent, config: Config) -> None:
        self._approvals, self._applier, self._config = agent.approvals, agent.applier, config

    @property
    def _is_tried(self) -> bool:
        return self._approvals.trials.on or self._approvals.drafting

    def command(self) -> str:
        """Empty if there is none, or if it needs a yes."""
        approvals, command = self._approvals, self._config.settings.test_command
        if self._is_tried:
            return approvals.trials.test_command()
        if not command:
            found = project_tools.test_command(self._applier.workspace)
            return "" if approvals.asks(Command(found, ".")) else found
        asks = self._config.project_test_command and approvals.asks(Trust("test command", command))
        return "" if asks else command

    async def run(self, command: str) -> test_runs.TestRun | None:
        """On the workspace as it is. None if it does not end in time."""
        if self._is_tried or self._config.settings.sandbox == "on":
            return await self.run_sealed(command, [])
        self._applier.timeline.emit(Waiting("running the tests"))
        job, ending = await self._applier.jobs.run(command, SECONDS, lambda _: None, None)
        ended = ending == "exited"
        return test_runs.read(job.exit_code == 0, job.output.digest()) if ended else None

    async def run_sealed(
        self, command: str, changes: Iterable[Pending]
    ) -> test_runs.TestRun | None:
        seal = self._applier.seal
        self._applier.timeline.emit(Waiting("running the tests"))
        seal.show_program_of(command)
        async with seal.scratch(changes) as view:
            ran = await seal.run(view, command, seconds=SECONDS)
        return None if ran.code is None else test_runs.read(ran.ok, ran.output.digest())
