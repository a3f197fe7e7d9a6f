"""Plain talk on the terminal, for the commands that have no screen."""

import asyncio
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Coroutine
from contextlib import suppress
from math import ceil
from typing import TYPE_CHECKING, Any, TypeVar
from unicodedata import east_asian_width

from workbench import colours, system
from workbench.problem import Problem
from workbench.visible import one_line, progress_bar, visible

if TYPE_CHECKING:
    from workbench.models.ollama import Progress

T = TypeVar("T")


def say(text: str) -> None:
    print(visible(text), flush=True)


def note(text: str, end: str = "\n") -> None:
    print(visible(text), end=end, file=sys.stderr, flush=True)


def relay(output: str) -> None:
    """A command's output. Its colours end with it, so that they cannot disguise a review."""
    if attended() and not os.environ.get("NO_COLOR") and "\x1b" in output:
        print(colours.coloured(output), end=colours.RESET, file=sys.stderr, flush=True)
    else:
        note(colours.uncoloured(output), end="")


def rows_above(text: str, spare: int) -> int:
    """How much of a text scrolls off the top, when it is followed by some spare rows."""
    size = os.get_terminal_size(2)
    columns, rows = size.columns or 80, size.lines or 24
    lines = visible(text).expandtabs().split("\n")
    widths = (len(line) + sum(east_asian_width(c) in "WF" for c in line) for line in lines)
    needed = sum(max(ceil(width / columns), 1) for width in widths)
    return needed + spare - rows if needed >= rows else 0


def attended() -> bool:
    return sys.stderr.isatty()


async def ask(question: str) -> str | None:
    """One line from the terminal, also when standard input is a pipe. None at its end."""
    loop = asyncio.get_running_loop()
    answer: asyncio.Future[bytes] = loop.create_future()

    def read() -> None:
        line = b""
        with suppress(OSError):
            source = os.dup(0) if os.isatty(0) else _open_terminal()
            with open(source, "rb", buffering=0) as terminal:
                system.forget_typing(source)
                note(question, end=" ")
                line = terminal.readline()
        with suppress(RuntimeError):  # the loop closed meanwhile
            loop.call_soon_threadsafe(lambda: None if answer.done() else answer.set_result(line))

    # Not `to_thread`: an interrupt must not wait for a line that never comes.
    threading.Thread(target=read, daemon=True).start()
    line = await answer
    return line.decode(errors="replace").strip() if line else None


def _open_terminal() -> int:
    try:
        return os.open(system.TERMINAL, os.O_RDONLY)
    except OSError:
        return os.dup(2)


class TerminalGuide:
    """Asks and reports for set-up work."""

    def __init__(self, yes: bool) -> None:
        self._yes, self._status, self._named = yes, "", False

    async def confirm(self, question: str) -> bool:
        if self._yes:
            return True
        if not attended():
            raise Problem(f"{question} There is no terminal to ask on. Add --yes to agree.")
        return (await ask(f"{question} [y/N]") or "").lower() in ("y", "yes")

    async def name_model(self, text: str, suggestion: str) -> str:
        note(text)
        if self._yes or not attended():  # a script gets the suggestion, and no second guess
            first, self._named = not self._named, True
            return suggestion if first else ""
        answer = await ask(f"Model [{suggestion}]:")
        return "" if answer is None else answer or suggestion

    async def follow(self, title: str, work: Callable[["Progress"], Coroutine[Any, Any, T]]) -> T:
        note(title)
        try:
            return await work(self._progress)
        finally:
            self._draw("")

    def tell(self, text: str) -> None:
        self._draw("")
        note(text)

    def _progress(self, status: str, done: int, total: int) -> None:
        if attended():
            self._draw(f"{progress_bar(done, total)} {one_line(status, 34)}")
        elif (step := re.sub(r"\s*\d+%$", "", status)) != self._status:
            self._status = step
            note(step)

    def _draw(self, line: str) -> None:
        if attended():
            print(f"\r{line:<79}\r", end="", file=sys.stderr, flush=True)


def run_async(work: Coroutine[Any, Any, T]) -> T:
    """Run to the end. A closed terminal or a kill cleans up as an interrupt does."""
    for number in system.stop_signals():
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:  # as in a shell's background job
        signal.signal(signal.SIGINT, signal.default_int_handler)
    return asyncio.run(work)
