"""Checking a change set in two scratch views, one with it and one without."""

import asyncio
import stat
from collections.abc import Callable
from pathlib import PurePosixPath

from workbench.checks import built_in, diagnostics, project_tools, test_runs
from workbench.checks.findings import Finding, new_among
from workbench.checks.report import Report
from workbench.code import syntax
from workbench.config import Checker
from workbench.problem import Problem
from workbench.workspace import diffs, textfile
from workbench.workspace.sandbox.seal import Seal
from workbench.workspace.sandbox.views import Pending
from workbench.workspace.states import examine


class Checks:
    """For one change set and the versions that it goes through, which share their "before"."""

    def __init__(self, seal: Seal, test_command: str, checkers: dict[str, Checker]) -> None:
        self._seal, self.test_command, self._own_checkers = seal, test_command, checkers
        # The view without the change holds these, so the change may land while it is checked.
        self._originals: dict[str, Pending] = {}
        self._tests_before: test_runs.TestRun | None = None
        for command in (test_command, *(checker.command for checker in checkers.values())):
            seal.show_program_of(command)

    def forget(self) -> None:
        """The workspace itself has changed."""
        self._originals, self._tests_before = {}, None

    def pin(self, changes: list[Pending]) -> None:
        """Note how the files are now, before any of the changes can land."""
        for name in {pending.name for pending in changes} - self._originals.keys():
            state, data = examine(self._seal.workspace.locate(name))
            if not state or data is not None:
                self._originals[name] = Pending(name, data, state.mode if state else 0)

    async def run(
        self, changes: list[Pending], named: set[str], progress: Callable[[Report], None]
    ) -> Report:
        """`named` are files and symbols that count as changed, since the task is about them."""
        report = Report(self.test_command, set(named))
        progress(report)
        await asyncio.to_thread(self.pin, changes)

        try:
            async with asyncio.TaskGroup() as group:
                if self.test_command:
                    group.create_task(self._test(report, changes, progress))
                    group.create_task(self._test_before(report, progress))
                group.create_task(self._diagnose(report, changes, progress))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None
        return report

    async def _test(
        self, report: Report, changes: list[Pending], progress: Callable[[Report], None]
    ) -> None:
        report.after = await self.tests([*self._originals.values(), *changes])
        progress(report)

    async def _test_before(self, report: Report, progress: Callable[[Report], None]) -> None:
        self._tests_before = self._tests_before or await self.tests([*self._originals.values()])
        report.before = self._tests_before
        progress(report)

    async def tests(self, changes: list[Pending]) -> test_runs.TestRun:
        async with self._seal.scratch(changes) as view:
            code, text = await diagnostics.run_whole(self._seal, view, self.test_command)
        return await asyncio.to_thread(test_runs.read, code == 0, text)

    async def _diagnose(
        self, report: Report, changes: list[Pending], progress: Callable[[Report], None]
    ) -> None:
        lines = await asyncio.to_thread(self._read, report, changes)
        progress(report)
        names = [pending.name for pending in changes]
        found = await asyncio.to_thread(project_tools.checkers, self._seal.workspace)
        checkers = {
            name: checker
            for name, checker in (found | self._own_checkers).items()
            if checker.command and diagnostics.applies(checker, names)
        }
        for name, checker in checkers.items():
            try:
                after = await self._findings(name, checker, names, changes)
                before = await self._findings(name, checker, names, []) if after else []
            except Problem as problem:
                report.unchecked[name] = str(problem)
                continue
            known = {(f.path, f.line) for f in report.findings if f.checker in built_in.CHECKERS}
            report.findings += [
                f for f in new_among(after, before, lines) if (f.path, f.line) not in known
            ]
            progress(report)
        report.diagnosed = True

    async def _findings(
        self, name: str, checker: Checker, names: list[str], changes: list[Pending]
    ) -> list[Finding]:
        async with self._seal.scratch([*self._originals.values(), *changes]) as view:
            return await diagnostics.findings(self._seal, view, name, checker, names)

    def _read(self, report: Report, changes: list[Pending]) -> dict[str, set[int]]:
        """Add what the texts alone show. Returns the changed lines of each file."""
        changed = {}
        moved = {original.data for original in self._originals.values()}
        for pending in changes:
            name = pending.name
            report.changed_names.add(PurePosixPath(name).name)
            if pending.data in moved:
                continue
            old, new = self._text(self._originals.get(name)), self._text(pending)
            hunks = diffs.compare(old, new).hunks
            changed[name] = {at + 1 for hunk in hunks for at in hunk.new}
            report.findings += built_in.new_findings(name, old, new, changed[name])
            near = {at for hunk in hunks for at in hunk.new or [hunk.new.start - 1]}
            found = syntax.definitions(name, new)
            report.changed_names |= {d.name for d in found if not near.isdisjoint(d.lines)}
        return changed

    def _text(self, pending: Pending | None) -> str:
        if not pending or not pending.data or not stat.S_ISREG(pending.mode):
            return ""
        try:
            encoding = self._seal.workspace.encoding
            return textfile.plain(textfile.decode(pending.data, pending.name, encoding))
        except Problem:  # it is binary
            return ""
