"""A task, from the user's words to its end: ask the model, carry out its calls, and again."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass

from workbench import diagnostics
from workbench.agent.aid import Aid
from workbench.agent.applying import Applier
from workbench.agent.approvals import Approvals
from workbench.agent.calls import CallRun
from workbench.agent.inbox import Inbox
from workbench.agent.permissions import Unattended
from workbench.agent.planner import Planner
from workbench.agent.recovery import Recovery, go_on
from workbench.agent.repetition import CallWatch
from workbench.agent.timeline import Timeline
from workbench.context import briefing
from workbench.context.context import Context
from workbench.dialects.spec import Call
from workbench.events import Drafted, FilesChanged, TaskEnded, UserMessage
from workbench.models.warming import Warming
from workbench.problem import Problem, explain

MAX_CONTINUATIONS = 2


@dataclass(frozen=True)
class Agent:
    """The parts that a task is worked with."""

    timeline: Timeline
    context: Context
    inbox: Inbox
    planner: Planner
    approvals: Approvals
    applier: Applier
    warming: Warming


class Task:
    def __init__(self, agent: Agent, aids: Sequence[Aid], max_steps: int, warmer: int = 0) -> None:
        """`warmer` asks for other sampling, as after that many retries."""
        self._agent, self._timeline, self._aids = agent, agent.timeline, aids
        self._max_steps, self._warmer = max_steps, warmer
        self._watch = CallWatch()
        self._answer = ""  # the earlier parts of an answer that hit the length limit
        self._continuations = 0
        self._gained = False  # the last step changed a file, or gave what was asked for
        self._fruitless = 0  # follow-ups since a file last changed

    async def run(self, message: UserMessage) -> TaskEnded:
        """Cancel the awaiting task to interrupt."""
        return self.end(await self.work(message))

    def end(self, ending: TaskEnded) -> TaskEnded:
        self._timeline.emit(ending)
        self._timeline.emit(self._agent.context.use())
        return ending

    async def work(self, message: UserMessage) -> TaskEnded:
        """All but the event that ends it, since another attempt may follow."""
        timeline = self._timeline
        timeline.emit(message)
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
            await briefing.catch_up(self._agent.context, self._timeline.emit)
            ending = await self._step()
            if not self._agent.inbox.queued and not await self._follow_up(ending) and ending:
                return ending
        raise Problem(
            f"Stopped at the limit of {self._max_steps} steps. "
            "Tell the model to go on, or raise --max-steps."
        )

    async def _deliver_queued(self) -> None:
        inbox = self._agent.inbox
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

    async def _step(self) -> TaskEnded | None:
        agent, timeline = self._agent, self._timeline
        recovery = Recovery(timeline, agent.context, agent.warming, agent.inbox.hurry)
        schema = next(filter(None, (aid.schema() for aid in self._aids)), None)
        attempt = await recovery.reply(self._warmer + self._fruitless, schema)
        if recovery.compacted:
            self._watch.forget()
        reply, self._gained = attempt.reply, schema is not None
        try:
            for aid in self._aids:
                reply = await aid.read(reply)
        finally:  # an interrupt must not lose it
            timeline.emit(reply)
        unfinished = attempt.cut == "limit" or attempt.problem is not None
        if reply.calls:
            self._answer = ""
            if ending := await self._carry_out(reply.calls):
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

    async def _carry_out(self, calls: list[Call]) -> TaskEnded | None:
        agent, events = self._agent, self._timeline.history.events
        run, start = CallRun(agent.planner, agent.approvals, agent.applier, self._aids), len(events)
        await run.run(calls)
        changing = {
            event.call_id for event in events[start:] if isinstance(event, FilesChanged | Drafted)
        }
        if changing:
            self._fruitless, self._gained = 0, True
        if run.ending:
            return run.ending
        self._watch.observe(run.results, changing)
        if self._watch.verdict:
            raise Problem(
                f"{self._watch.verdict}\nTell it what to do instead, or try another model."
            )
        if self._watch.correction:
            self._timeline.notify("The model repeated itself, and was told so.", "warning")
            self._timeline.nudge(self._watch.correction)
        return None

    async def _follow_up(self, ending: TaskEnded | None) -> bool:
        """True if an aid has more to say to the model."""
        for aid in self._aids:
            if words := await aid.follow_up(ending):
                self._timeline.nudge(words)
                self._answer = ""
                if ending and not self._gained:
                    self._fruitless += 1
                return True
        return False


def _reported(error: Exception) -> str:
    if isinstance(error, Problem | OSError):
        return explain(error)
    log = diagnostics.record_fault(error)
    return f"A fault in Workbench stopped the task: {error!r}. Try again, and report it with {log}."
