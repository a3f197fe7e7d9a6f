"""One request: its chunks go through the reader, and come out as events."""

import asyncio
import math
import time
from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal

from msgspec.structs import replace

from workbench.agent import limits
from workbench.context.context import Context
from workbench.dialects import markers
from workbench.dialects.parsed_reply import CUT_OFF, Growth, Piece, Rethought, Words
from workbench.dialects.spec import Call
from workbench.events import CallGrew, CallRead, Discarded, Listener, Prose, Reply, Token, new_id
from workbench.models.chat import Chunk, Ending, Fault, Request, ServerProblem

_BUDGET_SLACK = 32  # tokens, so that a server that keeps the budget itself gets there first

Cut = Literal["limit", "repeats", "hurried", "invented", None]


@dataclass(frozen=True, slots=True)
class Attempt:
    reply: Reply
    cut: Cut = None
    problem: ServerProblem | None = None

    @property
    def fault(self) -> Fault | None:
        return self.problem.fault if self.problem else None


class Streaming:
    def __init__(
        self,
        context: Context,
        emit: Listener,
        hurry: asyncio.Event,
        watch: limits.ReplyWatch,
        thinking_budget: int | None = None,
    ) -> None:
        self._context, self._emit, self._hurry = context, emit, hurry
        self._thinking_limit = thinking_budget + _BUDGET_SLACK if thinking_budget else math.inf
        self._reader = context.reader()
        self._watch = watch
        watch.begin()
        self._cut: Cut = None
        self.ending: Ending | None = None
        self._chunks = self._characters = 0
        self._started = time.monotonic()
        self.reading_seconds: float | None = None  # unknown if the server held back a call

    @property
    def answered(self) -> bool:
        return self._chunks > 0

    async def run(self, request: Request, patience: float | None) -> Attempt:
        """`patience` bounds the wait for the first chunk."""
        context, problem = self._context, None
        try:
            async with (
                asyncio.timeout(patience) as deadline,
                aclosing(context.model.client.chat(request)) as chunks,
            ):
                async for chunk in chunks:
                    deadline.reschedule(None)
                    self._take(chunk)
                    if self._cut:
                        break
        except ServerProblem as error:
            problem = error
        except TimeoutError:
            problem = ServerProblem(
                Fault.REFUSED, "The server is stuck after its error. Restart it."
            )
        if self.ending:
            context.meter.calibrate(request, self.ending.prompt_tokens)
            self._cut = self._cut or ("limit" if self.ending.at_limit else None)
            problem = None  # the reply was whole before the connection failed
        return Attempt(self.close(normally=not problem and not self._cut), self._cut, problem)

    def close(self, normally: bool) -> Reply:
        parsed = self._reader.parsed
        self._show(self._reader.close(normally))
        if normally and not parsed.has_thought:  # An earlier closing tag was only a slip.
            self._context.model.opens_thoughts = False
        elif self._context.model.opens_thoughts and not parsed.has_thought:
            parsed.rethink()  # The thought never closed, so its calls were only considered.
            self._show(self._reader.feed(""))
        if parsed.in_call:  # a native call that was still streaming
            parsed.finish(parsed.begin("").tool, {}, CUT_OFF)
            self._show(self._reader.feed(""))
        if parsed.thinking:
            self._context.model.note_thinking()
        ending = self.ending or Ending(reply_tokens=self._chunks)
        parts = tuple(self._as_meant(p) if isinstance(p, Call) else p for p in parsed.parts)
        counts = ending.prompt_tokens, ending.reply_tokens, ending.cached_tokens
        return Reply(new_id(), parts, parsed.thinking, *counts)

    def _take(self, chunk: Chunk) -> None:
        emit, parsed = self._emit, self._reader.parsed
        if not self._chunks and (chunk.content or chunk.thinking or chunk.calling):
            self.reading_seconds = time.monotonic() - self._started
        self._chunks += 1
        self._characters += len(chunk.content) + len(chunk.thinking) + len(chunk.arguments)
        self.ending = chunk.ending or self.ending
        if chunk.thinking:
            emit(Token(chunk.thinking, thinking=True))
            parsed.think(chunk.thinking)
        if chunk.content or chunk.arguments:
            emit(Token(chunk.content + chunk.arguments))
        self._show(self._reader.feed(chunk.content))
        if chunk.calling:
            parsed.begin(chunk.calling)
            parsed.grow("arguments", chunk.arguments)
        for call in chunk.calls:
            parsed.finish_json(call.name, call.arguments)
        self._show(self._reader.feed("") if chunk.calling or chunk.calls else [])
        if self._reader.invented and self._context.model.profile.uses("early_stop"):
            self._cut = "invented"
        elif self._characters > limits.MAX_CHARACTERS:
            self._cut = "limit"

    def _show(self, pieces: list[Piece]) -> None:
        emit = self._emit
        for piece in pieces:
            match piece:
                case Words(text=text, thinking=thinking) if text:
                    emit(Prose(text, thinking))
                    self._watch_text(text, "fenced" if piece.code else "prose")
                    if thinking and (self._hurry.is_set() or self._chunks > self._thinking_limit):
                        self._cut = "hurried"
                case Growth():
                    emit(CallGrew(piece.call_id, piece.tool, piece.parameter, piece.text))
                    self._watch_text(piece.text, "call")
                case Rethought():
                    self._context.model.opens_thoughts = True
                    emit(Discarded())
                    emit(Prose(self._reader.parsed.thinking, thinking=True))
                    self._watch.begin()
                case Call():
                    emit(CallRead(piece))
                    if self._watch.call_repeats(piece):
                        self._cut = "repeats"

    def _watch_text(self, text: str, kind: limits.TextKind) -> None:
        if not self._cut and not self.ending and self._watch.text_repeats(text, kind):
            self._cut = "repeats"

    def _as_meant(self, call: Call) -> Call:
        arguments = {name: markers.rearmed(value) for name, value in call.arguments.items()}
        warning = call.warning
        if call.fault == CUT_OFF:
            warning = limits.REPEATED_CODE if self._cut == "repeats" else ""
        return replace(call, arguments=arguments, warning=warning)
