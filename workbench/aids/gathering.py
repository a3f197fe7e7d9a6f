"""Running the tests before a task, and sending the task with all that it is about."""

import asyncio
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from workbench.agent import checks
from workbench.agent.aid import Aid
from workbench.agent.job import Job
from workbench.code.pieces import Piece
from workbench.context import gathering, side_requests, task_names
from workbench.events import UserMessage, Waiting
from workbench.problem import Problem
from workbench.verify.project_tools import is_test

_SLOW_SECONDS = 8
_TASK_LETTERS = 1500
_WHICH = "Which function must be read first for this?"


class Gathering(Aid):
    """It does the work of the aids that the user knows as handover, map and baseline."""

    def __init__(self, job: Job) -> None:
        self._job, self._context = job, job.context

    async def brief(self, message: UserMessage) -> UserMessage:
        await self._context.read_pace()
        if {"handover", "map", "baseline"}.issubset(self._context.model.profile.aids_off):
            return message
        self._context.covered = {}
        failure = await self._failure() if self._tests_come_first(message) else None
        gather = partial(gathering.gather, self._context, message)
        found = await asyncio.to_thread(gather, failure)
        # Noting lines takes a second, slower run, so it is only for a failure that is told.
        if failure and found.message.shows_a_failure and self._context.test_seconds < _SLOW_SECONDS:
            failure = await self._with_coverage(failure)
            self._context.covered = failure.covered
            found = await asyncio.to_thread(gather, failure)
        if picked := await self._pick(found):
            found = await asyncio.to_thread(gather, failure, picked)
        return found.message

    async def _pick(self, found: gathering.Gathered) -> Piece | None:
        """A model that calls tools well is left to look for itself."""
        context, message = self._context, found.message
        if not found.short_list or not context.model.guided or message.id != message.task:
            return None
        self._job.timeline.emit(Waiting("choosing the code to read"))
        question = f"{message.text[:_TASK_LETTERS]}\n\n{_WHICH}"
        name = await side_requests.choose(context, question, list(found.short_list))
        return found.short_list[name] if name else None

    def _tests_come_first(self, message: UserMessage) -> bool:
        """A slow suite holds up only the first task, and those that name a test's file."""
        has_a_log = any(not given.seen for given in message.attachments)
        if message.id != message.task or self._job.planning or has_a_log:
            return False
        names_a_test = any(map(is_test, task_names.file_names(message.text)))
        is_worth_it = self._context.test_seconds < _SLOW_SECONDS or names_a_test
        return is_worth_it and self._context.model.profile.uses("baseline")

    async def _failure(self) -> gathering.Failure | None:
        start = time.monotonic()
        with suppress(Problem, OSError):  # The run after the change will report it.
            run = await checks.quick_run(self._job)
            self._context.test_seconds = time.monotonic() - start
            if run and not run.ok:
                return gathering.Failure(run)
        return None

    async def _with_coverage(self, failure: gathering.Failure) -> gathering.Failure:
        with suppress(Problem, OSError):
            if run := await checks.quick_run(self._job, watch=True):
                return replace(failure, covered=await asyncio.to_thread(run.suspects))
        return failure
