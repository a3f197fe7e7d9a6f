"""A command's output in bounded memory, and the part of it that a model should read."""

import re
from collections import deque

from workbench import storage

KEPT_CHARACTERS = 16_000
WHOLE_CHARACTERS = 4_000_000
PREFIX = "output:"
_SHELVED = 10
_LINE_LIMIT = 2_000
_MAX_ERROR_LINES = 40
_ERROR_WORDS = ("caused by", "error", "exception", "fail", "fatal", "panic", "traceback")
_ERROR = re.compile("|".join(_ERROR_WORDS), re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")


class Output:
    def __init__(self, keeps_whole: bool = False) -> None:
        self.length = 0
        self._whole: list[str] = []
        self._whole_limit = WHOLE_CHARACTERS if keeps_whole else 0
        self._head = ""
        self._tail = ""
        self._line = ""
        self._errors: list[tuple[int, str]] = []
        self._causes: deque[tuple[int, str]] = deque(maxlen=_MAX_ERROR_LINES)

    def add(self, text: str) -> None:
        start = self.length - len(self._line)
        whole, _, rest = (self._line + text).rpartition("\n")
        self._line = rest[-_LINE_LIMIT:]
        if self.length < self._whole_limit:
            self._whole.append(text[: self._whole_limit - self.length])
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

    def whole(self) -> str:
        """Of a flood, its start and its end."""
        text, lost = "".join(self._whole), self.length - self._whole_limit
        if lost > len(self._tail):
            text += f"\n[{lost - len(self._tail):,} characters were not kept]\n"
        return _readable(text + self._tail[-lost:] if lost > 0 else text)

    def tail(self, lines: int) -> str:
        last = _readable(self._tail).rstrip().split("\n")[-lines:]
        return "\n".join(line[-300:] for line in last)

    def fits(self, limit: int) -> bool:
        limit = min(limit, KEPT_CHARACTERS)
        return self.length <= limit and len(self._head.encode()) <= limit

    def digest(self, limit: int = KEPT_CHARACTERS, path: str = "") -> str:
        """The head, the tail and error lines from between, in at most `limit` bytes.

        `path` is where the model can read the rest.
        """
        if self.fits(limit):
            return _readable(self._head)
        more = f"\n[For all of it, use read_file or search_files with path {path}]" if path else ""
        room = min(limit, KEPT_CHARACTERS) - 120 - len(more)  # for the notes on what is left out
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
        return _readable(f"{head}\n{middle}\n{tail.rstrip() if more else tail}{more}")


class Shelf:
    """The latest outputs that were cut, for the model to page and search."""

    def __init__(self) -> None:
        self.outputs: dict[str, Output] = {}

    def digest(self, output: Output, limit: int) -> str:
        if output.fits(limit):
            return output.digest(limit)
        return output.digest(limit, self.keep(output))

    def keep(self, output: Output) -> str:
        """Returns the path by which the model can read it."""
        # A count could lead to another output after a resume, and chance would hide a loop.
        path = f"{PREFIX}{storage.digest(ascii(output.digest()).encode())[:6]}"
        self.outputs = dict([*self.outputs.items(), (path, output)][-_SHELVED:])
        return path


def _readable(text: str) -> str:
    return _COLOUR.sub("", text).replace("\r\n", "\n")
