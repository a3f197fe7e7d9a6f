"""Noticing a reply that goes round in circles while it streams."""

import re
import time
import zlib
from collections import deque

from workbench.context.history import History
from workbench.events import Nudge, Reply

_WINDOW, _CHECK_EVERY, _PROBE = 6000, 100, 24
_MIN_ROUNDS, _MIN_SPAN = 4, 500
# Text is stale if, without its digits, so many characters compress to this share of their size.
# Of 1,400 stretches of 2,500 characters of real code and documentation, none came under 0.1.
_STALE = ((2500, 0.1), (8000, 0.13))
_STALE_CHECK = 500
_LETTERS_PER_NUMBER = 12  # Prose with fewer is data.
_CODE_SECONDS = 10

TOLD = "Your reply went round in circles and was cut. Be brief: make the next call, or answer."
TOLD_OF_A_CALL = (
    "It went round in circles, so it was stopped. Send it again, short and with nothing said twice."
)


def is_empty(text: str) -> bool:
    """Whether it holds only blank lines and the marks of fences."""
    return not text.strip("`~ \t\r\n")


class StaleWatch:
    """Finds text that goes on with only small variations.

    Code and data may rightly do that, so they are stopped only once they have cost time. Each stop
    in a task makes the next wait four times as long, so a long table gets through in the end.
    """

    def __init__(self, history: History, is_code: bool) -> None:
        self._history, self._is_code = history, is_code
        self.reset()

    def reset(self) -> None:
        self._pieces: deque[str] = deque(maxlen=_STALE[-1][0] // _STALE_CHECK)
        self._unchecked, self._checks, self._since = "", 0, 0.0

    def circles(self, text: str) -> bool:
        self._unchecked += text
        if len(self._unchecked) < _STALE_CHECK:
            return False
        self._pieces.append(self._unchecked[-_STALE[-1][0] :])
        self._unchecked, seen = "", "".join(self._pieces)
        if not any(len(seen) >= n and self._is_stale(seen[-n:], share) for n, share in _STALE):
            self._checks, self._since = 0, 0.0
            return False
        self._checks, self._since = self._checks + 1, self._since or time.monotonic()
        if self._is_code and time.monotonic() - self._since < _CODE_SECONDS:
            return False
        return self._checks * _STALE_CHECK > _STALE[0][0] * ((1 << 2 * self._earlier_stops()) - 1)

    def _is_stale(self, text: str, share: float) -> bool:
        bare, numbers = re.subn(r"\d+", "0", " ".join(text.split()))
        letters = sum(letter.isalpha() for letter in bare)
        is_data = letters < max(_LETTERS_PER_NUMBER * numbers, len(bare) / 2) or " | " in bare
        data = bare.encode(errors="replace")
        return (self._is_code or not is_data) and len(zlib.compress(data)) < share * len(data)

    def _earlier_stops(self) -> int:
        events = self._history.task_events
        told = [call.warning for e in events if isinstance(e, Reply) for call in e.calls]
        return told.count(TOLD_OF_A_CALL) + sum(
            isinstance(e, Nudge) and e.text == TOLD for e in events
        )


class ProseWatch:
    """Finds text that ends in the same stretch over and over."""

    def __init__(self) -> None:
        self._text = ""
        self._unchecked = 0

    def reset(self) -> None:
        self._text, self._unchecked = "", 0

    def circles(self, text: str) -> bool:
        self._text = (self._text + re.sub(r"\d+(?=[.)] )", "", text))[-_WINDOW:]
        self._unchecked += len(text)
        if self._unchecked < _CHECK_EVERY:
            return False
        self._unchecked, seen = 0, self._text
        at = len(seen) - _PROBE
        for _ in range(12):  # the end may also recur within one round
            at = seen.rfind(seen[-_PROBE:], 0, at + _PROBE - 1)
            period = len(seen) - _PROBE - at
            span = max(period * _MIN_ROUNDS, _MIN_SPAN)
            if at < 0 or span > len(seen):
                break
            if seen[-span:-period] == seen[-span + period :]:
                # Other text with no letter may be a ruled line, a drawing or data.
                round_ = seen[-period:]
                return any(map(str.isalpha, round_)) or ("\n" in round_ and is_empty(round_))
        return False
