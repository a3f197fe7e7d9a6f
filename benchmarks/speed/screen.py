"""Measurements in a terminal, on a server that plays replies."""

import math
import subprocess
import time
from itertools import cycle
from statistics import median

import psutil

from tests.terminal import ESCAPES, Terminal

from .subjects import Figures, Place, Subject, answer, code, place, plant

RUNS = 5
LETTERS = "αβγδεζηθικλμνξοπρστυφχψωбвгджзиклмнпфцчшщ"  # each is new to the screen
END = "Finis"


def _cpu(terminal: Terminal) -> float:
    return sum(psutil.Process(terminal.process.pid).cpu_times()[:2])


def _memory(terminal: Terminal) -> str:
    return f"{psutil.Process(terminal.process.pid).memory_info().rss / 1e6:.0f} MB"


def _echo(terminal: Terminal, letter: str) -> float:
    start = time.monotonic()
    return terminal.wait_for(letter, terminal.type(letter)) - start


def _echoes(terminal: Terminal, pause: float) -> str:
    delays = []
    for letter in LETTERS:
        delays.append(_echo(terminal, letter))
        time.sleep(pause)
    return f"{median(delays) * 1000:.0f} ms"


def start(subject: Subject) -> Figures:
    figures = {}
    for label, files in (("Start until a key shows", 0), ("The same in 100,000 files", 100_000)):
        with place() as where:
            plant(where.folder, files)
            times = []
            for _ in range(RUNS):
                with subject.open(where) as terminal:
                    terminal.wait_for(subject.prompt)
                    times.append(terminal.wait_for("λ", terminal.type("λ")) - terminal.started_at)
        figures[label] = f"{median(times):.2f} s"
    return figures


def idle(subject: Subject) -> Figures:
    with place() as where, subject.open(where) as terminal:
        terminal.wait_for(subject.prompt)
        time.sleep(5)
        before = _cpu(terminal)
        time.sleep(10)
        return {
            "Idle, share of a core": f"{(_cpu(terminal) - before) / 10:.1%}",
            "Key to echo, idle": _echoes(terminal, 0.08),
        }


def streaming(subject: Subject) -> Figures:
    figures = {}
    # aider takes no keys during a reply.
    for typing in [False] if subject.name == "aider" else [False, True]:
        with place() as where, subject.open(where) as terminal:
            where.server.tokens_per_second = 200
            where.server.play(answer(12, 40)[:16_000].rpartition("```python")[0] + END)
            terminal.wait_for(subject.prompt)
            time.sleep(5)
            mark = terminal.type("Explain.\r")
            terminal.wait_for("Part 0", mark)
            before, began = _cpu(terminal), time.monotonic()
            if typing:
                figures["Key to echo, streaming"] = _echoes(terminal, 0.25)
                continue
            shown = terminal.wait_for(END, mark)
            share = (_cpu(terminal) - before) / (shown - began)
            figures["Streaming 200 tokens/s, share of a core"] = f"{share:.0%}"
            figures["Last token until it shows"] = (
                f"{max(shown - where.server.last_token_at, 0):.2f} s"
            )
            figures["Memory after that reply"] = _memory(terminal)
    return figures


def long_conversation(subject: Subject) -> Figures:
    if subject.name != "workbench":
        return {}
    figures = {}
    for messages in (50, 500):
        with place() as where:
            with subject.open(where) as terminal:
                terminal.wait_for("ready")
                for number in range(messages // 2):
                    where.server.replies.clear()  # a summary may take the first of the two
                    where.server.play(*[f"{answer(1, 10)}{END}{number}."] * 2)
                    terminal.wait_for(f"{END}{number}.", terminal.type(f"Question {number}?\r"))
                terminal.settle()
                memory = _memory(terminal)
            with subject.open(where, "--continue") as terminal:
                shown = terminal.wait_for(f"{END}{messages // 2 - 1}.")
                figures[f"Memory after {messages} messages"] = memory
                figures[f"Start and resume {messages} messages"] = (
                    f"{shown - terminal.started_at:.2f} s"
                )
                times = []
                for columns in (150, 130, 170, 140, 160):
                    terminal.settle()
                    began = time.monotonic()
                    terminal.resize(columns, 48)
                    times.append(terminal.settle() - began)
    return figures | {"Resize with 500 messages": f"{median(times):.2f} s"}


def _longest_echo(terminal: Terminal, ending: str, since: int) -> float:
    """Type all the while, until a second after the ending has shown."""
    longest, stop_at, deadline = 0.0, math.inf, time.monotonic() + 120
    for letter in cycle(LETTERS):
        longest = max(longest, _echo(terminal, letter))
        terminal.type("\x7f")
        time.sleep(0.02)
        now = time.monotonic()
        if ending.encode() in ESCAPES.sub(b"", terminal.output[since:]):
            stop_at = min(stop_at, now + 1)
        if now > deadline:
            terminal.wait_for(ending, since, seconds=0)  # which fails with what the screen shows
        if now > stop_at:
            break
    return longest


def _open_for_a_rewrite(subject: Subject, where: Place) -> Terminal:
    """No context holds 10,000 lines, and with its checks on a model may not replace unseen ones."""
    environment = subject.agent().environment(where.server.url, where.home)
    words = [subject.program, "models", "set", "stand-in", "aids_off=checks"]
    subprocess.run(words, env=environment, check=True, capture_output=True)
    return subject.open(where)


def stall(subject: Subject) -> Figures:
    if subject.name != "workbench":
        return {}
    with place() as where, _open_for_a_rewrite(subject, where) as terminal:
        plant(where.folder, 4000)
        (where.folder / "big.py").write_text(old := code(10_000))
        new = old.replace("item < limit", "item <= limit")
        where.server.letters_per_token, where.server.tokens_per_second = 4000, 100
        where.server.play(
            "<delete_file><path>part0</path></delete_file>",
            f"{END}1",
            f"<write_to_file><path>big.py</path><content>{new}</content></write_to_file>",
            f"{END}2",
        )
        terminal.wait_for("ready")
        terminal.settle(1)

        def task(title: str, ending: str) -> float:
            proposing = _longest_echo(terminal, title, terminal.type("Go.\r"))
            terminal.settle(1.6)
            mark = terminal.type("\x19")  # ctrl+y, since letters behind a y would make a word of it
            time.sleep(0.25)
            return max(proposing, _longest_echo(terminal, ending, mark))

        stalls = {"deleting 4,000 files": task("Delete part0", f"{END}1")}
        began = time.monotonic()
        list_seconds = terminal.wait_for("Enter confirms", terminal.type("/undo\r")) - began
        terminal.settle(1.6)
        mark = terminal.type("\r")
        time.sleep(0.25)  # for the list to close, since it takes no letters
        stalls["undoing that"] = _longest_echo(terminal, "= part0/", mark)
        stalls["rewriting 10,000 lines"] = task("Edit big.py", f"{END}2")
    figures = {f"Longest key to echo, {what}": f"{s * 1000:.0f} ms" for what, s in stalls.items()}
    return figures | {"The list of 4,000 files to undo": f"{list_seconds:.2f} s"}


def long_diff(subject: Subject) -> Figures:
    if subject.name != "workbench":
        return {}
    with place() as where, _open_for_a_rewrite(subject, where) as terminal:
        (where.folder / "big.py").write_text(old := code(10_000))
        new = old.replace("item < limit", "item <= limit")
        where.server.letters_per_token, where.server.tokens_per_second = 4000, 100
        where.server.play(
            f"<write_to_file><path>big.py</path><content>{new}</content></write_to_file>"
        )
        terminal.wait_for("ready")
        reviewed = terminal.wait_for("Edit big.py", terminal.type("Go.\r"))
        terminal.settle(1.6)
        terminal.type("\x1bOS")  # F4
        terminal.settle()
        began = time.monotonic()
        opened = terminal.wait_for("step_5(", terminal.type("\r"))
        return {
            "Open a 10,000-line diff": f"{opened - began:.2f} s",
            "Last token until its review": f"{reviewed - where.server.last_token_at:.2f} s",
        }
