"""A command's output in bounded memory, and the part of it that a model should read."""

import re
from collections import deque

KEPT_CHARACTERS = 16_000
_LINE_LIMIT = 2_000
_MAX_ERROR_LINES = 40
_ERROR_WORDS = ("caused by", "error", "exception", "fail", "fatal", "panic", "traceback")
_ERROR = re.compile("|".join(_ERROR_WORDS), re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Output:
    def __init__(self) -> None:
        self.length = 0
        self._head = ""
        self._tail = ""
        self._line = ""
        self._errors: list[tuple[int, str]] = []
        self._causes: deque[tuple[int, str]] = deque(maxlen=_MAX_ERROR_LINES)

    def add(self, text: str) -> None:
        start = self.length - len(self._line)
        whole, _, rest = (self._line + text).rpartition("\n")
        self._line = rest[-_LINE_LIMIT:]
        self.length += len(text)
        self._head += text[: KEPT_CHARACTERS - len(self._head)]
        self._tail = (self._tail + text)[-KEPT_CHARACTERS:]
        # Root causes come last, so they have their own store that a flood of errors cannot fill.
        wanted = _ERROR_WORDS if len(self._errors) < _MAX_ERROR_LINES else _ERROR_WORDS[:1]
        lowered = whole.lower()
        if any(word in lowered for word in wanted):
            for line in whole.split("\n"):
                if _ERROR_WORDS[0] in line.lower():
                    self._causes.append((start, line[:300]))
                elif len(self._errors) < _MAX_ERROR_LINES and _ERROR.search(line):
                    self._errors.append((start, line[:300]))
                start += len(line) + 1

    def digest(self, limit: int = KEPT_CHARACTERS) -> str:
        """The head, the tail and error lines from between, in at most `limit` bytes."""
        limit = min(limit, KEPT_CHARACTERS)
        if self.length <= limit and len(self._head.encode()) <= limit:
            return _readable(self._head)
        room = limit - 120  # for the notes on what is left out
        head = self._head.encode()[: room // 4].decode(errors="ignore")
        tail = self._tail.encode()[-(room // 2) :].decode(errors="ignore")
        gap = range(head.rfind("\n") + 1, self.length - len(tail))
        chosen, room = [], room // 4
        for at, line in [*reversed(self._causes), *self._errors]:
            if at in gap and (cost := len(line.encode()) + 1) <= room:
                chosen.append((at, line))
                room -= cost
        errors = "".join(f"{line}\n" for _, line in sorted(chosen))
        note = f"[{gap.stop - len(head):,} characters left out"
        middle = f"{note}, but for these lines:]\n{errors}[…]" if errors else f"{note}]"
        return _readable(f"{head}\n{middle}\n{tail}")


def _readable(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")
