"""A task, from the user's words to its end: ask the model, carry out its calls, and again.

`finish.py` decides what follows when the model stops, and `limits.py` when it must be stopped.
"""

import asyncio

from workbench import diagnostics
from workbench.agent import ended_jobs, finish, opening, sub_tasks
from workbench.agent.calls import CallRun
from workbench.agent.job import Job
from workbench.agent.limits import LimitReached, Limits
from workbench.agent.recovery import Recovery, go_on
from workbench.context import briefing, examples
from workbench.dialects.spec import Call
from workbench.events import (
    Reply,
    Shown,
    TaskEnded,
    ToolResult,
    UserMessage,
    new_id,
)
from workbench.problem import Problem, explain
from workbench.review.permissions import Unattended
from workbench.threads import uninterrupted
from workbench.tools.tool import Result

_OTHER_SAMPLING = 3  # As a count of failed replies, this makes the next one differ.


class Task:
    def __init__(
        self, job: Job, max_steps: int, *, varies: bool = False, is_sub_task: bool = False
    ) -> None:
        """One that `varies` samples more freely. A sub-task only reads, so it has no checks."""
        self._job, self._timeline, self._is_sub_task = job, job.timeline, is_sub_task
        self._retries = _OTHER_SAMPLING if varies else 0
        self._limits, self._finish = Limits(max_steps), finish.Finish(job, self._place)
        self._answer = ""  # the earlier parts of an answer that hit the length limit

    async def work(self, message: UserMessage) -> TaskEnded:
        """All but the event that ends it. Cancel the awaiting task to interrupt."""
        self._timeline.emit(message)
        self._job.send_backs.reset()
        try:
            return await self._to_its_end()
        except asyncio.CancelledError:
            self._timeline.abandon_calls("The user interrupted.")
            self._timeline.emit(TaskEnded("interrupted", "Interrupted."))
            raise
        finally:
            if not self._is_sub_task:
                await uninterrupted(self._job.stop_first_run())

    async def _to_its_end(self) -> TaskEnded:
        try:
            while not (ending := await self._step()):
                pass
            return ending
        except Unattended:
            self._timeline.abandon_calls("Nobody was there to approve this.")
            return TaskEnded("needs_approval", finish.UNATTENDED)
        except Exception as error:  # Even a bug of ours should cost the task, and not the app.
            self._timeline.abandon_calls("The task stopped.")
            if self._is_sub_task or not isinstance(error, Problem | OSError):
                return TaskEnded("failed", _reported(error))
            out_of_steps = isinstance(error, LimitReached) and error.out_of_steps
            return await self._finish.cut_short(explain(error), out_of_steps)

    async def _step(self) -> TaskEnded | None:
        job, timeline = self._job, self._timeline
        self._limits.count_step()
        await self._deliver_queued()
        if not self._is_sub_task and (words := opening.late_failures(job)):
            timeline.nudge(words)
        for given in () if self._is_sub_task else ended_jobs.news(job.processes):
            timeline.emit(Shown(new_id(), given))
        await briefing.catch_up(job.context, timeline.emit)
        recovery = Recovery(job, self._limits.reply)
        attempt = await recovery.reply(self._retries)
        if recovery.compacted:
            self._limits.start_afresh()
        timeline.emit(reply := attempt.reply)
        is_cut = attempt.cut == "limit" or attempt.problem is not None
        stop = await self._stop_in(reply, is_cut)
        if is_cut and not stop:
            timeline.notify("The reply was cut off. Asking for the rest.")
            timeline.nudge(go_on(attempt))
        if await self._deliver_queued():
            return None
        if stop:
            return stop if self._is_sub_task else await self._finish.decide(stop, reply)
        if self._is_sub_task and self._limits.steps_left <= sub_tasks.LAST_STEPS:
            timeline.nudge(sub_tasks.ANSWER_NOW)
        elif not self._is_sub_task and (words := job.trials.late_failure()):
            timeline.nudge(words)
        return None

    async def _deliver_queued(self) -> bool:
        inbox, has_delivered = self._job.inbox, False
        while inbox.queued:
            text = inbox.queued.pop(0)  # From now on it is too late to take it back.
            try:
                message = await opening.message_for(self._job, text, same_task=True)
            except Problem as problem:
                inbox.refused.append(text)
                self._timeline.notify(f"Your message was not sent. {problem}", "warning")
                continue
            except BaseException:
                inbox.queued.insert(0, text)
                raise
            self._timeline.emit(message)
            self._answer = ""
            self._limits.start_afresh()
            self._job.send_backs.reset()
            has_delivered = True
        return has_delivered

    async def _stop_in(self, reply: Reply, is_cut: bool) -> TaskEnded | None:
        """Carry out a reply. If the model stops with it, this is how it would end the task."""
        answer, self._answer = self._answer + reply.prose, ""
        if not reply.calls and not is_cut:
            return TaskEnded("finished", answer)
        if not reply.calls:
            self._limits.count_continuation()
            self._answer = answer
            return None
        run, last = await self._carry_out(reply), reply.parts[-1]
        says_done = isinstance(last, str) and last.strip() == examples.DONE
        if says_done and self._job.context.model.guided and run.wrote_without_trouble:
            return TaskEnded("finished", examples.DONE)
        return run.ending

    async def _place(self, calls: list[Call]) -> list[ToolResult]:
        reply = self._timeline.add_calls(calls)
        return [result for _, result in (await self._carry_out(reply)).results]

    async def _carry_out(self, reply: Reply) -> CallRun:
        run = CallRun(self._job, self._sub_task)
        await run.run(reply.calls)
        job_runs = any(process.running for process in self._job.processes.background.values())
        if not run.ending and (words := self._limits.count_results(run.results, job_runs)):
            self._timeline.notify("The model repeated itself, and was told so.", "warning")
            self._timeline.nudge(words)
        return run

    async def _sub_task(self, call_id: str, question: str) -> Result:
        task = Task(sub_tasks.job_for(self._job, call_id), sub_tasks.MAX_STEPS, is_sub_task=True)
        return sub_tasks.result(self._job, await task.work(sub_tasks.message(question)))


def _reported(error: Exception) -> str:
    if isinstance(error, Problem | OSError):
        return explain(error)
    log = diagnostics.record_fault(error)
    return f"A fault in Workbench stopped the task: {error!r}. Try again, and report it with {log}."
