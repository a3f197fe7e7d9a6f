"""A job: one line of work, with its own history, target and verifier."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from workbench.agent import plan_mode
from workbench.agent.approvals import Approvals
from workbench.agent.formatting import Formatting
from workbench.agent.inbox import Inbox
from workbench.agent.limits import SendBacks
from workbench.agent.target import Target
from workbench.agent.timeline import Timeline
from workbench.agent.trials import Trials
from workbench.agent.workspace_target import WorkspaceTarget
from workbench.config import Config
from workbench.context import shown_files
from workbench.context.context import Context
from workbench.events import TaskEnded
from workbench.mcp import servers
from workbench.models.prefill import Prefill
from workbench.review.proposals import Proposal
from workbench.sandbox.seal import Seal
from workbench.shell.processes import Processes
from workbench.tools import catalogue
from workbench.tools.tool import ToolAccess
from workbench.verify.test_runs import TestRun
from workbench.verify.verifier import Verifier
from workbench.workspace.paths import Workspace


class Job:
    """It holds the parts that outlive a task. `loop.Task` works one message with them."""

    def __init__(
        self,
        workspace: Workspace,
        config: Config,
        timeline: Timeline,
        approvals: Approvals,
        processes: Processes,
        prefill: Prefill,
    ) -> None:
        settings = config.settings
        self.config, self.timeline, self.approvals = config, timeline, approvals
        self.processes, self.prefill = processes, prefill
        self.tools = {tool.spec.name: tool for tool in catalogue.BUILT_IN}
        self.servers: dict[str, servers.Server] = {}
        offered = plan_mode.toolset(self.tools, False, workspace.root)
        self.context = Context(timeline.history, offered, workspace, processes)
        self.inbox = Inbox(self.context)
        self.seal = Seal(workspace, settings)
        self.verifier = Verifier(self.seal, settings)
        self.formatting = Formatting(config, self.seal, approvals)
        self.send_backs = SendBacks(timeline.history)
        self.trials = Trials(self.seal, self.verifier, timeline, self.send_backs)
        self.real = WorkspaceTarget(self.seal, settings, timeline, processes, self.context.shelf)
        self.target: Target = self.real
        self.first_run: asyncio.Task[TestRun | None] | None = None  # of the tests, as a task begins
        self.tests_are_slow = False

    @property
    def planning(self) -> bool:
        return self.inbox.planning

    def set_planning(self, on: bool) -> None:
        self.inbox.planning = on
        self.context.tools = plan_mode.toolset(self.tools, on, self.real.workspace.root)

    @property
    def verifies_sealed(self) -> bool:
        return self.trials.on or self.target.tests_in_sandbox

    @contextmanager
    def aimed_at(self, target: Target) -> Iterator[None]:
        """Send the steps to another target for a while, and have the tools read that one."""
        self.target, self.context.workspace = target, target.workspace
        try:
            yield
        finally:
            self.target, self.context.workspace = self.real, self.real.workspace

    def asks_about(self, proposal: Proposal) -> bool:
        """Whether the user would be asked, since neither the target nor a rule lets it through."""
        return self.target.needs_review(proposal) and not self.approvals.permissions.allows(
            proposal
        )

    def kind_of(self, tool: str) -> str:
        return self.tools[tool].kind if tool in self.tools else ""

    def tool_access(self, limit: int) -> ToolAccess:
        context = self.context
        seen, outputs = context.history.seen, context.shelf.outputs
        parts = partial(shown_files.parts_of, context.history)
        return ToolAccess(context.workspace, limit, seen, self.processes.background, outputs, parts)

    def end(self, ending: TaskEnded) -> TaskEnded:
        """Tell of a task's end, once no other attempt will follow."""
        self.timeline.emit(ending := self.timeline.masked(ending))
        self.timeline.emit(self.context.use())
        return ending

    async def stop_first_run(self) -> None:
        if running := self.first_run:
            self.first_run = None
            running.cancel()
            await asyncio.wait([running])

    async def close(self) -> None:
        await self.stop_first_run()
        await self.trials.stop()
        await self.seal.close()
        await self.real.recorder.close()
