"""The processor time that each seal adds to a command, and what a draft's command costs."""

import asyncio
import os
import resource
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.speed.subjects import plant
from workbench.config import Settings
from workbench.sandbox.damaged_files import CommandExit
from workbench.sandbox.draft import Draft
from workbench.sandbox.seal import Seal
from workbench.sandbox.supervisor import kernel
from workbench.workspace.changes import Change, Content
from workbench.workspace.paths import Workspace

RUNS = 5
NAME = "part0/unit0/file0.py"


def processor_seconds() -> float:
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


async def milliseconds(work: Callable[[], Awaitable[object]], runs: int = RUNS) -> float:
    times = []
    for _ in range(runs):
        began = processor_seconds()
        await work()
        times.append(processor_seconds() - began)
    return median(times) * 1000


async def measure(root: Path, folder: Path) -> list[float]:
    seal = Seal(Workspace(root), Settings())

    async def run_in_a_view() -> None:
        async with seal.scratch([Change(NAME, None, Content.of(b"value = -1\n"))]) as view:
            assert (await seal.run(view, f"grep -q -- -1 {NAME}")).ok

    costs = [await milliseconds(run_in_a_view, runs) for runs in (1, RUNS)]
    draft = Draft(seal.view(folder))

    async def change_many() -> None:
        draft.before_command(words := "for n in $(seq 1000); do echo >> new$n; done")
        await seal.run(draft.view, words)
        assert len(draft.after_command(CommandExit(code=0))) == 1000

    costs.append(await milliseconds(change_many, 3))
    await seal.close()
    return costs


def main() -> None:
    if sys.platform == "linux":
        kernel.adopt_orphans()  # Bubblewrap leaves one, whose time would not be counted.
    print("| Seal | Files | The first run | A later run | A draft's command on 1,000 files |")
    print("|---|---|---|---|---|")
    for files in (2_000, 20_000):
        with TemporaryDirectory() as name:
            os.environ["WORKBENCH_HOME"] = f"{name}/home"
            plant(root := Path(name, "project"), files)
            for seal in ("bubblewrap", "landlock") if sys.platform == "linux" else ("macOS",):
                os.environ["WORKBENCH_SEAL"] = seal
                costs = asyncio.run(measure(root, Path(name, "home", seal)))
                print(f"| {seal} | {files:,} | {' | '.join(f'{c:,.0f} ms' for c in costs)} |")


if __name__ == "__main__":
    main()
