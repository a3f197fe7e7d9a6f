"""Verdicts on a project's real commits, and on their reverts, against its suite run unsealed.

Each folder is a clone that is set up to run its tests. Its checkout is changed, so use a spare one.
"""

import argparse
import asyncio
import os
import subprocess
import tempfile
import time
from collections import Counter
from pathlib import Path

from workbench.config import Settings
from workbench.sandbox.seal import Seal
from workbench.shell import processes
from workbench.verify.project_tools import SOURCES, is_test
from workbench.verify.verifier import Verifier
from workbench.workspace import branches
from workbench.workspace.changes import Change
from workbench.workspace.paths import Workspace

Tally = Counter[tuple[str, str]]


def git(root: Path, *words: str) -> str:
    return subprocess.check_output(["git", *words], cwd=root, text=True)


def passes(root: Path, command: str) -> bool:
    variables = processes.environment(root) | {"PYTHONDONTWRITEBYTECODE": "1"}
    ran = subprocess.run(
        command, shell=True, cwd=root, env=variables, capture_output=True, check=False
    )
    return ran.returncode == 0


async def judge(root: Path, count: int, tally: Tally) -> None:
    seal = Seal(Workspace(root), Settings())

    async def note(kind: str, commit: str, changes: list[Change]) -> None:
        verifier, first = Verifier(seal, Settings()), list[float]()
        await verifier.tests(command, [])  # as before a task's first request
        began = time.monotonic()
        verdict = await verifier.verify(
            changes, lambda so_far: first.extend([time.monotonic()] * bool(so_far.so_far))
        )
        shares = [(moment - began) / suite for moment in (*first, time.monotonic())]
        times = f"(suite {suite:.1f} s; first verdict {shares[0]:.2f}, whole {shares[-1]:.2f})"
        tally[kind, verdict.kind] += 1
        print(root.name, commit[:8], kind, verdict.kind, times, verdict.summary[:140], flush=True)

    patterns = [f"*{suffix}" for suffix in SOURCES]
    for commit in git(root, "rev-list", "--no-merges", f"-{count}", "HEAD", *patterns).split():
        changes = branches.compare(root, f"{commit}~1..{commit}").changes
        git(root, "checkout", "-qf", commit)
        command = await Verifier(seal, Settings()).command(sealed=True)
        began = time.monotonic()
        if not command or not passes(root, command):
            continue
        suite = time.monotonic() - began
        code = [c for c in changes if c.path.endswith(SOURCES) and not is_test(c.path)]
        if code and any(is_test(c.path) for c in changes) and all(c.before for c in code):
            git(root, "checkout", "-q", f"{commit}~1", "--", *(c.path for c in code))
            is_noticed = not passes(root, command)
            git(root, "reset", "-q", "--hard")
            if is_noticed:
                await note("revert", commit, [change.reversed() for change in code])
        git(root, "checkout", "-qf", f"{commit}~1")
        await note("commit", commit, changes)
    await seal.close()


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.history", description=__doc__)
    parser.add_argument("folders", nargs="+", type=Path, metavar="CLONE")
    parser.add_argument("--commits", type=int, default=12, metavar="N")
    options, tally = parser.parse_args(), Tally()
    with tempfile.TemporaryDirectory() as home:
        os.environ["WORKBENCH_HOME"] = home
        for folder in options.folders:
            asyncio.run(judge(folder.resolve(), options.commits, tally))
    for (kind, verdict), count in sorted(tally.items()):
        print(f"{count:4} {kind}s are {verdict}")


if __name__ == "__main__":
    main()
