"""Talking about a proposal while its review stays open."""

import asyncio
from collections.abc import Iterable

from workbench.agent import side_requests
from workbench.agent.timeline import Timeline
from workbench.context.context import Context
from workbench.context.history import Entry
from workbench.context.prompt import attached
from workbench.events import (
    Answered,
    AnswerGrew,
    Asked,
    Attachment,
    Event,
    Journalled,
    Nudge,
    Prose,
    Reply,
    Token,
)
from workbench.problem import Problem
from workbench.review import proposals, render
from workbench.shell.output import Output
from workbench.visible import encodable, one_line

_SHOWN_BYTES = 4000
_HOW = "Answer in plain text and use no tool. The proposal stays as it is until they decide."


class Discussion:
    """It lasts as long as one review."""

    def __init__(self, context: Context, timeline: Timeline) -> None:
        self._context, self._timeline = context, timeline
        self._so_far: list[Entry] = []
        self._subject: proposals.Proposal | None = None
        self._answering: asyncio.Task[Reply] | None = None

    @property
    def answering(self) -> bool:
        return self._answering is not None and not self._answering.done()

    async def ask(self, call_id: str, proposal: proposals.Proposal, question: str) -> None:
        if self.answering:
            raise Problem("The model is still answering your last question.")
        question = encodable(question)
        work = self._answering = asyncio.create_task(self._answer(call_id, proposal, question))
        try:
            await asyncio.wait([work])
        finally:
            self.stop()
        if not work.cancelled() and not work.result().prose:
            raise Problem("The model gave no answer in words. Nothing was run. Ask it again.")

    def stop(self) -> bool:
        """False if no answer is under way."""
        if self._answering and not self._answering.cancelling():
            self._answering.cancel()
        return self.answering

    async def close(self) -> None:
        if self._answering and self.stop():
            await asyncio.wait([self._answering])

    async def _answer(self, call_id: str, proposal: proposals.Proposal, question: str) -> Reply:
        timeline, pieces = self._timeline, []

        def hear(event: Event) -> None:
            if isinstance(event, Prose) and not event.thinking:
                pieces.append(event.text)
                timeline.tell(AnswerGrew(event.text))
            elif isinstance(event, Token):
                timeline.tell(event)

        words = [f"Before they decide, the user asks: {question}", _HOW]
        if proposal != self._subject:  # it may be edited, or one of several
            limit = min(side_requests.spare_bytes(self._context) // 2, _SHOWN_BYTES)
            words.insert(0, await asyncio.to_thread(_shown, proposal, max(limit, 300)))
        asking = Nudge("", "\n\n".join(words))
        timeline.emit(Asked(call_id, question))
        try:
            entries = self._context.history.followed_by(*self._so_far, asking)
            reply = await side_requests.ask(self._context, entries, hear)
            pieces[:] = [reply.prose]
        finally:
            timeline.emit(Answered(call_id, encodable("".join(pieces))))
        self._so_far += [asking, Reply("", (reply.prose,))]
        self._subject = proposal
        return reply


def _shown(proposal: proposals.Proposal, limit: int) -> str:
    text = Output()
    text.add(encodable(render.body(proposal)))
    return attached(Attachment(f"Under review: {render.heading(proposal)}", text.digest(limit)))


def recap(events: Iterable[Journalled], call_id: str) -> str:
    """For a rejection, whose reason may well refer to what was said."""
    return "".join(
        f"\n{'They had asked' if isinstance(event, Asked) else 'You answered'}: "
        + one_line(event.text, 600)
        for event in events
        if isinstance(event, Asked | Answered) and event.call_id == call_id and event.text
    )
