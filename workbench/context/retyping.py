"""Noticing, while it streams, a reply that types out a long file to change a little of it."""

import time

from workbench.context import shown_files
from workbench.context.history import History
from workbench.events import Reply

_LEAST_COPIED = 20  # lines in a row
_LEAST_LEFT = 40  # lines
_LEAST_SAVED = 2  # seconds, at the pace that the reply has had


def advice(name: str) -> str:
    return (
        f"You were retyping {name}, which is slow, so you were stopped. Unless all of it is "
        "wanted, send only the changed lines with replace_in_file, or one short function with "
        "replace_definition."
    )


class RetypeWatch:
    """It stops each file once in a task, since a second try shows that the whole is meant."""

    def __init__(self, history: History) -> None:
        self._history = history
        self._files: dict[str, list[str]] | None = None
        self.reset()

    def reset(self) -> None:
        self.path = ""  # the file that the call names; a code block names none
        self._line, self._typed = "", 0
        self._last: list[str] = []
        self._started = 0.0

    def retyped(self, text: str) -> str:
        """The file that is being retyped, once that is plain and stopping it saves time."""
        self._started = self._started or time.monotonic()
        self._typed += len(text)
        *ended, self._line = (self._line[-1000:] + text).split("\n")
        if not (lines := [line.strip() for line in ended if line.strip()]):
            return ""
        self._last = [*self._last, *lines][-_LEAST_COPIED:]
        if len(self._last) < _LEAST_COPIED:
            return ""
        pace = (time.monotonic() - self._started) / self._typed
        for name, own in self._long_files().items():
            if self.path.strip().removeprefix("./") in ("", name):
                left = own[_end_of(self._last, own) :]
                if len(left) >= _LEAST_LEFT and pace * sum(map(len, left)) >= _LEAST_SAVED:
                    return name
        return ""

    def _long_files(self) -> dict[str, list[str]]:
        if self._files is None:
            replies = [e for e in self._history.task_events if isinstance(e, Reply)]
            told = {call.warning for reply in replies for call in reply.calls}
            self._files = {
                view.name: lines
                for view in shown_files.current(self._history)
                if advice(view.name) not in told
                and len(lines := [*filter(None, map(str.strip, view.lines))]) > _LEAST_LEFT
            }
        return self._files


def _end_of(run: list[str], lines: list[str]) -> int:
    """Where a run of lines ends in a file, or the file's end if it does not hold them."""
    at = -1
    try:
        while True:
            at = lines.index(run[0], at + 1)
            if lines[at : at + len(run)] == run:
                return at + len(run)
    except ValueError:
        return len(lines)
