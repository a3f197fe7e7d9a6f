"""The wait for a real model, from a server that has just started and loaded nothing."""

import os
import re
import time
from statistics import median

from benchmarks.tasks.proxy import proxied
from benchmarks.tasks.server import serving

from .subjects import Figures, Subject, place

TASK = "Create double.py with a function that doubles a number."
RUNS = 3
TYPING_SECONDS = 10
CONTEXT = 8192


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
                sent, mark = time.monotonic(), terminal.type(TASK + "\r")
                while not (
                    begun := [e for e in proxy.exchanges if e.chunks and TASK in str(e.request)]
                ):
                    time.sleep(0.05)
                waits.append(begun[0].first_token_at - sent)
                if subject.name == "workbench" and not figures:
                    terminal.wait_for("Create double.py  +", mark, 300)
                    terminal.settle(1.6)
                    terminal.wait_for("ready", terminal.type("y"), 300)
                    prompt, cached = re.findall(r"prompt=(\d+) used=(\d+)", log.read_text())[-1]
                    figures["Prompt read at the next step"] = (
                        f"{int(prompt) - int(cached)} of {prompt} tokens"
                    )
    return {"Enter to first token, real model": f"{median(waits):.1f} s", **figures}
