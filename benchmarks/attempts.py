"""The first attempt at a queued task, against the one that the queue chooses among several."""

import argparse
import json
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from .tasks import outside
from .tasks.__main__ import locate
from .tasks.agents import Agent
from .tasks.checking import check, copy_files
from .tasks.proxy import LOOPBACK
from .tasks.server import serving
from .tasks.task import Task

CONTEXT = 8192
ASK_FOR_A_TEST = "Also write one short pytest test for it, in test_new.py."


def _task(name: str, wanted: str, calls: str, results: str) -> Task:
    return Task(
        name=name,
        kind="function",
        prompt=f"Create util.py with a function {name}{wanted}",
        named=["util.py"],
        check=f"from util import {name} as f\nsame([{calls}], [{results}])",
        solution={},
    )


TASKS = [
    _task("initials", "(name): 'ada king' gives 'A.K.'", "f('bo de la'), f('x')", "'B.D.L.', 'X.'"),
    _task(
        "clock", "(seconds): 65 gives '1:05'.", "f(0), f(609), f(3600)", "'0:00', '10:09', '60:00'"
    ),
    _task(
        "squeeze",
        "(text) that cuts each run of one letter to one.",
        "f('aabaa'), f('')",
        "'aba', ''",
    ),
    _task(
        "second", "(numbers) that gives the second largest distinct one.", "f([5, 1, 5, 3])", "3"
    ),
    _task(
        "mask",
        "(text) that turns all but the last 4 characters into *.",
        "f('123456'), f('12')",
        "'**3456', '12'",
    ),
    _task(
        "pages",
        "(items, size): how many pages that count of items fills.",
        "f(0, 5), f(10, 5), f(11, 5)",
        "0, 2, 3",
    ),
    _task(
        "middle",
        "(text): the middle letter, or the two middle ones.",
        "f('abc'), f('abcd')",
        "'b', 'bc'",
    ),
    _task(
        "vowels", "(text) that counts a, e, i, o and u in either case.", "f('Area'), f('')", "3, 0"
    ),
    _task(
        "rotate",
        "(items, n) that moves the first n items to the end.",
        "f([1, 2, 3], 1), f([1, 2, 3], 0)",
        "[2, 3, 1], [1, 2, 3]",
    ),
    _task(
        "once",
        "(items): the items that occur only once, in order.",
        "f([3, 1, 3, 2]), f([])",
        "[1, 2], []",
    ),
    _task("digit_sum", "(n), which ignores the sign of n.", "f(-123), f(0), f(99)", "6, 0, 18"),
    _task(
        "gaps",
        "(numbers): each number minus the one before it.",
        "f([1, 4, 2]), f([5])",
        "[3, -2], []",
    ),
    _task(
        "snake",
        "(name): 'userId' gives 'user_id'.",
        "f('maxRowCount'), f('x')",
        "'max_row_count', 'x'",
    ),
    _task(
        "median", "(numbers), which need not be sorted.", "f([3, 1, 2]), f([4, 1, 2, 3])", "2, 2.5"
    ),
    _task(
        "zip_up",
        "(a, b) that alternates two lists, then adds what is left.",
        "f([1, 2, 3], [9]), f([], [1])",
        "[1, 9, 2, 3], [1]",
    ),
    _task(
        "peaks",
        "(numbers): the running maximum, as a list.",
        "f([1, 3, 2]), f([-2, -5])",
        "[1, 3, 3], [-2, -2]",
    ),
    _task(
        "longest",
        "(text): its longest word, and the last such on a tie.",
        "f('ab cd e'), f('x yyy')",
        "'cd', 'yyy'",
    ),
    _task(
        "ordinal",
        "(n): 1 gives '1st', and 12 gives '12th'.",
        "f(2), f(13), f(21), f(111)",
        "'2nd', '13th', '21st', '111th'",
    ),
]


@dataclass(frozen=True)
class Outcome:
    right: dict[int, bool]  # by the attempt's number
    seconds: dict[int, float]
    chosen: int
    deciding_tests: int


def measure(task: Task, agent: Agent, host: str, top: Path, steps: int) -> Outcome:
    """Each attempt's files are checked, whatever its verdict."""
    folder, environment = top / task.folder, agent.environment(host, top / "home")
    task.lay_out(folder)

    def queue(*words: str) -> str:
        command = [agent.program, "queue", *words]
        return subprocess.check_output(command, cwd=folder, env=environment, text=True)

    queue("add", f"{task.message} {ASK_FOR_A_TEST}")
    queue("run", f"--model={agent.model}", f"--attempts={agent.attempts}", f"--max-steps={steps}")
    listed = json.loads(queue("list", "--json"))
    seconds = {int(other["id"].partition(".")[2]): other["seconds"] for other in listed["others"]}
    chosen = min(set(range(1, len(seconds) + 2)) - seconds.keys())
    seconds[chosen], right = listed["seconds"], {}
    for number in seconds:
        copy_files(folder, tried := top / f"attempt-{number}")
        for files in top.glob(f"home/workbench/projects/*/queue/tasks/1/{number}/draft/files"):
            shutil.copytree(files, tried, dirs_exist_ok=True)
        right[number] = check(task, tried)[0]
    return Outcome(right, seconds, chosen, listed["compared"])


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.attempts", description=__doc__)
    add = parser.add_argument
    add("--model", required=True, metavar="M", help="a model in OLLAMA_MODELS")
    add("--attempts", type=int, default=3, metavar="N")
    add("--max-steps", type=int, default=1, metavar="N", help="the replies of each attempt")
    add("--outside", type=Path, metavar="PATH", help="your own copy of HumanEval")
    options = parser.parse_args()
    agent = Agent("workbench", locate("workbench"), options.model, None, CONTEXT, options.attempts)
    tasks = outside.load(options.outside, hide_tests=True) if options.outside else TASKS
    outcomes = []
    with TemporaryDirectory() as scratch, serving(locate("ollama"), CONTEXT) as port:
        for at, task in enumerate(tasks):
            top, host = Path(scratch, str(at)), f"http://{LOOPBACK}:{port}"
            outcomes.append(measure(task, agent, host, top, options.max_steps))
            print(task.name, outcomes[-1], flush=True)
    print(
        f"Of {len(outcomes)} tasks, the first attempt is right in "
        f"{sum(o.right[1] for o in outcomes)}, the chosen one in "
        f"{sum(o.right[o.chosen] for o in outcomes)}, and any in "
        f"{sum(any(o.right.values()) for o in outcomes)}."
    )


if __name__ == "__main__":
    main()
