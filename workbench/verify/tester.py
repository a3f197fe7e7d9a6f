"""Running the tests once, sealed or not, and keeping whole runs while their files stay the same."""

import asyncio
import os
import shutil
import tempfile
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from workbench.sandbox.seal import Seal
from workbench.sandbox.views import ScratchView, remove_tree
from workbench.threads import uninterrupted
from workbench.verify import frames, linters, openings, project_files, runners
from workbench.verify.project_files import ProjectFiles
from workbench.verify.reports import Reports
from workbench.verify.runners import TestRequest
from workbench.verify.test_runs import TestRun
from workbench.workspace.changes import Change, State, examine
from workbench.workspace.snapshot import Snapshot

PlainRun = Callable[[str], Awaitable[tuple[int | None, str]]]
"""Runs a command on the real workspace. Gives the exit code, or None if stopped, and the output."""

_FOLDER = ".workbench-run"
_KEPT_RUNS = 4
# A draft's own builds and caches are of the files as they were at the time, so they may mislead.
_STALE = ("target", ".git")


@dataclass(frozen=True, slots=True)
class _Kept:
    command: str
    stamps: Snapshot
    digests: dict[str, str]  # of the files that the run had in place of the workspace's
    run: TestRun


class Tester:
    def __init__(self, seal: Seal) -> None:
        self._seal = seal
        self._draft: ScratchView | None = None
        self.borrowed: list[str] = []  # the draft's ignored files, such as packages, that runs see
        self.seconds: float | None = None  # that the last whole run took
        self._kept: list[_Kept] = []

    def forget(self, everything: bool) -> None:
        """Something beyond the files may have changed. A run with no failure can mislead least."""
        self._kept = [kept for kept in self._kept if kept.run.ok and not everything]

    def see_draft(self, draft: ScratchView | None, ignored: Sequence[str]) -> None:
        self._draft = draft
        self.borrowed = [name for name in ignored if os.path.basename(name) not in _STALE]

    @asynccontextmanager
    async def view(self, changes: Sequence[Change]) -> AsyncIterator[ScratchView]:
        async with self._seal.scratch(changes) as view:
            if self._draft and self.borrowed:
                copying = asyncio.to_thread(_copy, self.borrowed, self._draft, view, changes)
                await uninterrupted(copying)
            yield view

    async def sealed(
        self, request: TestRequest, changes: Sequence[Change], seconds: int = 0
    ) -> TestRun:
        """Run tests on the workspace as it would be after the changes."""
        self._seal.show_program_of(request.command)
        workspace = self._seal.workspace
        stamps = (
            await asyncio.to_thread(project_files.stamps, workspace) if request.is_whole else {}
        )
        async with self.view(changes) as view:
            folder, started = view.files / _FOLDER, time.monotonic()
            withheld = await asyncio.to_thread(openings.withheld_variables, self._seal)
            command = await asyncio.to_thread(runners.prepare, request, folder, _FOLDER, withheld)
            ran = await linters.run_whole(self._seal, view, command, seconds)
            reports = Reports(folder, [view.inside, view.root], request.watched)
            run = await uninterrupted(asyncio.to_thread(reports.read, *ran))
        run = await self._quoted(replace(run, seconds=time.monotonic() - started), changes)
        if not request.is_whole:
            return run.as_a_part()
        self.seconds = run.seconds
        if run.ended and not self.borrowed:
            digests = {change.path: _digest(change.after) for change in changes}
            self._kept = [_Kept(request.command, stamps, digests, run), *self._kept][:_KEPT_RUNS]
        return run

    async def plain(self, request: TestRequest, run: PlainRun) -> TestRun:
        """Run tests on the real workspace. The reports go to a temporary folder."""
        temporary = Path(await asyncio.to_thread(tempfile.mkdtemp)).resolve()
        folder = temporary / _FOLDER
        try:
            command = await asyncio.to_thread(runners.prepare, request, folder, str(folder))
            reports = Reports(folder, [self._seal.workspace.root], request.watched)
            started = time.monotonic()
            read = await asyncio.to_thread(reports.read, *await run(command))
            read = await self._quoted(replace(read, seconds=time.monotonic() - started), ())
            return read if request.is_whole else read.as_a_part()
        finally:
            await uninterrupted(asyncio.to_thread(remove_tree, temporary))

    async def _quoted(self, run: TestRun, changes: Sequence[Change]) -> TestRun:
        files = ProjectFiles(self._seal.workspace, (), changes)
        return await asyncio.to_thread(frames.with_quotes, run, files)

    def kept(self, command: str, stamps: Snapshot, changes: Sequence[Change]) -> TestRun | None:
        """An earlier whole run of the very files that these changes would give."""
        wanted = {change.path: _digest(change.after) for change in changes}

        def on_disk(name: str) -> str:
            return _digest(examine(self._seal.workspace.locate(name))[0])

        for kept in () if self.borrowed else self._kept:
            touched = project_files.differing(kept.stamps, stamps)
            if kept.command != command or not touched <= kept.digests.keys():
                continue
            names = kept.digests.keys() | wanted.keys()
            if all(
                (kept.digests.get(name) or on_disk(name)) == (wanted.get(name) or on_disk(name))
                for name in names
            ):
                return kept.run
        return None


def _digest(state: State | None) -> str:
    return f"{state.mode}:{state.digest}" if state else "absent"


def _copy(
    names: list[str], draft: ScratchView, view: ScratchView, changes: Sequence[Change]
) -> None:
    changed = {change.path for change in changes}

    def copy(name: str) -> None:
        source, target = draft.files / name, view.files / name
        if name in changed:
            return
        if source.is_dir() and not source.is_symlink():
            target.mkdir(exist_ok=True)
            for inner in os.listdir(source):
                copy(f"{name}/{inner}")
        elif source.is_symlink() or source.is_file():
            shutil.copy2(source, target, follow_symlinks=False)
        elif os.path.lexists(source):  # The layer's mark of a file that the draft removed.
            view.put(name, None)

    for name in names:
        above = (view.files / name).parent
        if above.resolve() == above and not above.is_file():
            above.mkdir(parents=True, exist_ok=True)
            copy(name)
