"""A task, from the user's words to its end: ask the model, carry out its calls, and again."""

import asyncio
from collections.abc import Sequence

from workbench import diagnostics
from workbench.agent import checks, landing, mended, resampling, sub_tasks
from workbench.agent.aid import Aid
from workbench.agent.calls import CallRun
from workbench.agent.draft_target import DraftTarget
from workbench.agent.job import Job
from workbench.agent.recovery import Recovery, go_on
from workbench.agent.repetition import CallWatch
from workbench.context import briefing
from workbench.context.streaming import Attempt
from workbench.events import (
    CallRead,
    Discarded,
    Drafted,
    FilesChanged,
    Reply,
    TaskEnded,
    UserMessage,
)
from workbench.models.chat import Json
from workbench.problem import Problem, explain
from workbench.review.permissions import Unattended
from workbench.tools.tool import Result

MAX_CONTINUATIONS = 2
OTHER_SAMPLING = 3  # Passed as `retries`, this makes a reply differ from the last one.
_SPARE_TOKENS = 100


class Task:
    def __init__(
        self,
        job: Job,
        aids: Sequence[Aid],
        max_steps: int,
        retries: int = 0,
        *,
        verifies: bool = True,
    ) -> None:
        """`retries` raises the temperature, as if that many replies had already failed."""
        self._job, self._timeline, self._aids = job, job.timeline, aids
        self._max_steps, self._retries, self._verifies = max_steps, retries, verifies
        self._watch = CallWatch()
        self._answer = ""  # the earlier parts of an answer that hit the length limit
        self._continuations = 0
        self._may_resample = True
        self._made_progress = False  # the last step changed a file, or gave what was asked for
        self._fruitless = 0  # follow-ups since a file last changed

    async def run(self, message: UserMessage) -> TaskEnded:
        """Cancel the awaiting task to interrupt."""
        return self.end(await self.work(message))

    def end(self, ending: TaskEnded) -> TaskEnded:
        self._timeline.emit(ending)
        self._timeline.emit(self._job.context.use())
        return ending

    async def work(self, message: UserMessage) -> TaskEnded:
        """All but the event that ends it, since another attempt may follow."""
        timeline = self._timeline
        timeline.emit(message)
        self._job.send_backs.reset()
        try:
            ending = await self._steps()
        except asyncio.CancelledError:
            timeline.abandon_calls("The user interrupted.")
            timeline.emit(TaskEnded("interrupted", "Interrupted."))
            raise
        except Unattended:
            timeline.abandon_calls("Nobody was there to approve this.")
            ending = TaskEnded(
                "needs_approval", "A proposal needs approval, and there is no terminal to ask on."
            )
        except Exception as error:  # even a bug of ours should cost the task, and not the app
            timeline.abandon_calls("The task stopped.")
            ending = TaskEnded("failed", _reported(error))
        return ending

    async def _steps(self) -> TaskEnded:
        for _ in range(self._max_steps):
            await self._deliver_queued()
            await briefing.catch_up(self._job.context, self._timeline.emit)
            ending = await self._step()
            if self._job.inbox.queued or await self._follow_up(ending):
                continue
            if ending:
                return ending
        why = (
            f"Stopped at the limit of {self._max_steps} steps. "
            "Tell the model to go on, or raise --max-steps."
        )
        return TaskEnded("failed", why, out_of_steps=True)

    async def _deliver_queued(self) -> None:
        inbox = self._job.inbox
        while inbox.queued:
            text = inbox.queued.pop(0)  # from now on it is too late to take it back
            try:
                message = await inbox.compose(text, self._aids, same_task=True)
            except BaseException:
                inbox.queued.insert(0, text)
                raise
            self._timeline.emit(message)
            self._answer = ""
            self._watch.forget()
            self._job.send_backs.reset()

    async def _step(self) -> TaskEnded | None:
        timeline = self._timeline
        schema = next(filter(None, (aid.schema() for aid in self._aids)), None)
        attempt = await self._ask(self._retries + self._fruitless, schema)
        reply, self._made_progress = await self._record_reply(attempt.reply), schema is not None
        is_cut = attempt.cut == "limit" or attempt.problem is not None
        unfinished = is_cut and reply.id == attempt.reply.id
        if reply.calls:
            self._answer = ""
            if ending := await self._carry_out(reply):
                return ending
        else:
            self._answer += reply.prose
            if not unfinished:
                return TaskEnded("finished", self._answer)
            self._continuations += 1
            if self._continuations > MAX_CONTINUATIONS:
                raise Problem("The reply keeps hitting the length limit. Ask for less at a time.")
        if unfinished:
            timeline.notify("The reply was cut off. Asking for the rest.")
            timeline.nudge(go_on(attempt))
        return None

    async def _ask(self, retries: int, schema: Json | None, tokens: int = 0) -> Attempt:
        job = self._job
        recovery = Recovery(self._timeline, job.context, job.prefill, job.inbox.hurry)
        attempt = await recovery.reply(retries, schema, tokens)
        if recovery.compacted:
            self._watch.forget()
        return attempt

    async def _record_reply(self, reply: Reply) -> Reply:
        """Enter the reply in the history, as the aids read it, or a better one in its place."""
        timeline, streamed = self._timeline, reply
        # A retry at a higher temperature can run on, so cap its length.
        tokens = 2 * reply.reply_tokens + _SPARE_TOKENS

        async def another(why: str) -> Reply:
            nonlocal streamed
            timeline.emit(Discarded())
            timeline.notify(why)
            other = streamed = (await self._ask(OTHER_SAMPLING, None, tokens)).reply
            for aid in self._aids:
                other = await aid.read(other)
            return other

        try:
            for aid in self._aids:
                reply = await aid.read(reply)
            if self._may_resample and resampling.applies(self._job, reply):
                best = await resampling.best(self._job, reply, another, self._aids)
                reply, self._may_resample = best or reply, best is None
        finally:  # An interrupt must not lose the reply.
            if reply.id != streamed.id:
                timeline.emit(Discarded())
                timeline.notify("No other try did better, so here is the first.", "warning")
            for call in reply.calls:
                if call.id not in {shown.id for shown in streamed.calls}:
                    timeline.emit(CallRead(call))
            timeline.emit(reply)
        return reply

    async def _carry_out(self, reply: Reply) -> TaskEnded | None:
        job, events = self._job, self._timeline.history.events
        run, start = CallRun(job, self._aids, self._sub_task), len(events)
        await run.run(reply.calls)
        changing = {
            event.call_id for event in events[start:] if isinstance(event, FilesChanged | Drafted)
        }
        if changing:
            self._fruitless, self._made_progress = 0, True
        if run.ending:
            return run.ending
        word, last = job.context.style.last_word, reply.parts[-1]
        if word and isinstance(last, str) and last.strip() == word and run.wrote_without_trouble:
            return TaskEnded("finished", word)
        if changing and run.wrote_without_trouble and self._verifies and await mended.is_done(job):
            return TaskEnded("finished", f"{reply.prose}\n\n{mended.WORDS}".strip())
        self._watch.observe(run.results, changing)
        if self._watch.reason_to_stop:
            raise Problem(
                f"{self._watch.reason_to_stop}\nTell it what to do instead, or try another model."
            )
        if self._watch.correction:
            self._timeline.notify("The model repeated itself, and was told so.", "warning")
            self._timeline.nudge(self._watch.correction)
        return None

    async def _sub_task(self, call_id: str, question: str) -> Result:
        job = sub_tasks.job_for(self._job, call_id)
        task = Task(job, [sub_tasks.Deadline()], sub_tasks.MAX_STEPS, verifies=False)
        return sub_tasks.result(self._job, await task.run(sub_tasks.message(question)))

    async def _follow_up(self, ending: TaskEnded | None) -> bool:
        """True if there is more to say to the model, so that the task goes on."""
        if not (words := await self._coach_or_verify(ending)):
            return False
        self._timeline.nudge(words)
        self._answer = ""
        if ending and not self._made_progress:
            self._fruitless += 1
        return True

    async def _coach_or_verify(self, ending: TaskEnded | None) -> str:
        """Words for the model from an aid, or from the verdict on what it has changed."""
        job = self._job
        for aid in self._aids:
            if words := await aid.follow_up(ending):
                return words
        if not self._verifies:
            return ""
        if not ending or ending.outcome != "finished":
            return job.trials.late_failure()
        if isinstance(job.target, DraftTarget):
            return await landing.land_draft(job, job.target)
        return await checks.check_workspace(job)


def _reported(error: Exception) -> str:
    if isinstance(error, Problem | OSError):
        return explain(error)
    log = diagnostics.record_fault(error)
    return f"A fault in Workbench stopped the task: {error!r}. Try again, and report it with {log}."
