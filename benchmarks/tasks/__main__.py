"""The benchmark's command line."""

import argparse
import os
import shlex
import shutil
import signal
import sys
from importlib import import_module
from pathlib import Path

from .agents import Agent
from .checking import verify
from .isolation import isolate
from .packages import fetched
from .runner import benchmark
from .server import serving
from .task import Task

SETS = ("seen", "unseen")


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
        help="workbench (default), aider, or a command with {prompt} {model} {host} {files}",
    )
    add("--program", metavar="PATH", help="the agent's executable (default: from PATH)")
    add("--dialect", metavar="D", help="Workbench's dialect")
    add("--set", choices=[*SETS, "all"], help="default: seen, or all with --verify")
    add("--only", nargs="+", default=[], metavar="NAME_OR_KIND", help="just these tasks")
    add("--seconds", type=float, default=150, help="the limit for a task (default: 150)")
    add("--context", type=int, default=8192, help="for agents that choose none (default: 8192)")
    add("--keep", type=Path, metavar="DIR", help="save each task's files, output and replies")
    add("--ollama", default="ollama", metavar="PATH", help="Ollama's executable")
    add("--isolate", action="store_true", help="run with no network but loopback (Linux)")
    add("--verify", action="store_true", help="test the checks themselves, with no model")
    return parser


def choose(which: str, only: list[str]) -> list[Task]:
    tasks: list[Task] = []
    for name in SETS if which == "all" else [which]:
        tasks += import_module(f".{name}", __package__).TASKS
    if unknown := set(only) - {word for task in tasks for word in (task.name, task.kind)}:
        raise SystemExit(f"No such task or kind in {which}: {', '.join(sorted(unknown))}")
    return [task for task in tasks if not only or task.name in only or task.kind in only]


def locate(program: str) -> str:
    if not (found := shutil.which(program)):
        raise SystemExit(f"Cannot find the program {program}.")
    return os.path.abspath(found)  # agents start in another folder


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    tasks = choose(options.set or ("all" if options.verify else "seen"), options.only)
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
    program = locate(options.program or shlex.split(options.agent)[0])
    agent = Agent(options.agent, program, options.model, options.dialect, options.context)
    # Ollama and the agent have their own process groups, and would outlive a plain death.
    for how in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(how) != signal.SIG_IGN:
            signal.signal(how, signal.default_int_handler)
    try:
        with serving(locate(options.ollama), options.context) as port:
            benchmark(tasks, agent, port, options.seconds, options.keep)
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
