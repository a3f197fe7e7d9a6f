"""The wait for a real model, from a server that has just started and loaded nothing."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tasks.proxy import Proxy, proxied
from benchmarks.tasks.server import serving
from tests.terminal import Terminal

from .subjects import Figures, Subject, place

TASK = "Create double.py with a function that doubles a number."
FOLLOW_UP = "Why is that right?"
CONTEXT = 8192
PATIENCE = 600


def _first_token(proxy: Proxy, message: str) -> float:
    deadline = time.monotonic() + PATIENCE
    while not (begun := [e for e in proxy.exchanges if e.chunks and message in str(e.request)]):
        if time.monotonic() > deadline:
            raise SystemExit(f"No token came in {PATIENCE} s.")
        time.sleep(0.05)
    return begun[0].first_token_at


def _wait(terminal: Terminal, proxy: Proxy, message: str) -> str:
    sent = time.monotonic()
    terminal.type(message + "\r")
    return f"{_first_token(proxy, message) - sent:.1f} s"


class FirstToken:
    """Workbench goes first, since its time to read ahead is how long each program is left open."""

    def __init__(self, ollama: str, model: str) -> None:
        self._ollama, self._model = ollama, model
        self._open_seconds = 0.0

    def __call__(self, subject: Subject) -> Figures:
        if subject.name == "bare":
            return {}
        os.environ["OLLAMA_DEBUG"] = "1"  # the log then tells how much of each prompt was cached
        with self._opened(subject) as (terminal, proxy, _):
            figures = {"Enter to first token, at once": _wait(terminal, proxy, TASK)}
        if subject.name == "workbench":
            figures |= self._warm(subject)
        with self._opened(subject, "warm = false\n") as (terminal, proxy, _):
            time.sleep(max(terminal.started_at + self._open_seconds - time.monotonic(), 0))
            wait = _wait(terminal, proxy, TASK)
        how = "with `warm = false`" if subject.name == "workbench" else "once the prompt is read"
        return figures | {f"Enter to first token, {how}": wait}

    def _warm(self, subject: Subject) -> Figures:
        with self._opened(subject) as (terminal, proxy, log):
            self._open_seconds = _first_token(proxy, "") - terminal.started_at
            mark = len(terminal.output)
            wait = _wait(terminal, proxy, TASK)
            terminal.wait_for("waiting for you", mark, PATIENCE)
            terminal.settle(1.6)
            terminal.wait_for("ready", terminal.type("y"), PATIENCE)
            _wait(terminal, proxy, FOLLOW_UP)
            prompt, cached = map(int, re.findall(r"prompt=(\d+) used=(\d+)", log.read_text())[-1])
        return {
            "Start until the fixed prompt is read": f"{self._open_seconds:.1f} s",
            "Enter to first token, once the prompt is read": wait,
            "Prompt read for the next message": f"{prompt - cached} of {prompt} tokens",
        }

    @contextmanager
    def _opened(
        self, subject: Subject, settings: str = ""
    ) -> Iterator[tuple[Terminal, Proxy, Path]]:
        with place() as where:
            (where.folder / "main.py").write_text("print(1)\n")  # an empty folder has more examples
            (where.home / "workbench").mkdir(parents=True)
            (where.home / "workbench" / "settings.toml").write_text(settings)
            log, agent = where.folder.with_name("log"), subject.agent(self._model, CONTEXT)
            with (
                serving(self._ollama, CONTEXT, log) as port,
                proxied(port) as proxy,
                subject.open(where, agent=agent, url=proxy.url) as terminal,
            ):
                terminal.wait_for(subject.prompt)
                yield terminal, proxy, log
