"""Getting a usable reply out of a server and a model that both can fail."""

import asyncio
import dataclasses
import logging
import random
import time

from msgspec.structs import replace

from workbench.agent import constraint, limits, side_requests
from workbench.agent.job import Job
from workbench.agent.streaming import Attempt, Streaming
from workbench.context import compaction
from workbench.events import Discarded, ModelChosen, Nudge, Reply, Waiting
from workbench.models import templates
from workbench.models.chat import Fault, Json, Request, ServerProblem
from workbench.models.windows import Correction
from workbench.problem import Problem

MAX_TRIES = 5
NATIVE_FAILURES = 2  # in a row, before `auto` gives up on native calls
_PAUSES = {Fault.BUSY: 0.5, Fault.UNREACHABLE: 0.5, Fault.CRASHED: 0.2, Fault.DROPPED: 0.1}
_SILENT_TOKENS = 5  # an empty reply that took more than these had a call in it
_TOKENS_WORTH_TELLING = 1000
_CACHE_LOST = (
    "its cache no longer matched: the model was reloaded or used for something else, or its "
    "template rewrites earlier turns"
)
_THOUGHT_KEPT = 1500  # characters
_STUCK_SECONDS = 600  # Ollama can hang for good after an error in its own call parser

_LOST_CALL = (
    "Your reply was empty, or its tool call could not be read. "
    "Reply again, and keep a call simple and valid."
)
_ONLY_THOUGHT = "Your reply was all thinking, where no call runs. End it, then call or answer."
_ACT = "Stop thinking. Make the next call, or answer, now."
_REPEATED = (
    "The server stops a reply that repeats one character or word many times, and it stopped "
    "yours. Go on without such a run."
)
_GO_ON = "Your reply hit the length limit. What was finished is kept. Go on with the rest."


def go_on(attempt: Attempt) -> str:
    """What the model is told after a reply that was kept though it is unfinished."""
    return _REPEATED if attempt.fault is Fault.REPEATED else _GO_ON


class Recovery:
    def __init__(self, job: Job, watch: limits.ReplyWatch) -> None:
        self._timeline, self._context, self._prefill = job.timeline, job.context, job.prefill
        self._hurry, self._watch = job.inbox.hurry, watch
        self.compacted = False
        self._failures = self._lost_calls = 0
        self._may_hang = False
        self._thoughts_cut = 0
        self._thought = ""  # what was thought before the cut, if the next request carries it on
        self._malformed = constraint.follows_malformed_call(job.context.history.entries)
        self._schema_failed = False

    async def reply(self, retries: int) -> Attempt:
        """A reply with something in it, or a Problem that says why there is none.

        `retries` varies the sampling, as if that many replies had already failed.
        """
        timeline = self._timeline
        self._hurry.clear()
        while True:
            await self._check_placement()
            if self._constrains:
                self._nudge(constraint.ASK)
            self.compacted |= await compaction.make_room(
                self._context, side_requests.ask, timeline.emit
            )
            timeline.emit(self._context.use())
            request = self._request(self._failures + retries)
            attempt = await self._ask(request)
            reply, problem = attempt.reply, attempt.problem
            if reply.calls:  # finished calls are kept, and the model hears of the cut one
                if problem:
                    timeline.notify(f"{problem} Keeping the calls that arrived whole.", "warning")
                return attempt
            if reply.prose and not problem and attempt.cut in (None, "limit"):
                return attempt
            timeline.emit(Discarded())
            if attempt.cut == "hurried":  # The user asked for that, so it is no failure.
                self._after_cut(attempt)
                timeline.notify("The thinking was stopped.")
                continue
            if attempt.fault is Fault.NO_MEMORY and (less := await self._context.model.retreat()):
                self._take_up(less)
                continue
            if request.schema and attempt.fault not in (Fault.BUSY, Fault.OVERFLOW):
                self._schema_failed = True
                if attempt.fault in (Fault.REFUSED, Fault.CRASHED):
                    continue  # the schema may be all that the server objects to
            cause = self._adjust(attempt)
            self._failures += 1
            logging.getLogger(__name__).debug("Try %d failed: %s", self._failures, cause)
            if self._failures >= MAX_TRIES:
                raise Problem(
                    f"{cause} Gave up after {MAX_TRIES} tries. "
                    "Try again, or choose another /model or /dialect."
                )
            timeline.notify(
                f"{cause} Trying again ({self._failures + 1} of {MAX_TRIES}).", "warning"
            )
            if problem and problem.fault in _PAUSES:
                await asyncio.sleep(_PAUSES[problem.fault] * 2 ** (self._failures - 1))

    async def _check_placement(self) -> None:
        model = self._context.model
        if not self._prefill.loaded(model.request([], [])):
            return
        if correction := await model.check_placement():
            self._take_up(correction)

    def _take_up(self, correction: Correction) -> None:
        model = self._context.model
        if correction.warning:
            self._timeline.notify(correction.warning, "warning")
        if correction.window != model.window:
            model.window = correction.window
            self._timeline.emit(ModelChosen(model.info.name, model.dialect, model.window))

    @property
    def _constrains(self) -> bool:
        """Where the server enforces no schema, to plead for JSON would only confuse."""
        return (
            self._malformed and not self._schema_failed and self._context.model.info.takes_schemas
        )

    def _request(self, tries: int) -> Request:
        request = self._context.request()
        if tries:  # With the same sampling, a retry tends to fail in the same way.
            info = self._context.model.info
            usual = request.options.get("temperature", info.parameter("temperature"))
            changed: Json = {"seed": random.randrange(2**31)}
            if usual is not None and usual < (warmer := min(0.2 * tries + 0.1, 0.8)):
                changed["temperature"] = warmer
            request = replace(request, options=request.options | changed)
        if self._thoughts_cut == 1:
            request = self._context.model.at_once(request, self._thought)
        elif self._thoughts_cut:
            request = replace(request, think=self._context.model.least_thinking)
        if self._constrains:
            request = replace(request, schema=constraint.schema(self._context.tools))
        return request

    async def _ask(self, request: Request) -> Attempt:
        timeline, prefill = self._timeline, self._prefill
        seconds = round(await prefill.seconds_to_read(request), 1)
        timeline.emit(Waiting(prefill.awaited(request), seconds))
        cause = prefill.why_read_again(request)
        await prefill.give_way(request)
        since = time.monotonic()
        # After the last resort, a model that cannot stop thinking is left to finish.
        budget = self._context.model.profile.think_budget if self._thoughts_cut < 2 else None
        streaming = Streaming(self._context, timeline.emit, self._hurry, self._watch, budget)
        try:
            attempt = await streaming.run(request, _STUCK_SECONDS if self._may_hang else None)
        except asyncio.CancelledError:
            if not streaming.answered:
                prefill.note_stopped(since, seconds)
            partial = streaming.close(normally=False)
            timeline.emit(partial if partial.parts else Discarded())
            raise
        if self._thought:
            thinking = self._thought + attempt.reply.thinking
            attempt = dataclasses.replace(attempt, reply=replace(attempt.reply, thinking=thinking))
        if attempt.fault is Fault.OVERFLOW:
            self._thought = ""
            self._context.meter.overflowed(request)
        elif streaming.answered:
            await prefill.note_read(request, streaming.reading_seconds, streaming.ending)
            self._tell_of_a_miss(attempt.reply, cause)
            await self._check_placement()
        return attempt

    def _tell_of_a_miss(self, reply: Reply, cause: str) -> None:
        """Say so if the server's own counts show that it read much of the conversation again."""
        entries = reversed(self._context.history.entries)
        before = next((e.prompt_tokens for e in entries if isinstance(e, Reply)), 0)
        if reply.cached_tokens is None:
            return
        again = min(before, reply.prompt_tokens) - reply.cached_tokens
        if again >= _TOKENS_WORTH_TELLING:
            cause = "room was made" if self.compacted else cause or _CACHE_LOST
            self._timeline.notify(f"The server read about {again:,} tokens again, as {cause}.")

    def _adjust(self, attempt: Attempt) -> str:
        """Change something for the next try, and return the cause. Raises if no try can help."""
        if attempt.problem:
            self._adjust_to(attempt.problem)
            return str(attempt.problem)
        if attempt.cut:
            self._after_cut(attempt)
            if attempt.cut == "repeats":
                return "The reply repeated itself, so it was cut short."
            return "The model used up its room before it answered."
        if attempt.reply.thinking:
            self._nudge(_ONLY_THOUGHT)
            return "The reply had only thinking, and a call in thinking does not run."
        self._malformed |= attempt.reply.reply_tokens > _SILENT_TOKENS
        self._lose_call()
        return "The reply was empty: the server may have swallowed a call."

    def _after_cut(self, attempt: Attempt) -> None:
        self._hurry.clear()
        thought, self._thought = attempt.reply.thinking, ""
        if attempt.cut != "repeats" or not attempt.reply.prose:
            self._thoughts_cut += 1
        if attempt.cut != "hurried":
            self._nudge(limits.REPEATED_TEXT if attempt.cut == "repeats" else _ACT)
        elif self._thoughts_cut == 1 and templates.continues_after_thought(
            self._context.model.info
        ):
            self._thought = thought
        else:
            self._nudge(f"Your thinking so far ended with: {thought[-_THOUGHT_KEPT:]}\n\n{_ACT}")

    def _adjust_to(self, problem: ServerProblem) -> None:
        fault, model = problem.fault, self._context.model
        if fault is Fault.NO_TOOLS and model.automatic and model.dialect == "native":
            self._use_text(f"{model.info.name} does not support tools")
        elif fault is Fault.REPEATED:
            self._nudge(_REPEATED)
        elif fault is Fault.CALL_PARSER:
            self._may_hang = self._malformed = True
            self._lose_call()
        elif fault is Fault.CRASHED and model.dialect == "native":
            self._lose_call(tell=False)  # it may be a parser whose words we do not know
        elif fault in (Fault.NO_TOOLS, Fault.NO_MODEL, Fault.NO_MEMORY, Fault.REFUSED) or (
            fault is Fault.UNREACHABLE and not self._failures
        ):
            raise problem

    def _lose_call(self, tell: bool = True) -> None:
        model = self._context.model
        self._lost_calls += 1
        if model.automatic and model.dialect == "native" and self._lost_calls >= NATIVE_FAILURES:
            self._use_text("Native calls keep failing")
        elif tell:
            self._nudge(_LOST_CALL)

    def _use_text(self, why: str) -> None:
        model = self._context.model
        model.dialect = "cline"
        self._timeline.emit(ModelChosen(model.info.name, model.dialect, model.window))
        self._timeline.notify(f"{why}, so calls are now written as text (cline).", "warning")

    def _nudge(self, text: str) -> None:
        last = self._context.history.entries[-1]
        if not (isinstance(last, Nudge) and last.text == text):
            self._timeline.nudge(text)
