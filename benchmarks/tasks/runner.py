"""Gives the tasks to an agent, one at a time, and reports what each one cost."""

import shutil
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .agents import Agent
from .checking import check, copy_files
from .exchange import Exchange, Json
from .processes import run_for, started
from .proxy import proxied
from .server import load
from .task import Task

REHEARSAL_SECONDS = 120


@dataclass(frozen=True)
class Result:
    passed: bool
    seconds: float
    exchanges: list[Exchange]


def rehearse(agent: Agent, port: int) -> Json:
    """The agent's first request, which tells how to load the model. The model never sees it."""
    with TemporaryDirectory() as name, proxied(port, generate=False) as proxy:
        home, folder, log = Path(name, "home"), Path(name, "project"), Path(name, "log")
        folder.mkdir()
        environment = agent.environment(proxy.url, home)
        words = agent.command("Say hello.", [], proxy.url, home)
        deadline = time.monotonic() + REHEARSAL_SECONDS
        with started(words, folder, environment, log) as process:
            while not proxy.exchanges and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.05)
        if not proxy.exchanges:
            output = log.read_text("utf-8", "replace")
            raise SystemExit(f"The agent sent the model no request:\n{output}")
        return proxy.exchanges[0].request


def attempt(task: Task, agent: Agent, port: int, limit: float, keep: Path | None) -> Result:
    with TemporaryDirectory() as name:
        home, folder, log = Path(name, "home"), Path(name, "project"), Path(name, "log")
        task.lay_out(folder)
        with proxied(port) as proxy:
            environment = agent.environment(proxy.url, home)
            words = agent.command(task.message, task.named, proxy.url, home)
            _, seconds = run_for(limit, words, folder, environment, log)
        passed, verdict = check(task, folder)
        if keep:
            kept = keep / task.name
            shutil.rmtree(kept / "files", ignore_errors=True)
            kept.mkdir(parents=True, exist_ok=True)
            if folder.is_dir():
                copy_files(folder, kept / "files")
            shutil.copy(log, kept / "agent.txt")
            (kept / "check.txt").write_text(verdict + ("pass\n" if passed else "FAIL\n"), "utf-8")
            replies = (each.describe(number) for number, each in enumerate(proxy.exchanges, 1))
            (kept / "replies.txt").write_text("".join(replies), "utf-8", "replace")
    return Result(passed, seconds, proxy.exchanges)


def row(name: str, kind: str, verdict: str, results: list[Result]) -> str:
    exchanges = [exchange for result in results for exchange in result.exchanges]
    about = "~" if any(exchange.estimated for exchange in exchanges) else ""
    read = f"{about}{sum(exchange.read for exchange in exchanges)}"
    return (
        f"{name:<24} {kind:<8} {verdict:>5} {sum(result.seconds for result in results):7.1f} s"
        f" {len(exchanges):3} requests {read:>7} read"
        f" {sum(exchange.written for exchange in exchanges):6} written"
    )


def benchmark(tasks: list[Task], agent: Agent, port: int, limit: float, keep: Path | None) -> None:
    first_request = rehearse(agent, port)
    results = []
    for task in tasks:
        load(port, agent.model, first_request)  # each time, as the last run may have unloaded it
        result = attempt(task, agent, port, limit, keep)
        results.append(result)
        print(row(task.name, task.kind, "pass" if result.passed else "FAIL", [result]), flush=True)
    passes = sum(result.passed for result in results)
    print(row("total", "", f"{passes}/{len(results)}", results), flush=True)
