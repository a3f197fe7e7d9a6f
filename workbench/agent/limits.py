"""The one place that stops a reply or a task: steps, length, and exact repetition.

Text that only resembles earlier text is no loop, and neither is waiting for something to end.
"""

import time
from collections.abc import Hashable, Iterable, Sequence
from typing import Literal

from workbench import storage
from workbench.context.history import History
from workbench.dialects.spec import Call
from workbench.events import ToolResult
from workbench.problem import Problem
from workbench.shell import command_line
from workbench.tools.read_file import JOB_PREFIX
from workbench.visible import one_line

MAX_CHARACTERS = 20_000_000  # of one reply
MAX_CONTINUATIONS = 2  # of an answer that hits the server's length limit
MAX_SEND_BACKS = 8  # replies of one task that a failed check may answer
WARNED_AT, STOPPED_AT = 3, 5  # rounds of the same calls
CODE_SECONDS = 20  # Code and data may rightly repeat, so they are cut only once that costs time.
_MAX_CYCLE = 8  # calls or steps in one round
_WINDOW, _CHECK_EVERY, _PROBE, _MIN_SPAN = 16_000, 100, 24, 1000  # characters
REPEATED_TEXT = "Your reply repeated the same text over and over, so it was cut."
REPEATED_CODE = "It repeated the same text over and over. If that is meant, send it again."

TextKind = Literal["prose", "fenced", "call"]


class LimitReached(Problem):
    def __init__(self, text: str, out_of_steps: bool = False) -> None:
        super().__init__(text)
        self.out_of_steps = out_of_steps


class Limits:
    """The counts of one task."""

    def __init__(self, max_steps: int) -> None:
        self._max_steps = self.steps_left = max_steps
        self._continuations = 0
        self._steps: list[str] = []  # a digest of each step's calls and results
        self.reply = ReplyWatch()

    def count_step(self) -> None:
        if not self.steps_left:
            raise LimitReached(
                f"Stopped at the limit of {self._max_steps} steps. "
                "Tell the model to go on, or raise --max-steps.",
                out_of_steps=True,
            )
        self.steps_left -= 1

    def count_continuation(self) -> None:
        self._continuations += 1
        if self._continuations > MAX_CONTINUATIONS:
            raise LimitReached("The reply keeps hitting the length limit. Ask for less at a time.")

    def start_afresh(self) -> None:
        """After room was made, or a word from the user, looking again is no repetition."""
        self._steps.clear()

    def count_results(self, results: list[tuple[Call, ToolResult]], job_runs: bool) -> str:
        """Returns a warning for a model that is in a loop, and raises if it stays in it."""
        if _is_waiting((call for call, _ in results), job_runs):
            self._steps.clear()
            return ""
        step = [(_key(call), result.output) for call, result in results]
        self._steps.append(storage.digest(ascii(step).encode()))
        rounds, (call, result) = _rounds(self._steps), results[-1]
        what = f"{call.tool} {one_line(call.subject, 60)}".strip() or "a call"
        if rounds >= STOPPED_AT:
            raise LimitReached(
                f"The model is stuck in a loop: it sent {what} {rounds} times, with the same "
                f"result: {one_line(result.output)}\nTell it what to do instead, or try another "
                "model."
            )
        if rounds < WARNED_AT:
            return ""
        return (
            f"You have sent {what} {rounds} times, with the same result. "
            f"At {STOPPED_AT} times the task is stopped."
        )


class ReplyWatch:
    """Tells when a reply that is still streaming has begun to repeat itself exactly."""

    def __init__(self) -> None:
        self._has_cut_code = False  # Code that comes a second time in a task is meant.
        self.begin()

    def begin(self) -> None:
        self._calls: list[str] = []
        self._text, self._unchecked, self._repeats_since = "", 0, 0.0

    def call_repeats(self, call: Call) -> bool:
        earlier = [] if _is_waiting([call], job_runs=False) else [*self._calls, _key(call)]
        self.begin()
        self._calls = earlier[-_MAX_CYCLE * STOPPED_AT :]
        return _rounds(self._calls) >= STOPPED_AT

    def text_repeats(self, text: str, kind: TextKind) -> bool:
        self._text = (self._text + text)[-_WINDOW:]
        self._unchecked += len(text)
        if self._unchecked < _CHECK_EVERY:
            return False
        self._unchecked = 0
        if not (stretch := _repeated_end(self._text)):
            self._repeats_since = 0
            return False
        is_blank = "\n" in stretch and not stretch.strip("`~ \t\r\n")
        # Prose with no letter in it is a ruled line, a drawing or data.
        if (kind == "prose" and any(map(str.isalpha, stretch))) or (kind != "call" and is_blank):
            return True
        self._repeats_since = self._repeats_since or time.monotonic()
        if self._has_cut_code or time.monotonic() - self._repeats_since < CODE_SECONDS:
            return False
        self._has_cut_code = True
        return True


class SendBacks:
    """Each fault goes back to the model once. A fault is any hashable description of it."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._replies: dict[Hashable, int] = {}  # the reply that each fault was found in

    def claim(self, fault: Hashable) -> bool:
        """Whether to send this fault back now.

        The answer stays the same until the next reply, since a call can be planned more than once.
        """
        reply = self._history.replies
        if fault not in self._replies and len({*self._replies.values(), reply}) <= MAX_SEND_BACKS:
            self._replies[fault] = reply
        return self._replies.get(fault) == reply

    def reset(self) -> None:
        """The user has said something new, so the count starts again."""
        self._replies.clear()


def _key(call: Call) -> str:
    return ascii((call.tool, sorted(call.arguments.items())))


def _is_waiting(calls: Iterable[Call], job_runs: bool) -> bool:
    """Whether the calls sleep, or look at something that a running job may yet change."""
    for call in calls:
        command = call.arguments.get("command", "")
        if job_runs and (command or call.arguments.get("path", "").startswith(JOB_PREFIX)):
            return True
        if command and not command_line.programs(command).isdisjoint({"sleep", "wait"}):
            return True
    return False


def _rounds(items: Sequence[str]) -> int:
    """How many times in a row the last few items have come, up to the limit."""
    return max(
        (
            rounds
            for length in range(1, _MAX_CYCLE + 1)
            for rounds in range(2, min(len(items) // length, STOPPED_AT) + 1)
            if _ends_in_rounds(items, length, rounds * length)
        ),
        default=1,
    )


def _repeated_end(text: str) -> str:
    """The stretch that a text ends in over and over, if there is one."""
    at = len(text) - _PROBE
    for _ in range(12):  # The last few characters may also recur within one round.
        at = text.rfind(text[-_PROBE:], 0, at + _PROBE - 1)
        length = len(text) - _PROBE - at
        span = max(length * STOPPED_AT, _MIN_SPAN)
        if at < 0 or span > len(text):
            break
        if _ends_in_rounds(text, length, span):
            return text[-length:]
    return ""


def _ends_in_rounds(items: Sequence[str], length: int, span: int) -> bool:
    """Whether the last `span` items repeat with a period of `length`."""
    return items[-span:-length] == items[length - span :]
