"""The one place that decides what follows when the model stops: it goes on, or the task ends.

The workspace and a draft are treated alike. The model hears what a check saw once, and its own
summary stays the answer however the task ends.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from workbench.agent import checks, closing
from workbench.agent.job import Job
from workbench.agent.target import Delivery, Standing, Work
from workbench.agent.trials import FOR_THE_MODEL
from workbench.context import gathering
from workbench.dialects.spec import Call
from workbench.events import Reply, Shown, TaskEnded, ToolResult, new_id
from workbench.problem import Problem
from workbench.review.permissions import Unattended
from workbench.undo.writes import Stale
from workbench.verify.verdict import Verdict

UNATTENDED = "A proposal needs approval, and there is no terminal to ask on."
_MAX_REVIEWS = 4  # A program may be writing to one of the files all the time.

Place = Callable[[list[Call]], Awaitable[list[ToolResult]]]
"""Carries out the calls that a reply's code blocks stand for."""


@dataclass(frozen=True, slots=True)
class Conclusion:
    outcome: Literal["go on", "finished", "needs_approval", "failed"]
    words: str = ""  # for the model if it goes on, and else for the user


class Finish:
    """It lasts for one task."""

    def __init__(self, job: Job, place: Place) -> None:
        self._job, self._history, self._place = job, job.timeline.history, place
        self._last_stop = 0  # the length of the history when the model last stopped
        self._answer = ""
        self._was_whole = False  # whether the model meant that answer as its last word
        self._has_promised = False  # At its last stop it said that it would go on.

    async def decide(self, stop: TaskEnded, reply: Reply) -> TaskEnded | None:
        """None if the task goes on. `stop` is how the model would end it."""
        if stop.outcome == "question" or self._job.planning:
            return stop
        self._take_answer(stop.text)
        try:
            conclusion = await self._is_that_all(stop, reply)
            self._was_whole = not conclusion
            conclusion = conclusion or await conclude(self._job)
        except Unattended:
            self._job.timeline.abandon_calls("Nobody was there to approve this.")
            conclusion = Conclusion("needs_approval", UNATTENDED)
        self._last_stop = len(self._history.events)
        if conclusion.outcome != "go on":
            text = f"{self._answer}\n\n{conclusion.words}".strip()
            summary = self._answer.strip() if conclusion.words else ""
            return TaskEnded(conclusion.outcome, text, summary=summary)
        if conclusion.words:
            self._job.timeline.nudge(conclusion.words)
        return None

    async def cut_short(self, why: str, out_of_steps: bool) -> TaskEnded:
        """A limit or a fault ends the task. If tests were asked for, its work gets its verdict."""
        job = self._job
        if job.verifies_sealed or job.config.tests_must_pass:
            with suppress(Problem, OSError):  # The first cause is the one to report.
                await job.trials.end_batch()
                if await job.target.changes():
                    await checks.verdict_on(job, await job.target.work())
        return TaskEnded("failed", why, out_of_steps=out_of_steps)

    def _take_answer(self, text: str) -> None:
        """Words that only reply to ours are added to the summary, and do not replace it."""
        since = self._history.since_the_user_spoke(self._last_stop)
        has_called = any(isinstance(event, ToolResult) for event in since)
        has_changed = closing.has_changed_files(since)
        has_heard_the_user = self._last_stop + len(since) < len(self._history.events)
        self._has_promised &= not (has_called or has_heard_the_user)
        if has_heard_the_user or has_changed or (has_called and not self._was_whole):
            self._answer = text
        elif text not in self._answer:
            self._answer = f"{self._answer}\n\n{text}".strip()

    async def _is_that_all(self, stop: TaskEnded, reply: Reply) -> Conclusion | None:
        """None if the model has done all that it means to."""
        job, calls = self._job, {call.id for call in reply.calls}
        results = (e for e in self._history.task_events if isinstance(e, ToolResult))
        if any(result.warned for result in results if result.call_id in calls):
            return Conclusion("go on", "The task has not ended, so that you see the results above.")
        said = await closing.ask(job, reply, stop.text, self._last_stop)
        had_promised, self._has_promised = self._has_promised, said.goes_on and not said.calls
        if said.calls:
            placed = await self._place(said.calls)
            if any(not result.ok or result.warned for result in placed):
                return Conclusion("go on")
        if said.unplaced:
            if job.send_backs.claim(("unplaced", said.unplaced)):
                return Conclusion("go on", closing.UNPLACED.format(said.unplaced))
            why = f"The model only describes its change, so {said.unplaced} is as it was."
            return Conclusion("failed", f"{why} Name the lines to change, or try another model.")
        if had_promised and self._has_promised:
            why = "The model has said twice that it would go on, and has made no call."
            return Conclusion("failed", f"{why} Tell it the next step, or try another model.")
        return Conclusion("go on", closing.GO_ON) if said.goes_on else None


async def conclude(job: Job, model_can_go_on: bool = True) -> Conclusion:
    """Give all that has changed its verdict, and hand it over as far as that allows."""
    for _ in range(_MAX_REVIEWS):
        await job.stop_first_run()
        await job.trials.end_batch()
        work = await job.target.work()
        if model_can_go_on and work.conflicts:
            names = ", ".join(work.conflicts)
            words = f"The user has just changed {names}, and their version has replaced yours."
            return Conclusion("go on", words)
        if work.obstacles and model_can_go_on and job.send_backs.claim(work.obstacles):
            return Conclusion("go on", f"Your work cannot land yet. {work.obstacles}")
        verdict = await checks.verdict_on(job, work)
        if not verdict and work.obstacles:
            return Conclusion("failed", f"Nothing landed. {work.obstacles}")
        if verdict and model_can_go_on and (saw := await _what_the_checks_saw(job, work, verdict)):
            return Conclusion("go on", saw)
        try:
            standing = _standing(job, work, verdict) if verdict else "good"
            delivery = await job.target.deliver(work, standing)
        except Stale as stale:
            changing = stale.name
            job.timeline.notify(
                "A file changed during the review, so the draft is shown again.", "warning"
            )
            continue
        return _after(job, work, verdict, delivery) if verdict else Conclusion("finished")
    why = f"{changing} keeps changing, so nothing landed. Stop what writes to it."
    return Conclusion("failed", why)


async def _what_the_checks_saw(job: Job, work: Work, verdict: Verdict) -> str:
    """Nothing if the model has heard of it, or can do nothing about it.

    If a finding points at code that the model has not seen, that code is first added to the prompt.
    """
    red = checks.left_red(job, verdict)
    fault = frozenset(work.changes) if verdict.tests else frozenset(verdict.findings)
    if not (verdict.model_can_mend or red) or not job.send_backs.claim(fault):
        return ""
    if job.context.model.profile.uses("handover"):
        for given in await asyncio.to_thread(gathering.at_fault, job.context, verdict.findings):
            job.timeline.emit(Shown(new_id(), given))
    if red:
        return f"The tests still fail.\n{red.brief(FOR_THE_MODEL)}"
    return f"The checks of your work have failed. {verdict.for_the_model(FOR_THE_MODEL)}"


def _standing(job: Job, work: Work, verdict: Verdict) -> Standing:
    """Only a person can say whether a test should change, unless they have approved all."""
    if work.displaced or work.obstacles:
        return "bad"
    if verdict.edited_tests == "passing" and job.approvals.permissions.approve == "all":
        return "good"
    return "good" if verdict.ok else "for a person" if verdict.edited_tests else "bad"


def _after(job: Job, work: Work, verdict: Verdict, delivery: Delivery) -> Conclusion:
    said, standing = (
        " ".join([f"{verdict.summary}.", *verdict.notes]),
        _standing(job, work, verdict),
    )
    undo = " /undo takes the change back." if work.changes else ""
    match delivery.outcome:
        case "rejected" if delivery.said:
            job.send_backs.reset()
            words = f"The user rejected the work so far. They said: {delivery.said}"
            return Conclusion("go on", words)
        case "rejected":
            job.timeline.nudge("The user rejected the work so far.")
            return Conclusion("finished")
        case "held" | "withheld" if work.obstacles:
            return Conclusion("failed", f"Nothing landed. {work.obstacles}")
        case "held":
            return Conclusion("finished")
        case "withheld":
            why = f"your edit to {work.displaced[0]} won." if work.displaced else said
            return Conclusion("failed", f"The draft did not pass, so nothing landed: {why}")
    if checks.left_red(job, verdict):
        return Conclusion("failed", f"The tests still fail: {verdict.summary}.{undo}")
    if verdict.edited_tests and verdict is not job.trials.told:
        job.timeline.nudge(f"Checks of your work: {verdict.summary}.")  # for its next message
    if standing == "for a person" and delivery.outcome == "applied":
        return Conclusion("needs_approval", f"Only you can judge this: {said}{undo}")
    if standing != "bad" or delivery.outcome == "accepted" or _may_be_meant(job, verdict):
        return Conclusion("finished")
    if verdict.kind == "unknown":
        return Conclusion("failed", f"The tests {said}{undo}")
    found = "".join(f" {finding}." for finding in verdict.findings[:3])
    return Conclusion("failed", f"The change still does not pass: {said}{found}{undo}")


def _may_be_meant(job: Job, verdict: Verdict) -> bool:
    """With no tests to go by, a finding that the model lets stand is only reported.

    A broken import is the exception, unless the user has rejected a part of the change.
    """
    results = (e for e in job.timeline.history.task_events if isinstance(e, ToolResult))
    breaks_an_import = any(finding.checker == "imports" for finding in verdict.findings)
    was_rejected = any(result.state == "rejected" for result in results)
    return not verdict.tests and (was_rejected or not breaks_an_import)
