"""Changes in, Verdict out. Only the verifier runs tests and linters, and keeps their results."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from workbench.config import Settings
from workbench.problem import Problem
from workbench.sandbox.seal import NoSeal, Seal
from workbench.sandbox.views import ScratchView
from workbench.verify import (
    evidence,
    judging,
    linters,
    nearest,
    openings,
    project_files,
    project_tools,
    runners,
    static,
    test_edits,
)
from workbench.verify.comparison import Comparison, Run, together
from workbench.verify.findings import Finding, Opening
from workbench.verify.impact import Impact
from workbench.verify.project_files import ProjectFiles
from workbench.verify.runners import TestRequest
from workbench.verify.test_command import TestChoice
from workbench.verify.test_runs import Case, TestRun, listed
from workbench.verify.tester import PlainRun, Tester
from workbench.verify.verdict import Judgement, Verdict
from workbench.workspace.changes import Change
from workbench.workspace.snapshot import Snapshot

Progress = Callable[[Verdict], None]

_MOST_ASKED = 30
_TRIES = 3  # of a verdict whose files keep changing
_QUICK_SUITE_SECONDS = 2  # A suite this quick gains nothing from running some tests first.
_CALIBRATE = "Tests fail without the change too. /calibrate tells whether the sandbox is why."
_NOT_TESTED = Judgement("untested", "no tests were run")


@dataclass
class _Subject:
    """A change, with the project round it as it was when the checks began."""

    changes: Sequence[Change]
    stamps: Snapshot
    before: ProjectFiles
    after: ProjectFiles
    verdict: Verdict
    runs: Comparison | None = None

    @property
    def undone(self) -> list[Change]:
        """A view of these shows the files as they were, even once the changes have landed."""
        return [change.reversed() for change in self.changes]


class Verifier:
    """Sealed, it compares a view that has the changes with one that lacks them.

    Plain, it has only the real workspace, so `note_before` must run the tests before they change.
    """

    def __init__(self, seal: Seal, settings: Settings) -> None:
        self._seal, self._settings, self._workspace = seal, settings, seal.workspace
        self.choice = TestChoice(settings, seal.workspace.root)
        self._tester = Tester(seal)
        self._plain_before: dict[str, TestRun] = {}  # by command
        self._last: _Subject | None = None  # of the last sealed verdict

    def forget(self, everything: bool = False) -> None:
        """Something that no file's stamp shows may have changed, such as an installed package."""
        self._plain_before, self._last = {}, None
        self._tester.forget(everything)

    def see_draft(self, view: ScratchView | None, ignored: Sequence[str] = ()) -> None:
        """Let the checks see the ignored files that a draft's commands made, such as packages."""
        self._tester.see_draft(view, ignored)

    async def command(self, sealed: bool, changes: Sequence[Change] = ()) -> str:
        """Unsealed, only a command from the settings is run, never one that we found."""
        if not sealed:
            return self._settings.test_command
        return await asyncio.to_thread(lambda: self._command_for(self._subject(changes), sealed))

    async def known(self, changes: Sequence[Change]) -> Verdict | None:
        """The last sealed verdict, if it was for these very changes and the files as they are."""
        last = self._last
        if last and set(last.changes) == set(changes) and not await self.is_stale():
            return last.verdict
        return None

    async def is_stale(self) -> bool:
        """Whether any other file has changed since the last sealed verdict began."""
        if not (last := self._last):
            return False
        now = await asyncio.to_thread(project_files.stamps, self._workspace)
        return bool(project_files.differing(last.stamps, now) - {c.path for c in last.changes})

    async def note_before(self, command: str, plain: PlainRun) -> TestRun:
        if not (run := self._plain_before.get(command)):
            run = await self.plain_tests(command, plain)
        if run.ended:
            self._plain_before[command] = run
        return run

    async def plain_tests(self, command: str, plain: PlainRun, watch: bool = False) -> TestRun:
        request = replace(await self._request(command, []), watched=["*"] * watch)
        return await self._tester.plain(request, plain)

    async def tests(
        self, command: str, changes: Sequence[Change], seconds: int = 0, watch: bool = False
    ) -> TestRun:
        """Run the tests, sealed, after the changes. To `watch` fills in the run's `lines`."""

        def kept() -> TestRun | None:
            return self._tester.kept(command, project_files.stamps(self._workspace), changes)

        if not watch and (run := await asyncio.to_thread(kept)):
            return run
        request = replace(await self._request(command, changes), watched=["*"] * watch)
        return await self._tester.sealed(request, changes, seconds)

    def wanted(self, plain: TestRun, sealed: TestRun, differing: list[Case]) -> list[Opening]:
        """What the seal hides that these two runs of the same files point to. This blocks."""
        files, seal = self._subject(()).after, self._seal
        named = [openings.needed(files, seal, c.message, c) for c in differing[:_MOST_ASKED]]
        seen = [*openings.asked_for(seal, sealed), *openings.asked_for(seal, plain)]
        return [opening for opening in (*seen, *named) if opening]

    async def static(self, changes: Sequence[Change]) -> Verdict:
        """The verdict of the checks that run none of the project's code."""
        if not changes:
            return Verdict()
        subject = await asyncio.to_thread(self._subject, changes)
        findings = await self._static_findings(subject)
        return Verdict(findings=findings, tests=None if findings else _NOT_TESTED)

    async def verify(
        self,
        changes: Sequence[Change],
        progress: Progress = lambda _: None,
        plain: PlainRun | None = None,
    ) -> Verdict:
        for _ in range(_TRIES):
            subject = await asyncio.to_thread(self._subject, changes)
            verdict = subject.verdict
            verdict.test_command = await asyncio.to_thread(self._command_for, subject, not plain)
            progress(verdict)
            await together(
                self._diagnose(subject, progress, not plain), self._test(subject, progress, plain)
            )
            self._last = None if plain else subject
            if not await self.is_stale():
                return verdict
        if verdict.tests and verdict.ok:
            cause = "cannot tell: other files keep changing while the tests run"
            step = "Stop what writes to them, or add them to .gitignore."
            verdict.tests = replace(verdict.tests, kind="unknown", summary=cause, step=step)
        return verdict

    async def evidence(self, verdict: Verdict) -> evidence.ChangeEvidence:
        """Empty but for the last sealed verdict, and unless that ran tests."""
        last = self._last
        if not last or last.verdict is not verdict or not last.runs or not verdict.tests:
            return evidence.ChangeEvidence([], [], [], "")
        return await evidence.gather(last.runs, verdict.tests, self._workspace.encoding)

    def _subject(self, changes: Sequence[Change]) -> _Subject:
        stamps, undone = project_files.stamps(self._workspace), [c.reversed() for c in changes]
        before, after = (ProjectFiles(self._workspace, stamps, c) for c in (undone, changes))
        return _Subject(changes, stamps, before, after, Verdict())

    def _command_for(self, subject: _Subject, sealed: bool) -> str:
        if not sealed:
            return self._settings.test_command
        # Tests that the change adds are found, and so are those that it removes.
        both = [Change(c.path, None, c.before or c.after) for c in subject.changes]
        command = self.choice.command(ProjectFiles(self._workspace, subject.stamps, both))
        return command or self.choice.command(subject.after)

    async def _request(self, command: str, changes: Sequence[Change]) -> TestRequest:
        def scripts() -> str:
            return "\n".join(runners.scripts_of(command, self._subject(changes).after).values())

        return TestRequest(command, await asyncio.to_thread(scripts))

    async def _static_findings(self, subject: _Subject) -> list[Finding]:
        return await asyncio.to_thread(
            static.new_findings, subject.changes, subject.before, subject.after
        )

    async def _diagnose(self, subject: _Subject, progress: Progress, sealed: bool) -> None:
        verdict, changes = subject.verdict, subject.changes
        verdict.findings = await self._static_findings(subject)
        progress(verdict)
        if not sealed:  # A linter runs the project's own configuration, so it needs the seal.
            return
        seen = {(finding.path, finding.line) for finding in verdict.findings}
        paths = [change.path for change in changes]
        for linter in await asyncio.to_thread(
            project_tools.linters, subject.after, paths, self._settings.checkers
        ):
            try:
                found = await linters.new_findings(self._seal, self._tester.view, linter, changes)
            except Problem as problem:
                verdict.unchecked[linter.name] = str(problem)
                continue
            verdict.findings += [one for one in found if (one.path, one.line) not in seen]
            progress(verdict)

    async def _test(self, subject: _Subject, progress: Progress, plain: PlainRun | None) -> None:
        verdict, changes, tester = subject.verdict, subject.changes, self._tester
        if not (command := verdict.test_command):
            verdict.tests = await asyncio.to_thread(self._without_a_command, subject)
            return
        whole, parts, impact = await asyncio.to_thread(self._study, subject)
        watched = [*impact.watched, *filter(test_edits.may_be_code, parts.edited)]
        run: Run = partial(self._further_run, subject, plain)
        kept = await asyncio.to_thread(tester.kept, command, subject.stamps, subject.undone)

        async def compared(request: TestRequest) -> Comparison:
            watching = replace(request, watched=watched)
            if plain:
                before, after = self._plain_before.get(command), await tester.plain(watching, plain)
            elif kept or not changes:
                before, after = kept, await tester.sealed(watching, changes)
                if kept and not request.is_whole:
                    before = kept.only(
                        {*after.cases, *(c.id for c in request.cases)}, request.files
                    )
            else:
                old = tester.sealed(request, subject.undone)
                before, after = await together(old, tester.sealed(watching, changes))
            before = before if changes else after
            return Comparison(request, changes, parts, impact, before, after, run, bool(plain))

        async def judged(runs: Comparison) -> Judgement:
            asking = openings.asked_for(self._seal, runs.after)
            asked_for = None if plain else await asyncio.to_thread(next, asking, None)
            needs = self._needs(subject, not plain)
            return await asyncio.to_thread(judging.judge, runs, needs, asked_for)

        last = kept.seconds if kept else tester.seconds
        is_slow = not plain and changes and (last is None or last >= _QUICK_SUITE_SECONDS)
        if is_slow and (near := await asyncio.to_thread(nearest.tests, whole, impact, parts, kept)):
            runs = await compared(near)
            if runs.differences.broken or parts.edited:
                await runs.settle()
            first = await judged(runs)
            # Only a whole run can show that a failing test is one of the suite's.
            is_broken = any(case.id in runs.differences.was for case in first.broken)
            if is_broken or (first.kind == "broken" and not runs.after.ended):
                first.notes.append("Only the tests nearest the change ran.")
                verdict.tests, subject.runs = first, runs
                return
            if first.kind in ("fixed", "holds"):
                verdict.so_far = f"{first.summary} · the rest are running…"
                progress(verdict)
        runs = subject.runs = await asyncio.to_thread(self._as_seen, subject, await compared(whole))
        await runs.settle()
        verdict.tests = await judged(runs)
        if verdict.so_far and not runs.after.ended:
            verdict.tests.notes.append(f"The nearest tests alone say: {first.summary}.")
        stays_red = not (plain or runs.after.ok or not runs.before or runs.before.ok)
        if stays_red and not (self.choice.is_calibrated or runs.flaky or verdict.tests.fixed):
            verdict.tests.notes.append(_CALIBRATE)
        if tester.borrowed:
            verdict.tests.notes.append(
                f"The tests saw {listed(tester.borrowed)}, which is no part of the change."
            )

    def _as_seen(self, subject: _Subject, runs: Comparison) -> Comparison:
        """With tests told from code by what the runs collected and read."""
        paths, before = [change.path for change in subject.changes], runs.before or runs.after
        if not (seen := test_edits.observed(paths, before, runs.after, subject.after.names)):
            return runs
        _, parts, impact = self._study(subject, seen)
        return replace(runs, parts=parts, impact=impact)

    def _study(
        self, subject: _Subject, seen: Mapping[str, bool] = {}
    ) -> tuple[TestRequest, test_edits.Parts, Impact]:
        command, encoding = subject.verdict.test_command, self._workspace.encoding
        old, new = (runners.scripts_of(command, files) for files in (subject.before, subject.after))
        scripts = {*old, *new, *runners.checking_scripts(command)}
        parts = test_edits.split(subject.changes, scripts, encoding, seen)
        texts = "\n".join(dict.fromkeys([*new.values(), *old.values()]))
        return TestRequest(command, texts), parts, Impact(subject.after, parts.code)

    async def _further_run(
        self,
        subject: _Subject,
        plain: PlainRun | None,
        request: TestRequest,
        changes: Sequence[Change],
    ) -> TestRun | None:
        if plain and changes is subject.changes:
            return await self._tester.plain(request, plain)
        try:
            return await self._tester.sealed(request, changes)
        except NoSeal:
            return None

    def _needs(self, subject: _Subject, sealed: bool) -> judging.Needs:
        if not sealed:
            return lambda _said, _case: None
        return partial(openings.needed, subject.after, self._seal)

    def _without_a_command(self, subject: _Subject) -> Judgement:
        tests = [name for name in subject.after.names if project_tools.holds_tests(name)]
        is_code = any(c.path.endswith(project_tools.SOURCES) for c in subject.changes)
        if self.choice.wants_no_tests:
            return _NOT_TESTED
        if not tests or not is_code:
            return Judgement("untested", "no tests were found for it")
        cause = f"cannot tell: no command is known that runs {listed(tests, 1)}"
        return Judgement("unknown", cause, "Name one with --test, /trial or `test_command`.")
