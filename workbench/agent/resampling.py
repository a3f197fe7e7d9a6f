"""Asking afresh until a fix mends a test. A weak model that is told its mistake only varies it.

Only a test may pick the reply. One that is picked for merely changing something does harm.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from workbench.agent import checks, conversions, line_fixes, planner
from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.context import gathering, side_requests
from workbench.context.streaming import TOO_SLOW, WriteLimit
from workbench.events import Attachment, Reply, Shown, UserMessage, new_id
from workbench.problem import Problem, explain
from workbench.review.proposals import Edit
from workbench.verify.project_tools import is_test
from workbench.verify.test_runs import TestRun
from workbench.workspace.changes import Change

TRIES = 8
WRITE_SECONDS = 20
_RESULT_BYTES = 1000
_LOG_CHARACTERS, _TASK_LETTERS = 4000, 600
_WAYS = (
    "Say which line is wrong, then fix it.",
    "The fault may be in another function. Find it, then fix it.",
    "Say what the test expects and what the code does, then fix the code.",
)

Another = Callable[[str], Awaitable[Reply]]
"""Discards the last reply, tells the user why, and asks again with other sampling."""


def applies(job: Job, reply: Reply) -> bool:
    """Whether the reply goes for a failure that it was shown, and other tries may replace it."""
    shown = job.timeline.history.messages[-1].shown_files
    paths = [call.subject for call in reply.calls if job.kind_of(call) == "write"]
    is_for_it = _was_too_slow(reply) or any(path in shown or is_test(path) for path in paths)
    return is_for_it and _is_allowed(job)


def write_limit(job: Job) -> WriteLimit | None:
    """A slow rewrite of suspect code gives way to tries at single lines, which are quicker."""
    paths = {suspect.piece.path for suspect in line_fixes.suspects(job)}
    return WriteLimit(WRITE_SECONDS, paths) if paths and _is_allowed(job) else None


def _was_too_slow(reply: Reply) -> bool:
    return any(call.warning == TOO_SLOW for call in reply.calls)


def _is_allowed(job: Job) -> bool:
    """The tries run unread. A model that calls well may need several steps, so it gets verdicts."""
    message, model = job.timeline.history.messages[-1], job.context.model
    if not (message.shows_a_failure and model.guided and model.profile.uses("resampling")):
        return False
    permissions = job.approvals.permissions
    return job.trials.on or job.target is not job.real or permissions.allows_all_writes()


async def best(job: Job, reply: Reply, another: Another, aids: Sequence[Aid]) -> Reply | None:
    """The first reply that mends a test, or else the one given.

    None if the one given cannot be applied, since its refusal will tell more than a fresh try.
    """
    if not (before := await _tests(job, [])) or before.ok:
        return reply
    changes, refusal = await _changes(job, reply, aids)
    was_cut = _was_too_slow(reply)
    if await _mended(job, changes, before) or (was_cut and not await _is_the_task(job)):
        return reply
    if found := await _best_line_fix(job, before, aids):
        found = replace(reply, id=found.id, parts=found.parts, thinking="")
    elif refusal:
        return None
    else:
        found = await _afresh(job, before, another, aids)
    if found and (was_cut or await _is_the_task(job)):
        job.timeline.notify("The first try fixed no test, so here is one that does.")
        return found
    job.timeline.notify("No other try did better, so here is the first.", "warning")
    return reply


async def _is_the_task(job: Job) -> bool:
    """A test may have been red all along, and its fix must not displace what the user wants."""
    if job.config.tests_must_pass:
        return True
    question = (
        f"The user said:\n{job.timeline.history.task_text[-_TASK_LETTERS:]}\n\n"
        "Does the user want the failing test fixed, or something else?"
    )
    return await side_requests.choose(job.context, question, ["fix", "other"]) != "other"


async def _afresh(job: Job, before: TestRun, another: Another, aids: Sequence[Aid]) -> Reply | None:
    refusal = ""
    for tries in range(1, TRIES):
        await _change_the_view(job, tries, refusal, before)
        notice = f"That fixes no test, so the model is asked afresh ({tries + 1} of {TRIES})."
        candidate = await another(notice)
        changes, refusal = await _changes(job, candidate, aids)
        if await _mended(job, changes, before):
            return candidate
    return None


async def _best_line_fix(job: Job, before: TestRun, aids: Sequence[Aid]) -> Reply | None:
    """Among so many tries one may mend a test by chance, so only a green run ends them."""
    found, fewest = None, len(before.failing)
    async for candidate in line_fixes.candidates(job):
        changes, _ = await _changes(job, candidate, aids)
        if after := await _mended(job, changes, before):
            if after.ok:
                return candidate
            if len(after.failing) < fewest:
                found, fewest = candidate, len(after.failing)
    return found


async def _change_the_view(job: Job, tries: int, why: str, before: TestRun) -> None:
    """The fault may be in code that is not shown yet, so every other try brings the next best."""
    timeline = job.timeline
    if tries % 2 == 0:
        log = Attachment("The tests fail", before.output[-_LOG_CHARACTERS:])
        asked = UserMessage("", "", timeline.history.task_text, (log,))
        found = await asyncio.to_thread(gathering.gather, job.context, asked, None)
        for given in found.message.attachments:
            if given.seen and not any(map(is_test, given.seen)):
                timeline.emit(Shown(new_id(), given))
    way = _WAYS[(tries - 1) % len(_WAYS)]
    timeline.nudge(f"Try {tries} fixed no test. {why[:_RESULT_BYTES] or way}")


async def _mended(job: Job, changes: list[Change], before: TestRun) -> TestRun | None:
    """The run, if it is better. Other failures may be another matter, so fewer are enough."""
    after = await _tests(job, changes) if changes else None
    return after if after and (after.ok or frozenset() < after.failing < before.failing) else None


async def _changes(job: Job, reply: Reply, aids: Sequence[Aid]) -> tuple[list[Change], str]:
    """A reply's edits as the aids would repair them, or else why they cannot be applied.

    Edits to tests would prove nothing, so they are left out.
    """
    changes, access = list[Change](), job.tool_access(_RESULT_BYTES)
    try:
        for call in (call for call in reply.calls if job.kind_of(call) == "write"):
            edit = await planner.plan(job, call, access, aids)
            if isinstance(edit, Edit) and not is_test(edit.path):
                access.assume(edit)
                changes += await asyncio.to_thread(conversions.to_changes, edit, access.workspace)
    except (Problem, OSError) as error:
        return [], explain(error)
    return changes, ""


async def _tests(job: Job, changes: list[Change]) -> TestRun | None:
    with suppress(Problem, OSError):  # There is no sandbox.
        return await checks.quick_run(job, changes, sealed=True)
    return None
