"""Carrying out a reply's calls, in order: plan, review, apply."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from workbench.agent import discussion
from workbench.agent.aid import Aid
from workbench.agent.applying import Applier
from workbench.agent.approvals import Approvals
from workbench.agent.groups import Groups
from workbench.agent.permissions import Decision, Review, Unattended
from workbench.agent.planner import Planner
from workbench.agent.rebasing import rebased
from workbench.context.working_set import output_bytes
from workbench.dialects.spec import Call
from workbench.events import CallState, TaskEnded, ToolResult
from workbench.problem import Problem, explain
from workbench.tools.proposals import Command, Edit, FileChange, Proposal, SecretRead, Trust
from workbench.tools.tool import Result, ToolAccess, version
from workbench.workspace import diffs, textfile
from workbench.workspace.output import Output
from workbench.workspace.writes import Stale

_OUTPUT_SHARE = 0.6  # of the room, for one result
_REPLY_SHARE = 0.75  # and for all the results of one reply
_MIN_OUTPUT = 600


class CallRun:
    def __init__(
        self, planner: Planner, approvals: Approvals, applier: Applier, aids: Sequence[Aid]
    ) -> None:
        self._planner, self._approvals, self._applier = planner, approvals, applier
        self._aids, self._groups = aids, Groups(planner)
        self.results: list[tuple[Call, ToolResult]] = []
        self.ending: TaskEnded | None = None
        self._spoilt: set[str] = set()  # the paths of the calls that did not go through
        self._troubled = self._must_hear = False
        self._later: dict[str, Proposal] = {}
        self._limit, self._left = output_bytes(planner.context, _OUTPUT_SHARE, _REPLY_SHARE)

    async def run(self, calls: list[Call]) -> None:
        for at, call in enumerate(calls):
            state: CallState
            decision = Decision(True)
            try:
                await self._groups.check(call, calls, self._access())
                if why := self._reason_to_skip(call):
                    state, result = "skipped", Result(f"Skipped, because {why}.")
                else:
                    result, decision = await self._carry_out(call, calls[at + 1 :])
                    state = (
                        "rejected" if not decision.approved else "done" if result.ok else "failed"
                    )
            except (Problem, OSError) as error:
                state, result = "failed", Result(explain(error))
            if state != "done":
                self._troubled = True
                if self._planner.kind(call) == "write":
                    self._spoilt |= self._paths(call)
                    self._later.clear()
            elif result.ends:
                text = call.arguments.get("result") or call.arguments.get("question", "")
                self.ending = TaskEnded(result.ends, text)
            if call.ignored and state in ("done", "failed"):
                note = f"Ignored: {call.tool} has no parameter {', '.join(call.ignored)}."
                result = replace(result, output=f"{result.output}\n{note}")
            self._must_hear |= result.warned
            self._left -= len(result.output.encode())
            answer = self._applier.timeline.answer(call, state, result, decision.said)
            self.results.append((call, answer))

    @property
    def wrote_without_trouble(self) -> bool:
        kinds = {self._planner.kind(call) for call, _ in self.results}
        return kinds == {"write"} and not (self._troubled or self._must_hear)

    def _paths(self, call: Call) -> set[str]:
        paths = set()
        for path in filter(None, (call.arguments.get("path"), call.arguments.get("to"))):
            try:
                paths.add(self._planner.workspace.admit(path))
            except (Problem, OSError):
                paths.add(path)
        return paths

    def _reason_to_skip(self, call: Call) -> str:
        kind = "" if call.fault else self._planner.kind(call)
        if self.ending and self.ending.outcome == "question":
            return "the user has not answered your question yet"
        if self._troubled and (kind == "run" or call.tool == "attempt_completion"):
            return "an earlier call did not go through"
        if self._must_hear and call.tool == "attempt_completion":
            return "you should first read the results above"
        if kind == "write" and self._paths(call) & self._spoilt:
            return "an earlier change to that file did not go through"
        if self._troubled and call.tool == "delete_file" and self._spoilt:
            return "a write that may replace this file did not go through"
        if kind == "read" and self._left < _MIN_OUTPUT:
            return "the context has no room for more now. Ask for it in your next reply"
        return ""

    def _access(self) -> ToolAccess:
        return self._planner.access(max(min(self._limit, self._left), _MIN_OUTPUT))

    async def _carry_out(self, call: Call, following: list[Call]) -> tuple[Result, Decision]:
        access = self._access()
        merged: Edit | None = None
        while True:
            if not merged:
                planned = await self._planner.plan(call, access, self._aids)
            if isinstance(planned, Result):
                if planned.offer and not (self._planner.read_only or self._approvals.drafting):
                    planned = await self._offer(call, planned, planned.offer)
                return planned, Decision(True)
            decision = await self._decide(call, merged or planned, following)
            if not decision.approved:
                reason = f" They said: {decision.said}" if decision.said else ""
                reason += discussion.recap(self._planner.context.history.task_events, call.id)
                return Result(f"The user rejected this, so nothing was done.{reason}"), decision
            if isinstance(planned, SecretRead):
                access.secrets_allowed = True
                continue
            final = decision.edited or merged or planned
            assert not isinstance(final, SecretRead | Trust | FileChange)
            try:
                result = await self._applier.apply(call.id, final, access.limit)
            except Stale as stale:
                if isinstance(final, Edit):
                    merged = await asyncio.to_thread(rebased, final, self._planner.workspace)
                if merged and merged.after == merged.before:
                    return Result(f"The user has just made this change to {merged.path}."), decision
                if merged:
                    continue
                # The model wrote a whole file from the old text; an edit can be placed afresh.
                if isinstance(planned, Edit) and call.tool != "replace_in_file":
                    known = {planned.path: version(planned.before or "")}
                    return Result(f"{stale} Read it again, then edit it.", False, known), decision
                continue
            told = await asyncio.to_thread(_with_notes, result, planned, final, access.limit)
            if decision.comments:
                words = f"{told.output}\nThe user approved it, with comments:\n{decision.said}"
                told = replace(told, output=words, warned=True)
            return self._approvals.trials.landed(call.id, final, told), decision

    async def _offer(self, call: Call, result: Result, command: Proposal) -> Result:
        try:
            decision = await self._decide(call, command, [])
        except Unattended:  # the task is done, so an offer that nobody can take is no failure
            return result
        if decision.approved and isinstance(final := decision.edited or command, Command):
            ran = await self._applier.apply(call.id, final, self._limit)
            return replace(result, output=f"{result.output} They ran {final.command}\n{ran.output}")
        return result

    async def _decide(self, call: Call, proposal: Proposal, following: list[Call]) -> Decision:
        is_news = self._later.pop(call.id, None) != proposal
        approvals = self._approvals
        if is_news and self._planner.kind(call) == "write" and not approvals.drafting:
            is_reviewed = approvals.asks(proposal)
            if is_reviewed or approvals.trials.on:
                self._later = await self._preview(proposal, following)
            await approvals.trials.begin({call.id: proposal, **self._later}, wait=not is_reviewed)
        return await self._approvals.decide(Review(call.id, proposal, tuple(self._later.items())))

    async def _preview(self, current: Proposal, following: list[Call]) -> dict[str, Proposal]:
        """The writes that come next, planned as if each before them were approved."""
        access, later = self._access(), {}
        access.assume(current)
        for call in takewhile(lambda call: self._planner.kind(call) == "write", following):
            if self._reason_to_skip(call):
                continue
            try:
                planned = await self._planner.plan(call, access, self._aids)
            except (Problem, OSError):
                continue  # it is reported in its turn
            if not isinstance(planned, Result):
                access.assume(planned)
                later[call.id] = planned
        return later


def _with_notes(result: Result, planned: Proposal, final: Proposal, limit: int) -> Result:
    """Tell the model what really landed, and what is wrong with it."""
    if (
        isinstance(planned, Command)
        and isinstance(final, Command)
        and final.command != planned.command
    ):
        note = f"The user changed the command to: {final.command}"
        return replace(result, output=f"{note}\n{result.output}", warned=True)
    if not isinstance(planned, Edit) or not isinstance(final, Edit):
        return result
    if final.after != planned.after:
        changes = Output()
        changes.add(
            diffs.compare(textfile.plain(planned.after), textfile.plain(final.after)).as_text(1)
        )
        note = f"The user changed your version first. Keep their changes:\n{changes.digest(limit)}"
        return replace(result, output=f"{result.output} {note}", warned=True)
    doubts = [w for w in planned.warnings if w not in (*planned.repairs, *planned.unsaid)]
    notes = [*planned.repairs, "Warning:", *doubts] if doubts else planned.repairs
    return replace(result, output=" ".join([result.output, *notes]), warned=bool(doubts))
