"""Carrying out a reply's calls, in order: plan, review, apply."""

import asyncio
from dataclasses import dataclass, field, replace
from itertools import takewhile

from msgspec.structs import replace as changed

from workbench.agent import applying
from workbench.agent.permissions import Decision, Review, Unattended
from workbench.context import budget
from workbench.dialects import asking
from workbench.dialects.draft import CUT_OFF
from workbench.dialects.spec import Call
from workbench.events import Approved, CallState, Proposed, ToolResult
from workbench.mcp import servers
from workbench.problem import Problem, explain
from workbench.session.conversation import Conversation
from workbench.tools.new_content import SentBack
from workbench.tools.proposals import Command, Edit, McpCall, Proposal, SecretRead, Trust
from workbench.tools.tool import Result, ToolAccess, version
from workbench.workspace import diffs, textfile
from workbench.workspace.output import Output
from workbench.workspace.writes import Stale

_OUTPUT_SHARE = 0.6  # of the room, for one result
_REPLY_SHARE = 0.75  # and for all the results of one reply
_MIN_OUTPUT = 600
_PLAN_MODE = "Plan mode is on: you can only read. Describe your plan in plain text."


@dataclass
class TaskMemory:
    """What the checks remember from one reply of a task to the next."""

    sent_back: set[str] = field(default_factory=set)
    code: list[tuple[str, str]] = field(default_factory=list)


class CallRun:
    def __init__(self, conversation: Conversation, calls: list[Call], memory: TaskMemory) -> None:
        self._conversation, self._calls, self._memory = conversation, calls, memory
        self._tools = conversation.tools()
        self.results: list[tuple[Call, ToolResult]] = []
        self.ending: tuple[Call, Result] | None = None
        self._spoilt: set[str] = set()  # the paths of the calls that did not go through
        self._troubled = self._must_hear = False
        self._shown: dict[str, Proposal] = {}
        self._later: dict[str, Proposal] = {}
        self._sent_back = frozenset(memory.sent_back)
        room = budget.room(conversation.model.window)
        spare = room - conversation.meter.of_request(conversation.prompt().request([], ()))
        self._limit = max(conversation.meter.bytes_for(spare * _OUTPUT_SHARE), _MIN_OUTPUT)
        self._left = max(conversation.meter.bytes_for(spare * _REPLY_SHARE), self._limit)
        memory.code += [
            (c.arguments["path"], c.arguments.get("content") or c.arguments.get("diff", ""))
            for c in calls
            if self._kind(c) == "write" and not c.fault
        ]

    @property
    def writes(self) -> bool:
        return any(self._kind(call) == "write" for call in self._calls)

    async def run(self) -> None:
        for at, call in enumerate(self._calls):
            state: CallState
            correction = ""
            try:
                if why := self._reason_to_skip(call):
                    state, result = "skipped", Result(f"Skipped, because {why}.")
                else:
                    result, decision = await self._carry_out(call, self._calls[at + 1 :])
                    state = (
                        "rejected" if not decision.approved else "done" if result.ok else "failed"
                    )
                    correction = decision.reason
            except (Problem, OSError) as error:
                state, result = "failed", Result(explain(error))
                if isinstance(error, SentBack):
                    self._memory.sent_back.add(error.name)
            if state != "done":
                self._troubled = True
                if self._kind(call) == "write":
                    self._spoilt |= self._paths(call)
                    self._later.clear()
            elif result.ends:
                self.ending = call, result
            self._left -= len(result.output.encode())
            answer = self._conversation.answer(call, state, result.output, result.seen, correction)
            self.results.append((call, answer))

    def _kind(self, call: Call) -> str:
        return self._tools[call.tool].kind if call.tool in self._tools else ""

    def _paths(self, call: Call) -> set[str]:
        paths = set()
        for path in filter(None, (call.arguments.get("path"), call.arguments.get("to"))):
            try:
                paths.add(self._conversation.workspace.admit(path))
            except (Problem, OSError):
                paths.add(path)
        return paths

    def _reason_to_skip(self, call: Call) -> str:
        kind = "" if call.fault else self._kind(call)
        if self.ending and self.ending[1].ends == "question":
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

    def _view(self) -> ToolAccess:
        conversation = self._conversation
        return ToolAccess(
            conversation.workspace,
            limit=max(min(self._limit, self._left), _MIN_OUTPUT),
            seen=conversation.history.seen,
            jobs=conversation.jobs.background,
            task=conversation.history.task_text,
            checks=conversation.model.profile.uses("checks"),
            mending=conversation.model.needs("mending"),
            excerpts=conversation.history.excerpts,
            sent_back=self._sent_back,
            other_code=self._memory.code,
        )

    def _plan(self, call: Call, view: ToolAccess) -> Result | Proposal:
        if call.fault:
            raise Problem(self._correct_form(call))
        if self._conversation.planning and self._kind(call) in ("write", "run"):
            raise Problem(_PLAN_MODE)
        planned = self._tools[call.tool].plan(call.arguments, view)
        if isinstance(planned, Edit) and call.warning:
            return changed(planned, warnings=(*planned.warnings, call.warning))
        if isinstance(planned, McpCall):
            servers.find(self._conversation.servers, planned)
        return planned

    def _correct_form(self, call: Call) -> str:
        if call.fault == CUT_OFF:
            return f"{CUT_OFF} Send it again, whole. Split a long file into smaller ones."
        dialect = self._conversation.model.dialect
        if call.tool in self._tools:
            return f"{call.fault} Write it as:\n{asking.form(dialect, self._tools[call.tool].spec)}"
        example = asking.form(dialect, self._tools["read_file"].spec)
        return f"{call.fault} The tools are {', '.join(self._tools)}. For example:\n{example}"

    async def _carry_out(self, call: Call, following: list[Call]) -> tuple[Result, Decision]:
        conversation, view = self._conversation, self._view()
        while True:
            planned = await asyncio.to_thread(self._plan, call, view)
            if isinstance(planned, Result):
                if planned.offer and not conversation.planning:
                    planned = await self._offer(call, planned, planned.offer)
                return planned, Decision(True)
            assert not isinstance(planned, Trust)
            decision = await self._decide(call, planned, following)
            if not decision.approved:
                reason = f" They said: {decision.reason}" if decision.reason else ""
                return Result(f"The user rejected this, so nothing was done.{reason}"), decision
            if isinstance(planned, SecretRead):
                view.secrets_allowed = True
                continue
            final = decision.edited or planned
            assert not isinstance(final, SecretRead | Trust)
            try:
                result = await applying.apply(conversation, call.id, final, view.limit)
            except Stale as stale:
                # The model wrote a whole file from the old text; an edit can be placed afresh.
                if isinstance(planned, Edit) and call.tool != "replace_in_file":
                    known = {planned.path: version(planned.before or "")}
                    return Result(f"{stale} Read it again, then edit it.", False, known), decision
                continue
            return self._with_notes(result, planned, final, view.limit), decision

    async def _offer(self, call: Call, result: Result, command: Proposal) -> Result:
        try:
            decision = await self._decide(call, command, [])
        except Unattended:  # the task is done, so an offer that nobody can take is no failure
            return result
        if decision.approved and isinstance(final := decision.edited or command, Command):
            ran = await applying.apply(self._conversation, call.id, final, self._limit)
            return replace(result, output=f"{result.output} They ran {final.command}\n{ran.output}")
        return result

    async def _decide(self, call: Call, proposal: Proposal, following: list[Call]) -> Decision:
        conversation = self._conversation
        self._show(call.id, proposal)
        if conversation.permissions.allows(proposal):
            conversation.emit(Approved(call.id, "rule"))
            return Decision(True)
        if self._later.pop(call.id, None) != proposal and self._kind(call) == "write":
            self._later = await asyncio.to_thread(self._preview, proposal, following)
        for call_id, later in self._later.items():
            self._show(call_id, later)
        decision = await conversation.reviewer(
            Review(call.id, proposal, tuple(self._later.items()))
        )
        if decision.approved:
            self._show(call.id, decision.edited or proposal)
            conversation.emit(Approved(call.id, "user"))
        return decision

    def _show(self, call_id: str, proposal: Proposal) -> None:
        if self._shown.get(call_id) != proposal:
            self._shown[call_id] = proposal
            self._conversation.emit(Proposed(call_id, proposal))

    def _preview(self, current: Proposal, following: list[Call]) -> dict[str, Proposal]:
        """The writes that come next, planned as if each before them were approved."""
        view, later = self._view(), {}
        view.assume(current)
        for call in takewhile(lambda call: self._kind(call) == "write", following):
            try:
                planned = None if self._reason_to_skip(call) else self._plan(call, view)
            except (Problem, OSError):
                continue  # it is reported in its turn
            if planned and not isinstance(planned, Result):
                view.assume(planned)
                later[call.id] = planned
        return later

    def _with_notes(self, result: Result, planned: Proposal, final: Proposal, limit: int) -> Result:
        """Tell the model what really landed, and what is wrong with it."""
        if isinstance(planned, Command) and isinstance(final, Command) and final != planned:
            note = f"The user changed the command to: {final.command}"
            self._must_hear = True
            return replace(result, output=f"{note}\n{result.output}")
        if isinstance(planned, Edit) and isinstance(final, Edit) and final.after != planned.after:
            changes = Output()
            changes.add(
                diffs.compare(textfile.plain(planned.after), textfile.plain(final.after)).as_text(1)
            )
            note = (
                f"The user changed your version first. Keep their changes:\n{changes.digest(limit)}"
            )
        elif isinstance(planned, Edit) and planned.warnings:
            note = f"Warning: {' '.join(planned.warnings)}"
        else:
            return result
        self._must_hear = True
        return replace(result, output=f"{result.output} {note}")
