"""The wait for a real model, from a server that has just started and loaded nothing."""

import os
import re
import time
from statistics import median

from benchmarks.tasks.proxy import Proxy, proxied
from benchmarks.tasks.server import serving
from tests.terminal import Terminal

from .subjects import Figures, Subject, place

TASK = "Create double.py with a function that doubles a number."
FOLLOW_UP = "Why is that right?"
RUNS = 3
TYPING_SECONDS = 10
CONTEXT = 8192


def _wait(terminal: Terminal, proxy: Proxy, message: str) -> float:
    sent = time.monotonic()
    terminal.type(message + "\r")
    while not (begun := [e for e in proxy.exchanges if e.chunks and message in str(e.request)]):
        if time.monotonic() > sent + 300:
            raise SystemExit("No token came in 300 s.")
        time.sleep(0.05)
    return begun[0].first_token_at - sent


def measure(subject: Subject, ollama: str, model: str) -> Figures:
    if subject.name == "bare":
        return {}
    os.environ["OLLAMA_DEBUG"] = "1"  # the log then tells how much of each prompt was cached
    waits, figures = [], {}
    for _ in range(RUNS):
        with place() as where:
            log = where.folder.with_name("log")
            with (
                serving(ollama, CONTEXT, log) as port,
                proxied(port) as proxy,
                subject.open(where, agent=subject.agent(model, CONTEXT), url=proxy.url) as terminal,
            ):
                terminal.wait_for(subject.prompt)
                time.sleep(max(terminal.started_at + TYPING_SECONDS - time.monotonic(), 0))
                mark = len(terminal.output)
                waits.append(_wait(terminal, proxy, TASK))
                if subject.name == "workbench" and not figures:
                    terminal.wait_for("waiting for you", mark, 300)
                    terminal.settle(1.6)
                    terminal.wait_for("ready", terminal.type("y"), 300)
                    _wait(terminal, proxy, FOLLOW_UP)
                    prompt, cached = re.findall(r"prompt=(\d+) used=(\d+)", log.read_text())[-1]
                    figures["Prompt read for the next message"] = (
                        f"{int(prompt) - int(cached)} of {prompt} tokens"
                    )
    return {"Enter to first token, real model": f"{median(waits):.1f} s", **figures}
