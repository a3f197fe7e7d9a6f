"""What goes with a user's message: the result of the tests, and the code that it is about."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from workbench.agent import checks
from workbench.agent.job import Job
from workbench.context import gathering, task_names
from workbench.events import UserMessage
from workbench.problem import Problem
from workbench.verify.project_tools import is_test

_SLOW_SECONDS = 8


async def message_for(job: Job, text: str, same_task: bool = False) -> UserMessage:
    """Raises a Problem, before anything has happened, if the message cannot be sent."""
    context = job.context
    message = await job.inbox.compose(text, same_task)
    await context.read_pace()
    if not {"handover", "map", "baseline"}.issubset(context.model.profile.aids_off):
        message = await _gathered(job, message)
    if not context.history.messages and not context.model.guided:
        message = await _with_the_test_command(job, message)
    job.inbox.drop_held()
    return message


async def _with_the_test_command(job: Job, message: UserMessage) -> UserMessage:
    if not (command := await job.verifier.command(job.verifies_sealed)):
        return message
    return replace(message, hint=f"{message.hint}\nYour work is checked with: {command}".strip())


async def _gathered(job: Job, message: UserMessage) -> UserMessage:
    context = job.context
    failure = await _failure(job) if _tests_come_first(job, message) else None
    found = await asyncio.to_thread(gathering.gather, context, message, failure)
    # Noting lines takes a second, slower run, so it is only for a failure that is shown.
    if failure and found.shows_a_failure and context.test_seconds < _SLOW_SECONDS:
        with suppress(Problem, OSError):
            if run := await checks.quick_run(job, watch=True):
                failure = gathering.Failure(failure.run, await asyncio.to_thread(run.suspects))
                return await asyncio.to_thread(gathering.gather, context, message, failure)
    return found


def _tests_come_first(job: Job, message: UserMessage) -> bool:
    """A slow suite holds up only the first task, and those that name a test's file."""
    has_a_log = any(not given.seen for given in message.attachments)
    if message.id != message.task or job.planning or has_a_log:
        return False
    names_a_test = any(map(is_test, task_names.file_names(message.text)))
    is_worth_it = job.context.test_seconds < _SLOW_SECONDS or names_a_test
    return is_worth_it and job.context.model.profile.uses("baseline")


async def _failure(job: Job) -> gathering.Failure | None:
    start = time.monotonic()
    with suppress(Problem, OSError):  # The run after the change will report it.
        run = await checks.quick_run(job)
        job.context.test_seconds = time.monotonic() - start
        if run and not run.ok:
            return gathering.Failure(run)
    return None
