"""Measurements without the screen: start-up, growth with the input, and size."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import psutil

from tests.calls import call, edit, write

from .screen import RUNS
from .subjects import Figures, Place, Subject, code, place, plant


def _run(
    subject: Subject, where: Place, words: list[str] | None = None
) -> tuple[float, float, int]:
    """When it began, the seconds that it took, and the most memory that was seen."""
    agent, url = subject.agent(), where.server.url
    environment = agent.environment(url, where.home)
    words = words or agent.command("Go.", [], url, where.home)
    quiet, began, peak = subprocess.DEVNULL, time.monotonic(), 0
    streams = {"stdin": quiet, "stdout": quiet, "stderr": quiet}
    process = psutil.Popen(words, cwd=where.folder, env=environment, **streams)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, process.memory_info().rss)
        time.sleep(0.003)
    if process.returncode:
        raise SystemExit(f"{words} ended with {process.returncode}.")
    return began, time.monotonic() - began, peak


def commands(subject: Subject) -> Figures:
    if subject.name == "bare":
        return {}
    helps, requests = [], []
    with place() as where:
        for _ in range(RUNS):
            helps.append(_run(subject, where, [subject.program, "--help"])[1])
            where.server.requests.clear()
            began = _run(subject, where)[0]
            requests.append(
                next(at for _, body, _, at in where.server.requests if body.get("messages")) - began
            )
    return {
        "`--help`": f"{median(helps):.2f} s",
        "`run` until its first chat request": f"{median(requests):.2f} s",
    }


def _reply(where: Place, times: int) -> None:
    where.server.letters_per_token = 16
    where.server.play(write("big.txt", code(3000 * times)))


def _file(where: Place, times: int) -> None:
    (where.folder / "big.txt").write_text(code(30_000 * times))
    where.server.play(edit("big.txt", "def step_9(items, limit=9):", "def step_9(items):"))


def _tree(where: Place, times: int) -> None:
    plant(where.folder, 10_000 * times)
    where.server.play(call("search_files", path=".", regex="absent"))


def _steps(where: Place, times: int) -> None:
    for number in range(15 * times):
        (where.folder / f"old{number}.txt").write_text(code(20))
        read = call("read_file", path=f"old{number}.txt")
        where.server.play(read, write(f"new{number}.txt", code(20)))


def _cpu_of_children() -> float:
    """Unlike the time, it leaves out the disk and the server, which reads each whole prompt."""
    return os.times().children_user + os.times().children_system


def growth(subject: Subject) -> Figures:
    if subject.name != "workbench":
        return {}
    cases: dict[str, Callable[[Place, int], None]] = {
        "reply (0.1 to 1 MB)": _reply,
        "edited file (1 to 10 MB)": _file,
        "searched tree (to 100,000 files)": _tree,
        "steps (30 to 300)": _steps,
    }
    figures = {}
    for label, prepare in cases.items():
        costs = []
        for times in (1, 10):
            with place() as where:
                prepare(where, times)
                words = subject.agent().command("Go.", [], where.server.url, where.home)
                before = _cpu_of_children()
                _, seconds, memory = _run(subject, where, [*words, "--max-steps", "1000"])
                costs.append(
                    {"time": seconds, "CPU": _cpu_of_children() - before, "memory": memory}
                )
        small, large = costs
        figures[f"Ten times the {label}"] = ", ".join(
            f"{what} ×{large[what] / small[what]:.1f}" for what in small
        )
    return figures


def size(subject: Subject) -> Figures:
    """It needs the package index, so it is no part of an isolated run."""
    if subject.name != "workbench":
        return {}
    with TemporaryDirectory() as folder:
        install = [
            "install",
            "-q",
            "--no-compile",
            "--target",
            folder,
            str(Path(__file__).parents[2]),
        ]
        subprocess.run([sys.executable, "-m", "pip", *install], check=True)
        total = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    return {"Installed size": f"{total / 1e6:.0f} MB"}
