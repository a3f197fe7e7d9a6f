"""Asking afresh until a fix mends a test. A weak model that is told its mistake only varies it.

Only a test may pick the reply. One that is picked for merely changing something does harm.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from workbench.agent import checks, conversions, planner
from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.context import gathering, side_requests
from workbench.events import Reply, Shown, new_id
from workbench.problem import Problem, explain
from workbench.review.proposals import Edit
from workbench.verify.project_tools import is_test
from workbench.verify.test_runs import TestRun
from workbench.workspace.changes import Change

TRIES = 8
_RESULT_BYTES = 1000
_TASK_LETTERS = 600
_WAYS = (
    "Say which line is wrong, then fix it.",
    "The fault may be in another function. Find it, then fix it.",
    "Say what the test expects and what the code does, then fix the code.",
)

Another = Callable[[str], Awaitable[Reply]]
"""Discards the last reply, tells the user why, and asks again with other sampling."""


def applies(job: Job, reply: Reply) -> bool:
    """Whether the reply goes for a failure that it was shown, and its code may run unread.

    A model that calls well may need several steps for a fix, so its tries go back as verdicts.
    """
    message = job.timeline.history.messages[-1]
    model = job.context.model
    if not (message.shows_a_failure and model.guided and model.profile.uses("resampling")):
        return False
    paths = [call.subject for call in reply.calls if job.kind_of(call) == "write"]
    may_run = (
        job.trials.on or job.target is not job.real or job.approvals.permissions.allows_all_writes()
    )
    return may_run and any(path in message.shown_files or is_test(path) for path in paths)


async def best(job: Job, reply: Reply, another: Another, aids: Sequence[Aid]) -> Reply | None:
    """The first reply that mends a test, or else the one given.

    None if the one given cannot be applied, since its refusal will tell more than a fresh try.
    """
    try:
        changes = await _changes(job, reply, aids)
    except (Problem, OSError):
        return None
    if not (before := await _tests(job, [])) or before.ok:
        return reply
    candidate, tries, why = reply, 1, ""
    while not await _mends(job, changes, before):
        if tries == TRIES:
            return reply
        await _change_the_view(job, tries, why, before)
        tries += 1
        notice = f"That fixes no test, so the model is asked afresh ({tries} of {TRIES})."
        candidate = await another(notice)
        try:
            changes, why = await _changes(job, candidate, aids), ""
        except (Problem, OSError) as error:
            changes, why = [], explain(error)
    return candidate if candidate is reply or await _user_wants_the_fix(job) else reply


async def _user_wants_the_fix(job: Job) -> bool:
    """A test may have been red all along, and its fix must not displace what the user wants."""
    if job.config.tests_must_pass:
        return True
    question = (
        f"The user said:\n{job.timeline.history.task_text[-_TASK_LETTERS:]}\n\n"
        "Does the user want the failing test fixed, or something else?"
    )
    return await side_requests.choose(job.context, question, ["fix", "other"]) != "other"


async def _change_the_view(job: Job, tries: int, why: str, before: TestRun) -> None:
    """The fault may be in code that is not shown yet, so every other try brings the next best."""
    timeline = job.timeline
    if tries % 2 == 0 and job.context.model.profile.uses("handover"):
        failure = gathering.Failure(before, job.context.covered)
        for given in await asyncio.to_thread(gathering.next_best, job.context, failure):
            timeline.emit(Shown(new_id(), given))
    way = _WAYS[(tries - 1) % len(_WAYS)]
    timeline.nudge(f"Try {tries} fixed no test. {why[:_RESULT_BYTES] or way}")


async def _mends(job: Job, changes: list[Change], before: TestRun) -> bool:
    """Other failures may be another matter, so fewer are enough."""
    if not changes or not (after := await _tests(job, changes)):
        return False
    return after.ok or frozenset() < after.failing < before.failing


async def _changes(job: Job, reply: Reply, aids: Sequence[Aid]) -> list[Change]:
    """A reply's edits as the aids would repair them. Edits to tests would prove nothing."""
    changes, access = list[Change](), job.tool_access(_RESULT_BYTES)
    for call in reply.calls:
        if job.kind_of(call) == "write":
            edit = await planner.plan(job, call, access, aids)
            if isinstance(edit, Edit) and not is_test(edit.path):
                access.assume(edit)
                changes += await asyncio.to_thread(conversions.to_changes, edit, access.workspace)
    return changes


async def _tests(job: Job, changes: list[Change]) -> TestRun | None:
    with suppress(Problem, OSError):  # There is no sandbox.
        return await checks.quick_run(job, changes, sealed=True)
    return None
