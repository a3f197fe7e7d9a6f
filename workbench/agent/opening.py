"""What goes with a user's message: the result of the tests, and the code that it is about."""

import asyncio
from contextlib import suppress
from datetime import date

from msgspec.structs import replace

from workbench.agent import checks
from workbench.agent.job import Job
from workbench.code import syntax
from workbench.context import gathering, shown_files
from workbench.events import Attachment, UserMessage
from workbench.problem import Problem
from workbench.verify.test_runs import TestRun, listed
from workbench.workspace.tree import Walk

_WAIT_SECONDS = 2  # for tests that the user did not name for this task
_SLOW_SECONDS = 8
_NEW_PROJECT = (
    "There is no code yet. For a new project, write all its files in one reply, with "
    "configuration, a build script and a README on features, layout, building and running."
)


async def message_for(job: Job, text: str, same_task: bool = False) -> UserMessage:
    """Raises a Problem, before anything has happened, if the message cannot be sent."""
    context = job.context
    message = await job.inbox.compose(text, same_task)
    await context.read_pace()
    if not {"handover", "map", "baseline"}.issubset(context.model.profile.aids_off):
        message = await _gathered(job, message)
    if not context.model.guided:
        message = replace(message, attachments=(*await _setting(job), *message.attachments))
    job.inbox.drop_held()
    return message


async def _setting(job: Job) -> list[Attachment]:
    """Facts that change, and so cannot stand in the fixed start. Nothing if the model has them."""
    command = await job.verifier.command(job.verifies_sealed)
    found = command or await job.verifier.command(sealed=True)
    files = Walk(job.context.workspace).files()
    has_code = await asyncio.to_thread(any, map(syntax.has_grammar, files))
    tried = "It runs by itself after each edit, and you get the result." * job.trials.on
    lines = [
        f"Today is {date.today()}. {'' if job.planning else _mode(job)}".strip(),
        found and f"{'Your work is checked' if command else 'The tests run'} with: {found}",
        tried * bool(command and job.target is job.real),
        f"You may also read in: {', '.join(job.config.folders)}" * bool(job.config.folders),
        _NEW_PROJECT * (not has_code),
    ]
    now = [Attachment("Setting", "\n".join(filter(None, lines)), kind="setting")]
    told = [one for one in shown_files.attachments(job.context.history) if one.kind == "setting"]
    return [] if now == told[-1:] else now


def _mode(job: Job) -> str:
    permissions = job.approvals.permissions
    if job.target is not job.real:
        return "You work in a copy, with no network: edits and commands need no approval."
    if permissions.approve == "all":
        return "Your edits and commands take effect unasked."
    return f"The user approves each {'edit and ' * (not permissions.allows_all_writes())}command."


async def _gathered(job: Job, message: UserMessage) -> UserMessage:
    context, is_asked = job.context, job.config.tests_must_pass
    run = await _first_run(job) if _tests_come_first(job, message) else None
    failure = gathering.Failure(run, is_asked) if run and not run.ok else None
    found = await asyncio.to_thread(gathering.gather, context, message, failure)
    # Noting lines takes a second, slower run, so it is only for a failure that is shown.
    limit = _SLOW_SECONDS if is_asked else _WAIT_SECONDS / 2
    if failure and found.shows_a_failure and failure.run.seconds < limit:
        with suppress(Problem, OSError):
            if run := await checks.quick_run(job, watch=True):
                covered = await asyncio.to_thread(run.suspects)
                failure = gathering.Failure(failure.run, is_asked, covered)
                return await asyncio.to_thread(gathering.gather, context, message, failure)
    return found


def _tests_come_first(job: Job, message: UserMessage) -> bool:
    has_a_log = any(not given.seen for given in message.attachments)
    is_new = message.id == message.task and not job.planning and not has_a_log
    return is_new and job.context.model.profile.uses("baseline")


async def _first_run(job: Job) -> TestRun | None:
    """A slow run goes on beside the model, and `late_failures` tells of it."""

    async def run() -> TestRun | None:
        with suppress(Problem, OSError):  # The run after the change will report it.
            return await checks.quick_run(job)
        return None

    await job.stop_first_run()
    running = job.first_run = asyncio.create_task(run())
    seconds = None if job.config.tests_must_pass else 0 if job.tests_are_slow else _WAIT_SECONDS
    try:
        await asyncio.wait([running], timeout=seconds)
    except asyncio.CancelledError:
        await job.stop_first_run()
        raise
    job.tests_are_slow = not running.done()
    if not running.done():
        return None
    job.first_run = None
    return running.result()


def late_failures(job: Job) -> str:
    """Words for the model, once the run that the first request did not wait for has ended."""
    if not job.first_run or not job.first_run.done():
        return ""
    run, job.first_run = job.first_run.result(), None
    job.tests_are_slow = not run or run.seconds > _WAIT_SECONDS
    if not run or run.ok:
        return ""
    names = listed((case.name for case in run.cases.values() if case.failed), 8)
    return f"These tests failed before this task began: {names or 'the test command'}."
