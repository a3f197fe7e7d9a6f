"""From a call to a result or a proposal. Nothing here changes anything."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from workbench.agent import planning
from workbench.agent.aid import Aid
from workbench.context.context import Context
from workbench.dialects import asking
from workbench.dialects.draft import CUT_OFF
from workbench.dialects.spec import Call
from workbench.mcp import servers
from workbench.problem import Problem
from workbench.tools.proposals import Command, Edit, McpCall, Proposal
from workbench.tools.tool import Result, Tool, ToolAccess
from workbench.workspace import attributes
from workbench.workspace.commands import Job
from workbench.workspace.paths import Workspace


@dataclass
class Planner:
    context: Context
    workspace: Workspace
    jobs: Mapping[int, Job]
    servers: dict[str, servers.Server]
    tools: dict[str, Tool]
    read_only: bool = False
    confined: bool = False  # commands are
    sub_task: Callable[[str, str], Awaitable[Result]] | None = None  # of a call id and a question

    def kind(self, call: Call) -> str:
        return self.tools[call.tool].kind if call.tool in self.tools else ""

    def access(self, limit: int) -> ToolAccess:
        seen, outputs = self.context.history.seen, self.context.shelf.outputs
        return ToolAccess(self.workspace, limit, seen, self.jobs, outputs)

    async def plan(self, call: Call, access: ToolAccess, aids: Sequence[Aid]) -> Result | Proposal:
        if call.fault:
            raise Problem(self._correct_form(call))
        tool = self.tools[call.tool]
        if self.read_only:
            tool = planning.permitted(tool, call)
        planned = await asyncio.to_thread(tool.plan, call.arguments, access)
        if isinstance(planned, Result) and planned.sub_task and self.sub_task:
            return await self.sub_task(call.id, planned.sub_task)
        if self.confined and isinstance(planned, Command):
            planned = replace(planned, confined=True)
        if self.confined and isinstance(planned, Result) and isinstance(planned.offer, Command):
            planned = dataclasses.replace(planned, offer=replace(planned.offer, confined=True))
        if isinstance(planned, McpCall):
            await servers.check(self.servers, planned.server, planned.tool)
        if not isinstance(planned, Edit):
            return planned
        for aid in aids:
            planned = await aid.vet(planned, call, access)
        if planned.after == planned.before:
            text = f"{planned.path} already has this content, so nothing changed."
            return Result(text, unchanged=True)
        for caution in await asyncio.to_thread(attributes.warnings, self.workspace, planned.path):
            planned = planned.repaired(planned.after, caution)  # no fault of the model's
        if call.warning:
            return replace(planned, warnings=(*planned.warnings, call.warning))
        return planned

    def _correct_form(self, call: Call) -> str:
        if call.fault == CUT_OFF:
            return f"{CUT_OFF} Send it again, whole. Split a long file into smaller ones."
        dialect = self.context.model.dialect
        if call.tool in self.tools:
            return f"{call.fault} Write it as:\n{asking.form(dialect, self.tools[call.tool].spec)}"
        example = asking.form(dialect, self.tools["read_file"].spec)
        names = ", ".join(spec.name for spec in self.context.prompt().offered())
        return f"{call.fault} The tools are {names}. For example:\n{example}"
