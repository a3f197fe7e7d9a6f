"""Gives the tasks to an agent, one at a time, and reports what each one cost."""

import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from .agents import Agent
from .checking import check, copy_files
from .exchange import Json
from .limit import measure
from .processes import run_for, started
from .proxy import Proxy, proxied
from .results import Result, Results, describe, summary
from .server import load, warm
from .task import Task

REHEARSAL_SECONDS = 120
HANG_UP_SECONDS = 60


def rehearse(agent: Agent, port: int) -> Json:
    """A request of the agent's, which tells how to load the model."""
    with TemporaryDirectory() as name:
        return first_request(agent, port, Path(name), "Say hello.")


def first_request(agent: Agent, port: int, folder: Path, prompt: str, test: str = "") -> Json:
    """The model never sees it. A question under a schema is refused, and does not count."""
    with TemporaryDirectory() as name, proxied(port, generate=False) as proxy:
        home, log = Path(name, "home"), Path(name, "log")
        agent.prepare(proxy.url, home, test)
        environment = agent.environment(proxy.url, home)
        words = agent.command(prompt, [], proxy.url, home, test)
        deadline = time.monotonic() + REHEARSAL_SECONDS
        with started(words, folder, environment, log) as process:
            while not _main(proxy) and process.poll() is None and time.monotonic() < deadline:
                time.sleep(0.05)
        if not _main(proxy):
            output = log.read_text("utf-8", "replace")
            raise SystemExit(f"The agent sent the model no request:\n{output}")
        return _main(proxy)[0]


def _main(proxy: Proxy) -> list[Json]:
    return [each.request for each in proxy.exchanges if not each.request.get("format")]


def attempt(
    task: Task,
    agent: Agent,
    port: int,
    limit: float,
    keep: Path | None,
    replies: Path | None = None,
) -> Result:
    with TemporaryDirectory() as name:
        home, folder, log = Path(name, "home"), Path(name, "work", task.folder), Path(name, "log")
        task.lay_out(folder)
        with proxied(port, replies=replies) as proxy:
            agent.prepare(proxy.url, home, task.test)
            environment = agent.environment(proxy.url, home)
            words = agent.command(task.message, task.named, proxy.url, home, task.test)
            status, seconds = run_for(limit, words, folder, environment, log)
        passed, verdict = check(task, folder)
        if keep:
            kept = keep / task.name
            shutil.rmtree(kept / "files", ignore_errors=True)
            kept.mkdir(parents=True, exist_ok=True)
            if folder.is_dir():
                copy_files(folder, kept / "files")
            shutil.copy(log, kept / "agent.txt")
            (kept / "check.txt").write_text(verdict + ("pass\n" if passed else "FAIL\n"), "utf-8")
            told = (each.describe(number) for number, each in enumerate(proxy.exchanges, 1))
            (kept / "replies.txt").write_text("".join(told), "utf-8", "replace")
    return Result(
        task=task.name,
        kind=task.kind,
        passed=passed,
        exit_code=status,
        seconds=round(seconds, 2),
        limit=limit,
        requests=len(proxy.exchanges),
        replayed=sum(exchange.replayed for exchange in proxy.exchanges),
        read=sum(exchange.read for exchange in proxy.exchanges),
        estimated=any(exchange.estimated for exchange in proxy.exchanges),
        written=sum(exchange.written for exchange in proxy.exchanges),
    )


def benchmark(
    tasks: list[Task],
    agent: Agent,
    port: int,
    limit: float | None,
    keep: Path | None,
    results: Results,
    replies: Path | None = None,
) -> None:
    first_request = rehearse(agent, port)
    if results.done:  # one run has one limit, however often it was interrupted
        limit = next(iter(results.done.values())).limit
    if limit is None:
        limit = measure(port, agent.model, first_request) * (agent.attempts or 1)
    print(f"Each task has {limit:g} s.", flush=True)
    for task in tasks:
        if task.name not in results.done:
            load(port, agent.model, first_request)  # the last run may have unloaded it
            warm(port, agent.model, first_request)
            results.add(attempt(task, agent, port, limit, keep, replies))
            if results.done[task.name].exit_code is None:
                warm(port, agent.model, first_request, HANG_UP_SECONDS)
        print(describe(results.done[task.name]), flush=True)
    print(summary([results.done[task.name] for task in tasks]), flush=True)
