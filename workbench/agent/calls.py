"""Carrying out a reply's calls, in order: plan, review, apply."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from itertools import takewhile

from workbench.agent import checks, discussion, edit_checks, planner, web_pages
from workbench.agent.job import Job
from workbench.context.working_set import output_bytes
from workbench.dialects.spec import Call
from workbench.edits import diffs
from workbench.edits.blocks import FORM
from workbench.events import CallState, TaskEnded, ToolResult, Waiting, new_id
from workbench.mcp import servers
from workbench.problem import Problem, explain
from workbench.review.permissions import Decision, Review, Unattended
from workbench.review.proposals import (
    Command,
    Edit,
    Fetch,
    McpCall,
    OutsideRead,
    Proposal,
    SecretRead,
    StopJob,
    Write,
)
from workbench.shell.output import Output
from workbench.tools import read_file
from workbench.tools.read_file import JOB_PREFIX
from workbench.tools.tool import Result, ToolAccess
from workbench.undo.writes import Stale
from workbench.workspace import textfile

_OUTPUT_SHARE = 0.6  # of the room, for one result
_REPLY_SHARE = 0.75  # and for all the results of one reply
_MIN_OUTPUT = 600
_FORMATTED = 1500  # bytes about a formatter's changes
_PAGE_BYTES = 8000  # of a web page at a time
_EDITING = ("write_to_file", "replace_in_file", "replace_definition")


SubTask = Callable[[str, str], Awaitable[Result]]
"""Answers a question in a fresh context, given the id of the call that asks it."""


class CallRun:
    def __init__(self, job: Job, sub_task: SubTask) -> None:
        self._job, self._sub_task = job, sub_task
        self._patches: dict[str, tuple[str, str] | None] = {}  # each one's failing part, if any
        self.results: list[tuple[Call, ToolResult]] = []
        self.ending: TaskEnded | None = None
        self._failed_paths: set[str] = set()  # of the writes that failed or were rejected
        self._is_held_up = False  # by a rejection, or by a write that did not go through
        self._later: dict[str, Proposal] = {}
        self._calls: list[Call] = []
        self._originals: dict[str, str | None] = {}  # each file's text before this reply
        self._reformatted: dict[str, str] = {}  # what the formatter changed, by call id
        self._limit, self._left = output_bytes(job.context, _OUTPUT_SHARE, _REPLY_SHARE)

    async def run(self, calls: list[Call]) -> None:
        calls = self._calls = calls[:]
        for at, call in enumerate(calls):
            state: CallState
            decision = Decision(True)
            try:
                await self._check_patch(call, calls)
                if why := self._reason_to_skip(call):
                    state, result = "skipped", Result(f"Skipped, because {why}.")
                else:
                    result, decision = await self._carry_out(call, calls[at + 1 :])
                    state = (
                        "rejected" if not decision.approved else "done" if result.ok else "failed"
                    )
            except (Problem, OSError) as error:
                state, result = "failed", Result(explain(error))
                if call.tool in _EDITING and not call.fault:
                    result = await asyncio.to_thread(
                        edit_checks.refusal, self._job.context.history, call, result, self._access()
                    )
            if state == "failed" and self._job.context.model.guided:
                result = replace(result, output=_with_the_form_of_a_diff(result.output))
            is_write = self._job.kind_of(call.tool) == "write"
            if state != "done":
                # A call that could not be read may have been meant as a write.
                self._is_held_up |= is_write or state == "rejected" or bool(call.fault)
                if is_write:
                    self._failed_paths |= self._paths(call)
                    self._later.clear()
            elif result.ends:
                text = call.arguments.get("result") or call.arguments.get("question", "")
                self.ending = TaskEnded(result.ends, text, result.options)
            if call.ignored and state in ("done", "failed"):
                note = f"Ignored: {call.tool} has no parameter {', '.join(call.ignored)}."
                result = replace(result, output=f"{result.output}\n{note}")
            self._left -= len(result.output.encode())
            answer = self._job.timeline.answer(call, state, result, decision.said)
            self.results.append((call, answer))
            if parts := [Call(new_id(), call.tool, arguments) for arguments in result.stands_for]:
                calls[at + 1 : at + 1] = parts
                self._job.timeline.add_calls(parts)

    @property
    def wrote_without_trouble(self) -> bool:
        """A write that changes nothing is trouble, unless it only repeats one of this reply."""
        written = {call.subject for call, result in self.results if not result.unchanged}
        return all(
            self._job.kind_of(call.tool) == "write"
            and result.ok
            and not result.warned
            and call.subject in written
            for call, result in self.results
        )

    def _paths(self, call: Call) -> set[str]:
        paths = set()
        for path in filter(None, (call.arguments.get("path"), call.arguments.get("to"))):
            try:
                paths.add(self._job.target.workspace.admit(path))
            except (Problem, OSError):
                paths.add(path)
        return paths

    def _reason_to_skip(self, call: Call) -> str:
        kind = "" if call.fault else self._job.kind_of(call.tool)
        if self.ending and self.ending.outcome == "question":
            return "the user has not answered your question yet"
        if self._is_held_up and (kind == "run" or call.tool == "attempt_completion"):
            return "an earlier call did not go through"
        if kind == "write" and self._paths(call) & self._failed_paths:
            return "an earlier change to that file did not go through"
        if call.tool == "delete_file" and self._failed_paths:
            return "a write that may replace this file did not go through"
        return ""

    def _access(self) -> ToolAccess:
        return self._job.tool_access(max(min(self._limit, self._left), _MIN_OUTPUT))

    async def _check_patch(self, call: Call, calls: list[Call]) -> None:
        """No file of a patch is offered unless all of them apply."""
        is_first = call.group not in self._patches
        if call.group and is_first:
            patch = [other for other in calls if other.group == call.group]
            self._patches[call.group] = await planner.failing_part(self._job, patch, self._access())
        if failing := self._patches.get(call.group):
            name, why = failing
            raise Problem(
                f"No file of the patch was changed. In {name}: {why}"
                if is_first
                else f"The patch's part for {name} failed. So this part was not applied either."
            )

    async def _plan(self, call: Call, access: ToolAccess) -> Result | Proposal:
        if self._job.kind_of(call.tool) == "read" and self._left < _MIN_OUTPUT:
            raise Problem("The context has no room for more now. Ask for it in your next reply.")
        planned = await planner.plan(self._job, call, access)
        if isinstance(planned, Edit):
            checked = await edit_checks.checked(self._job, planned, call, access)
            return await self._formatted(call, checked) if isinstance(checked, Edit) else checked
        if isinstance(planned, Result) and planned.sub_task:
            return await self._sub_task(call.id, planned.sub_task)
        if isinstance(planned, Result) and (wait := planned.awaits):
            path = f"{JOB_PREFIX}{wait.job.number}"
            self._job.timeline.emit(Waiting(f"waiting for {path}"))
            note = "" if await wait.job.until(wait.text, wait.seconds) else "The wait timed out. "
            return Result(note + read_file.job_state(path, access))
        return planned

    async def _formatted(self, call: Call, edit: Edit) -> Edit | Result:
        """Only a reply's last write to a file, since a later one may quote this one's text."""
        original = self._originals.setdefault(edit.path, edit.before)
        later = self._calls[self._calls.index(call) + 1 :]
        if any(self._job.kind_of(c.tool) == "write" and edit.path in self._paths(c) for c in later):
            return edit
        final = await self._job.formatting.formatted(edit, original)
        if final.after == final.before:
            return Result(f"Once formatted, {edit.path} has this content already.", unchanged=True)
        if final.after != edit.after:
            self._reformatted[call.id] = await asyncio.to_thread(
                _difference, edit, final, _FORMATTED
            )
        return final

    async def _apply(
        self, call_id: str, proposal: Write | Command | StopJob | McpCall, limit: int
    ) -> Result:
        """Apply one approved call."""
        job = self._job
        if isinstance(proposal, StopJob):
            await job.processes.background[proposal.number].stop()
            return Result(f"Stopped {JOB_PREFIX}{proposal.number}.")
        if isinstance(proposal, McpCall):
            job.timeline.emit(Waiting(f"waiting for the MCP server {proposal.server}"))
            server = servers.find(job.servers, proposal.server, proposal.tool)
            text, ok = await server.call(proposal.tool, proposal.arguments, proposal.uri)
            output = Output(keeps_whole=True)
            output.add(text)
            return Result(job.context.shelf.digest(output, limit), ok)
        if isinstance(proposal, Command):
            return await job.target.run(call_id, proposal, limit)
        return await job.target.write(call_id, proposal, job.trials.changes_of(call_id, proposal))

    async def _carry_out(self, call: Call, following: list[Call]) -> tuple[Result, Decision]:
        access = self._access()
        merged: Edit | None = None
        while True:
            if not merged:
                planned = await self._plan(call, access)
            if isinstance(planned, Result):
                job = self._job
                if planned.offer and not job.planning and job.target.needs_review(planned.offer):
                    planned = await self._offer(call, planned, planned.offer)
                return planned, Decision(True)
            decision = await self._decide(call, merged or planned, following)
            if not decision.approved:
                reason = f" They said: {decision.said}" if decision.said else ""
                reason += discussion.recap(self._job.context.history.task_events, call.id)
                return Result(f"The user rejected this, so nothing was done.{reason}"), decision
            if isinstance(planned, SecretRead | OutsideRead):
                access.allowed = planned
                continue
            if isinstance(planned, Fetch):
                return await self._fetch(planned, access.limit), decision
            final = decision.edited or merged or planned
            assert isinstance(final, Write | Command | StopJob | McpCall)
            await checks.run_tests_before(self._job, final)
            try:
                result = await self._apply(call.id, final, access.limit)
            except Stale as stale:
                if isinstance(final, Edit):
                    merged = await asyncio.to_thread(
                        planner.rebased, final, self._job.target.workspace
                    )
                if merged and merged.after == merged.before:
                    return Result(f"The user has just made this change to {merged.path}."), decision
                if merged:
                    continue
                # The model wrote a whole file from the old text; an edit can be placed afresh.
                if isinstance(planned, Edit) and call.tool != "replace_in_file":
                    raise Problem(f"{stale} Read it again, then edit it.") from None
                continue
            told = await asyncio.to_thread(_with_notes, result, planned, final, access.limit)
            if changes := self._reformatted.get(call.id):
                told = replace(told, output=f"{told.output}\nThe formatter's changes:\n{changes}")
            if decision.comments:
                words = f"{told.output}\nThe user approved it, with comments:\n{decision.said}"
                told = replace(told, output=words, warned=True)
            return self._job.trials.record_applied(call.id, final, told), decision

    async def _fetch(self, page: Fetch, limit: int) -> Result:
        async def may_follow(onward: Fetch) -> bool:
            return (await self._decide(Call(new_id(), ""), onward, [])).approved

        self._job.timeline.emit(Waiting(f"fetching a page from {page.site}"))
        output = Output(keeps_whole=True)
        text, room = await web_pages.text(page, may_follow), min(limit - 200, _PAGE_BYTES)
        await asyncio.to_thread(output.add, text)
        first = await asyncio.to_thread(read_file.page, page.url, text, 0, 0, room)
        more = f" Use read_file or search_files, with path {self._job.context.shelf.keep(output)}"
        return Result(f"{first}{more * bool(first.note)}")

    async def _offer(self, call: Call, result: Result, command: Proposal) -> Result:
        try:
            decision = await self._decide(call, command, [])
        except Unattended:  # the task is done, so an offer that nobody can take is no failure
            return result
        if decision.approved and isinstance(final := decision.edited or command, Command):
            ran = await self._apply(call.id, final, self._limit)
            return replace(result, output=f"{result.output} They ran {final.command}\n{ran.output}")
        return result

    async def _decide(self, call: Call, proposal: Proposal, following: list[Call]) -> Decision:
        job = self._job
        if not job.target.needs_review(proposal):
            return job.approvals.wave_through(Review(call.id, proposal), "draft")
        if isinstance(proposal, Fetch) and job.target.tests_in_sandbox:
            return await job.approvals.offer(Review(call.id, proposal))  # No rule opens a draft.
        is_new = self._later.pop(call.id, None) != proposal
        if is_new and isinstance(proposal, Write):
            is_asked = job.asks_about(proposal)
            if is_asked or job.trials.on:
                self._later = await self._preview(proposal, following)
            await job.trials.begin({call.id: proposal, **self._later}, wait=not is_asked)
        return await job.approvals.decide(Review(call.id, proposal, tuple(self._later.items())))

    async def _preview(self, current: Proposal, following: list[Call]) -> dict[str, Proposal]:
        """The writes that come next, planned as if each before them were approved."""
        access, later = self._access(), {}
        access.assume(current)
        for call in takewhile(lambda call: self._job.kind_of(call.tool) == "write", following):
            if self._reason_to_skip(call):
                continue
            try:
                planned = await self._plan(call, access)
            except (Problem, OSError):
                continue  # it is reported in its turn
            if not isinstance(planned, Result) and self._job.target.needs_review(planned):
                access.assume(planned)
                later[call.id] = planned
        return later


def _with_the_form_of_a_diff(refusal: str) -> str:
    """A brief prompt only names the tool, so a refusal that points to it must show its form.

    Where the edit of the examples would do as well, a second form only gets mixed with it.
    """
    has_another_way = "replace_definition" in refusal
    is_needed = "replace_in_file" in refusal and FORM not in refusal and not has_another_way
    return f"{refusal}\n\nThe diff of replace_in_file is:\n{FORM}" if is_needed else refusal


def _difference(one: Edit, other: Edit, limit: int) -> str:
    changes = Output()
    changes.add(diffs.compare(textfile.plain(one.after), textfile.plain(other.after)).as_text(1))
    return changes.digest(limit)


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
        changes = _difference(planned, final, limit)
        note = f"The user changed your version first. Keep their changes:\n{changes}"
        return replace(result, output=f"{result.output} {note}", warned=True)
    doubts = [w for w in planned.warnings if w not in planned.repairs]
    notes = [*planned.repairs, "Warning:", *doubts] if doubts else planned.repairs
    return replace(result, output=" ".join([result.output, *notes]), warned=bool(doubts))
