"""The benchmark's command line."""

import argparse
import os
import shlex
import shutil
import signal
import sys
from dataclasses import replace
from pathlib import Path

from . import edits, fixes, new_files, outside
from .agents import Agent
from .checking import verify
from .isolation import isolate, sandbox_fault
from .packages import fetched
from .results import Results
from .runner import benchmark
from .server import serving
from .task import Task

# The options that change a task's result, and so must not change within one results file.
DECISIVE = (
    "model", "agent", "program", "dialect", "outside", "attempts", "no_test", "set_model",
    "seconds", "context", "isolate",
)  # fmt: skip


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.tasks",
        description="Gives everyday coding tasks to an agent and checks the results. "
        "Code that the model writes is run with your rights and without asking.",
        epilog="A ~ marks tokens read that are partly estimated, as a reply was cut short.",
    )
    add = parser.add_argument
    add("--model", metavar="M", help="a model in OLLAMA_MODELS")
    add(
        "--agent",
        default="workbench",
        help="workbench (default), aider, or a command with {prompt} {model} {host} {files} {test}",
    )
    add("--program", metavar="PATH", help="the agent's executable (default: from PATH)")
    add("--dialect", metavar="D", help="Workbench's dialect")
    add(
        "--outside",
        type=os.path.abspath,
        metavar="PATH",
        help="instead of the short tasks: HumanEval's .jsonl(.gz), or Aider Polyglot's folder",
    )
    add("--replies", type=Path, metavar="DIR", help="record replies, and replay those of before")
    add("--only", nargs="+", default=[], metavar="NAME_OR_KIND", help="just these tasks")
    add("--attempts", type=int, metavar="N", help="Workbench's attempts; N times the time for all")
    add("--no-test", action="store_true", help="withhold test commands, and Exercism's tests")
    add(
        "--set-model",
        nargs="+",
        default=[],
        metavar="KEY=VALUE",
        help="as for `workbench models set`; aider takes think=on and think=off",
    )
    add("--seconds", type=float, help="the limit for a task (default: by the model's speed)")
    add("--results", type=Path, metavar="FILE", help="add a JSON line a task, and resume from it")
    add("--context", type=int, default=8192, help="for agents that choose none (default: 8192)")
    add("--keep", type=Path, metavar="DIR", help="save each task's files, output and replies")
    add("--ollama", default="ollama", metavar="PATH", help="Ollama's executable")
    add("--isolate", action="store_true", help="run with no network but loopback (Linux)")
    add("--verify", action="store_true", help="test the checks themselves, with no model")
    return parser


def gather(options: argparse.Namespace) -> list[Task]:
    if options.outside:
        return outside.load(Path(options.outside), hide_tests=options.no_test)
    return [*new_files.TASKS, *edits.TASKS, *fixes.TASKS]


def choose(tasks: list[Task], only: list[str]) -> list[Task]:
    if unknown := set(only) - {word for task in tasks for word in (task.name, task.kind)}:
        raise SystemExit(f"No such task or kind: {', '.join(sorted(unknown))}")
    return [task for task in tasks if not only or task.name in only or task.kind in only]


def locate(program: str) -> str:
    if not (found := shutil.which(program)):
        raise SystemExit(f"Cannot find the program {program}.")
    return os.path.abspath(found)  # agents start in another folder


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    if any(number is not None and number <= 0 for number in (options.attempts, options.seconds)):
        parser.error("--attempts and --seconds take a number above 0")
    tasks = choose(gather(options), options.only)
    outside.require_programs(tasks)
    if options.no_test:
        tasks = [replace(task, test="") for task in tasks]
    for task in tasks:
        if task.package:
            fetched(task.package)  # while there is still a network
    if options.isolate:
        isolate()
    if options.verify:
        return 0 if verify(tasks) else 1
    if not options.model:
        parser.error("give --model or --verify")
    if options.agent not in ("workbench", "aider") and "{prompt}" not in options.agent:
        parser.error("--agent takes workbench, aider, or a command that holds {prompt}")
    if options.agent == "aider" and not options.isolate:
        parser.error("aider calls out when it starts, so it needs --isolate")
    taken = {"think=on", "think=off"} if options.agent == "aider" else set()
    if options.agent != "workbench" and (extra := set(options.set_model) - taken):
        parser.error(f"this agent cannot be given {', '.join(sorted(extra))}")
    if options.agent == "workbench" and (fault := sandbox_fault()):
        if options.attempts:
            raise SystemExit(f"--attempts needs the sandbox: {fault}")
        print(f"Workbench will have no sandbox: {fault}", file=sys.stderr)
    options.program = locate(options.program or shlex.split(options.agent)[0])
    agent = Agent(
        options.agent,
        options.program,
        options.model,
        options.dialect,
        options.context,
        options.attempts,
        tuple(options.set_model),
    )
    results = Results(options.results, {key: getattr(options, key) for key in DECISIVE})
    # Ollama and the agent have their own process groups, and would outlive a plain death.
    for how in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(how) != signal.SIG_IGN:
            signal.signal(how, signal.default_int_handler)
    try:
        with serving(locate(options.ollama), options.context) as port:
            benchmark(tasks, agent, port, options.seconds, options.keep, results, options.replies)
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
