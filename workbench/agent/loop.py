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
from workbench.agent.streaming import Attempt
from workbench.agent.timeline import Timeline
from workbench.context import briefing
from workbench.context.context import Context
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
from workbench.models.warming import Warming
from workbench.problem import Problem, explain

MAX_CONTINUATIONS = 2
OTHER_SAMPLING = 3  # as after that many retries
_SPARE_TOKENS = 100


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
        timeline = self._timeline
        schema = next(filter(None, (aid.schema() for aid in self._aids)), None)
        attempt = await self._ask(self._warmer + self._fruitless, schema)
        reply, self._gained = await self._settle(attempt.reply), schema is not None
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

    async def _ask(self, warmer: int, schema: Json | None, tokens: int = 0) -> Attempt:
        agent = self._agent
        recovery = Recovery(self._timeline, agent.context, agent.warming, agent.inbox.hurry)
        attempt = await recovery.reply(warmer, schema, tokens)
        if recovery.compacted:
            self._watch.forget()
        return attempt

    async def _settle(self, reply: Reply) -> Reply:
        """Enters the reply, or the one that the aids put in its place."""
        timeline, streamed = self._timeline, reply
        tokens = 2 * reply.reply_tokens + _SPARE_TOKENS  # a warm one may ramble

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
            for aid in self._aids:
                reply = await aid.pick(reply, another)
        finally:  # an interrupt must not lose it
            if reply.id != streamed.id:
                timeline.emit(Discarded())
                timeline.notify("No other try did better, so here is the first.", "warning")
            for call in reply.calls:
                if call.id not in {shown.id for shown in streamed.calls}:
                    timeline.emit(CallRead(call))
            timeline.emit(reply)
        return reply

    async def _carry_out(self, reply: Reply) -> TaskEnded | None:
        agent, events = self._agent, self._timeline.history.events
        run, start = CallRun(agent.planner, agent.approvals, agent.applier, self._aids), len(events)
        await run.run(reply.calls)
        changing = {
            event.call_id for event in events[start:] if isinstance(event, FilesChanged | Drafted)
        }
        if changing:
            self._fruitless, self._gained = 0, True
        if run.ending:
            return run.ending
        word, last = agent.context.style.last_word, reply.parts[-1]
        if word and isinstance(last, str) and last.strip() == word and run.wrote_without_trouble:
            return TaskEnded("finished", word)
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
