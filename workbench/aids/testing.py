"""Running the user's test command when the model says that it is done."""

from workbench.agent.aid import Aid
from workbench.agent.applying import Applier
from workbench.agent.approvals import Approvals
from workbench.checks import test_runs
from workbench.config import Config
from workbench.context.context import Context
from workbench.events import CommandEnded, FilesChanged, TaskEnded, new_id
from workbench.problem import Problem
from workbench.tools.proposals import Command, Trust
from workbench.tools.tool import Result

MAX_ROUNDS = 3
_OUTPUT_SHARE = 0.3


class Testing(Aid):
    def __init__(
        self, context: Context, approvals: Approvals, applier: Applier, config: Config
    ) -> None:
        self._context, self._approvals, self._applier = context, approvals, applier
        self._command, self._from_project = (
            config.settings.test_command,
            config.project_test_command,
        )
        self._confined = config.settings.sandbox == "on"
        self._failures = 0

    async def follow_up(self, ending: TaskEnded | None) -> str:
        command, timeline = self._command, self._applier.timeline
        if not (command and ending and ending.outcome == "finished" and self._is_due()):
            return ""
        needs_a_yes = self._from_project and not self._approvals.trials.on  # or it runs sealed
        if needs_a_yes and not await self._approvals.trusts(Trust("test command", command)):
            return ""
        timeline.notify(f"Checking with: {command}")
        call_id, limit = new_id(), self._context.spare_bytes(_OUTPUT_SHARE)
        result = await self._run(call_id, limit)
        timeline.emit(CommandEnded(call_id, "tests", command, result.ok, result.output))
        if result.ok:
            timeline.notify("The check passed.")
            return ""
        timeline.notify("The check failed.", "warning")
        self._failures += 1
        if self._failures > MAX_ROUNDS:
            raise Problem(f"The test command still fails after {MAX_ROUNDS} tries to fix it.")
        output = test_runs.gist(result.output, self._applier.workspace.root)
        return f"The work is not done: `{command}` fails. Fix the cause.\n{output}"

    async def _run(self, call_id: str, limit: int) -> Result:
        seal = self._applier.seal
        seal.show_program_of(self._command)
        if not self._approvals.trials.on:
            command = Command(self._command, ".", confined=self._confined)
            return await self._applier.apply(call_id, command, limit)
        async with seal.scratch() as view:
            ran = await seal.run(view, self._command)
        return Result(f"{ran.status}\n{ran.output.digest(limit)}", ran.ok)

    def _is_due(self) -> bool:
        """Whether a change is untested, whatever questions or interrupts have come since."""
        for event in reversed(self._context.history.events):
            match event:
                case FilesChanged(cause="write" | "command"):
                    return not self._approvals.trials.vouches_for(event.call_id)
                case CommandEnded(cause="tests"):
                    return not event.ok and self._failures > 0
                case TaskEnded(outcome="finished"):
                    return False
        return False
