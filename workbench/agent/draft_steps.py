"""Writes and commands in a draft, where they need no review since they change nothing real."""

import asyncio
import re
from dataclasses import dataclass

from workbench.agent import change_sets
from workbench.agent.applying import Applier
from workbench.agent.approvals import Approvals
from workbench.agent.permissions import Review
from workbench.events import CommandOutput, Drafted, Waiting
from workbench.problem import Problem
from workbench.threads import uninterrupted
from workbench.tools.proposals import Command, Edit, McpCall, Move, StopJob, Write
from workbench.tools.tool import Result, version
from workbench.workspace.sandbox.draft import Draft
from workbench.workspace.sandbox.seal import Ran

# How the C library, Node and Go say that there is no way out.
_NO_NETWORK = re.compile(
    r"name resolution|resolve host|Name or service not known|nodename nor servname|EAI_AGAIN"
    r"|ENOTFOUND|ENETUNREACH|network is unreachable|no such host|on \[::1\]:53",
    re.IGNORECASE,
)


@dataclass(frozen=True, kw_only=True)
class DraftApplier(Applier):
    draft: Draft
    approvals: Approvals

    async def apply(
        self, call_id: str, proposal: Write | Command | StopJob | McpCall, limit: int
    ) -> Result:
        if isinstance(proposal, McpCall | StopJob):
            return await super().apply(call_id, proposal, limit)
        if isinstance(proposal, Command):
            return await self._command(call_id, proposal, limit)
        return await uninterrupted(self._put(call_id, proposal))

    async def _put(self, call_id: str, write: Write) -> Result:
        files = await asyncio.to_thread(change_sets.pending, write, self.draft.view)
        await asyncio.to_thread(self.draft.write, files)
        self.timeline.emit(Drafted(call_id, tuple(file.name for file in files)))
        if isinstance(write, Edit):
            return Result(f"Saved {write.path}.", seen={write.path: version(write.after)})
        if isinstance(write, Move):
            return Result(f"Moved {write.path} to {write.to}.")
        return Result(f"Deleted {write.path}.")

    async def _command(self, call_id: str, command: Command, limit: int) -> Result:
        if command.background:
            raise Problem(
                "In a draft nothing runs on after its command. Start it with & and use it in the "
                "same command."
            )
        ran, note = await self._sealed(call_id, command, network=False), ""
        if not ran.ok and _NO_NETWORK.search(ran.output.digest()):
            asked = Command(command.command, command.folder, confined=True, network=True)
            decision = await self.approvals.offer(Review(call_id, asked))
            if decision.approved and isinstance(final := decision.edited or asked, Command):
                ran = await self._sealed(call_id, final, network=True)
            else:
                note = f" The network was not allowed. {decision.reason}".rstrip()
        return Result(
            f"{ran.status}{note}\n{self.shelf.digest(ran.output, limit - 200)}".rstrip(), ran.ok
        )

    async def _sealed(self, call_id: str, command: Command, network: bool) -> Ran:
        emit, draft = self.timeline.emit, self.draft
        emit(Waiting("running a command in the draft"))
        before = await asyncio.to_thread(draft.before_command)
        try:
            return await self.seal.run(
                draft.view,
                command.command,
                lambda text: emit(CommandOutput(call_id, text)),
                network,
                command.seconds,
            )
        finally:
            if changed := await uninterrupted(asyncio.to_thread(draft.after_command, before)):
                emit(Drafted(call_id, tuple(changed)))
