"""Asking a small model afresh until its fix passes. Told of its mistake, it only varies it.

It takes a test to pick a reply. Picked for merely changing something, a warm one does harm.
"""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from workbench.agent import change_sets
from workbench.agent.aid import Aid, Another
from workbench.agent.loop import Agent
from workbench.aids.suite import Suite, shows_a_failure
from workbench.checks.project_tools import is_test
from workbench.checks.test_runs import TestRun
from workbench.events import Reply
from workbench.problem import Problem
from workbench.tools.proposals import Edit
from workbench.workspace.sandbox.views import Pending

TRIES = 8
_RESULT_BYTES = 1000


class Resampling(Aid):
    def __init__(self, agent: Agent, suite: Suite, repairs: Sequence[Aid]) -> None:
        """A fix is tried as the `repairs` would leave it."""
        self._agent, self._suite, self._repairs = agent, suite, repairs
        self._spent = False

    async def pick(self, reply: Reply, another: Another) -> Reply:
        if self._spent or not self._goes_for_the_failure(reply):
            return reply
        self._spent = True
        if not (before := await self._tests([])) or before.ok:
            return reply
        candidate, tries = reply, 1
        while not await self._helps(candidate, before):
            if tries == TRIES:
                return reply
            tries += 1
            notice = f"That fixes no test, so the model is asked afresh ({tries} of {TRIES})."
            candidate = await another(notice)
        return candidate

    def _goes_for_the_failure(self, reply: Reply) -> bool:
        """And its code may run unread, as in a trial or where writes need no yes."""
        agent, message = self._agent, self._agent.context.history.messages[-1]
        shown = {name for attachment in message.attachments for name in attachment.seen}
        paths = [c.subject for c in reply.calls if agent.planner.kind(c) == "write"]
        may_run = agent.approvals.trials.on or not agent.approvals.asks(Edit("", None, ""))
        is_fix = any(path in shown or is_test(path) for path in paths)
        return shows_a_failure(message) and is_fix and may_run

    async def _helps(self, reply: Reply, before: TestRun) -> bool:
        """Other failures may be another matter, so fewer are enough."""
        changes = await self._changes(reply)
        if not changes or not (after := await self._tests(changes)):
            return False
        return after.ok or frozenset() < after.failing < before.failing

    async def _changes(self, reply: Reply) -> list[Pending]:
        """Without those to the tests, which would prove nothing."""
        planner, changes = self._agent.planner, list[Pending]()
        access = planner.access(_RESULT_BYTES)
        for call in reply.calls:
            with suppress(Problem, OSError):
                if planner.kind(call) != "write":
                    continue
                edit = await planner.plan(call, access, self._repairs)
                if isinstance(edit, Edit) and not is_test(edit.path):
                    access.assume(edit)
                    changes += await asyncio.to_thread(change_sets.pending, edit, planner.workspace)
        return changes

    async def _tests(self, changes: list[Pending]) -> TestRun | None:
        with suppress(Problem, OSError):  # there is no sandbox
            if command := await asyncio.to_thread(self._suite.command):
                return await self._suite.run_sealed(command, changes)
        return None
