"""The benchmark's command line. It prints a Markdown table."""

import argparse
import sys
from collections.abc import Callable

from benchmarks.tasks.__main__ import locate
from benchmarks.tasks.isolation import isolate

from . import first_token, headless, screen
from .subjects import Figures, Subject

PARTS: dict[str, Callable[[Subject], Figures]] = {
    "start": screen.start,
    "commands": headless.commands,
    "streaming": screen.streaming,
    "idle": screen.idle,
    "conversation": screen.long_conversation,
    "diff": screen.long_diff,
    "stall": screen.stall,
    "growth": headless.growth,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.speed")
    add = parser.add_argument
    add("--program", default="workbench", metavar="PATH", help="the installed app")
    add("--aider", metavar="PATH", help="also measure aider, with no network but loopback (Linux)")
    add("--model", metavar="M", help="also measure the wait for this model in OLLAMA_MODELS")
    add("--ollama", default="ollama", metavar="PATH", help="Ollama's executable")
    add("--only", nargs="+", choices=[*PARTS, "model", "size"], help="size runs only if named")
    options = parser.parse_args()
    subjects = [Subject("workbench", locate(options.program)), Subject("bare", sys.executable)]
    if options.aider:
        isolate()
        subjects.append(Subject("aider", locate(options.aider)))
    parts = dict(PARTS)
    if options.model:
        ollama = locate(options.ollama)
        parts["model"] = first_token.FirstToken(ollama, options.model)
    if options.only:
        parts = {n: p for n, p in (parts | {"size": headless.size}).items() if n in options.only}
    print(f"| | {' | '.join(s.name for s in subjects)} |\n|{'---|' * (len(subjects) + 1)}")
    for part in parts.values():
        columns = [part(subject) for subject in subjects]
        for label in columns[0]:
            print(f"| {label} | {' | '.join(c.get(label, '') for c in columns)} |", flush=True)


if __name__ == "__main__":
    main()
