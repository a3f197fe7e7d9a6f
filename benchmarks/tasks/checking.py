"""Judges a folder by a task's check, and proves that the checks tell right from wrong."""

import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from .packages import fetched
from .processes import clean_environment, run_for
from .task import Task, block

PROBES = Path(__file__).with_name("probes.py")


def copy_files(source: Path, target: Path) -> None:
    # Stale bytecode could stand in for a file that was edited within the same second.
    # CMake refuses a cache that was made in another folder.
    stale = shutil.ignore_patterns("__pycache__", "CMakeCache.txt", "CMakeFiles")
    shutil.copytree(source, target, symlinks=True, ignore=stale)


def check(task: Task, folder: Path) -> tuple[bool, str]:
    """Works on a copy, since checks compile programs and break code on purpose."""
    with TemporaryDirectory() as name:
        scratch, project = Path(name), Path(name, "work", task.folder)
        if not folder.is_dir():
            return False, "The project folder is gone.\n"
        copy_files(folder, project)
        try:
            task.restore(project)
        except OSError as error:
            return False, f"The tests cannot be put back: {error}\n"
        environment = clean_environment(scratch / "home") | {"PYTHONDONTWRITEBYTECODE": "1"}
        if task.package:
            environment["PUBLISHED"] = str(fetched(task.package))
        words = [sys.executable, str(PROBES), block(task.check)]
        log = scratch / "log"
        status, _ = run_for(task.check_seconds, words, project, environment, log)
        late = "The check ran out of time.\n" if status is None else ""
        return status == 0, log.read_text("utf-8", "replace") + late


def flaws(task: Task) -> list[str]:
    found = [f"the prompt lacks {name}" for name in task.named if name not in task.prompt]
    with TemporaryDirectory() as name:
        folder = Path(name, task.folder)
        task.lay_out(folder)
        if check(task, folder)[0]:
            found.append("the check passes on the starting files")
        task.solve(folder)
        passed, output = check(task, folder)
        if not passed:
            found.append(f"the check fails on the reference solution:\n{output}")
    return found


def verify(tasks: list[Task]) -> bool:
    """Prints the tasks whose check is unsound, and returns whether all are sound."""
    sound = 0
    for task in tasks:
        found = flaws(task)
        sound += not found
        for flaw in found:
            print(f"{task.name}: {flaw}", flush=True)
    print(f"{sound} of {len(tasks)} checks fail at the start and pass on the reference solution")
    return sound == len(tasks)
