"""Having the verifier check a reply's writes while they are under review."""

import asyncio
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from workbench.agent import conversions
from workbench.agent.limits import SendBacks
from workbench.agent.timeline import Timeline
from workbench.edits import diffs
from workbench.events import Evidence, Trial, Trying, Waiting
from workbench.problem import Problem, explain
from workbench.review.proposals import Edit, Proposal, Write
from workbench.sandbox.seal import Seal
from workbench.tools.tool import Result
from workbench.verify.findings import Opening, Place
from workbench.verify.verdict import Judgement, Verdict
from workbench.verify.verifier import Verifier
from workbench.workspace.changes import Change, combined

FOR_THE_MODEL = 1500  # bytes about the tests' failures
_FOR_THE_USER = 32_000
_LOOK_SECONDS = 1.0  # between looks for changed files, in a project small enough


@dataclass
class _Batch:
    """The proposals that are tried together. Each mapping is by call id."""

    proposals: dict[str, Proposal]
    changes: dict[str, list[Change]] = field(default_factory=dict)  # empty if it is not tried
    runs_tests: bool = False  # If not, it gets only the checks that run none of its code.
    applied: dict[str, Proposal] = field(default_factory=dict)
    verdict: Verdict | None = None
    evidence: Evidence | None = None

    @property
    def applied_as_tried(self) -> bool:
        return self.applied == self.proposals

    @property
    def all_changes(self) -> list[Change]:
        return combined(change for of_one in self.changes.values() for change in of_one)


def as_event(call_ids: tuple[str, ...], verdict: Verdict) -> Trial:
    tests = verdict.tests or Judgement("untested", "")
    output, first_failure = verdict.in_full(_FOR_THE_USER)
    return Trial(
        call_ids,
        verdict.ok,
        output,
        verdict.summary,
        tuple(verdict.findings),
        verdict.kind,
        fixed=tuple(case.name for case in tests.fixed),
        broken=tuple(case.name for case in tests.broken),
        lost=tuple(case.name for case in tests.lost),
        notes=tuple(verdict.notes),
        opening=tests.opening,
        first_failure=first_failure,
    )


class Trials:
    def __init__(
        self, seal: Seal, verifier: Verifier, timeline: Timeline, send_backs: SendBacks
    ) -> None:
        self._seal, self._verifier = seal, verifier
        self._timeline, self._send_backs = timeline, send_backs
        self.on = False
        self.waits_for_trials = False  # for a front end that cannot update an open review
        self.told: Verdict | None = None  # the last that the model has heard in full
        self._reported: Verdict | None = None
        self._batch = _Batch({})
        # The steps of a trial, in order: its verdict, its evidence, and a watch on the files.
        self._trying: asyncio.Task[None] | None = None
        self._gathering: asyncio.Task[None] | None = None
        self._watching: asyncio.Task[None] | None = None

    async def choose(self, on: bool, test_command: str | None = None) -> None:
        """Remember the answer for this project, and try what is under review."""
        if on:
            await self._seal.ready()
        self.on = on
        await asyncio.to_thread(self._verifier.choice.save, on, test_command)
        self._verifier.forget()
        await self.stop()
        if on and self._batch.proposals and not self._batch.applied:
            self._batch.runs_tests = True
            if self._batch.changes:
                self._start()
            else:
                await self.begin(self._batch.proposals, wait=False)

    async def begin(self, proposals: Mapping[str, Proposal], wait: bool) -> None:
        """To `wait` is for writes that a rule approves, and so nobody reviews."""
        await self.stop()
        self._batch = batch = _Batch(dict(proposals), runs_tests=self.on)
        if wait and not self.on:
            return  # The end of the task checks them all together.
        try:
            if self.on:
                await self._seal.ready()
            # Read the files now, since the writes may be applied while the trial still runs.
            batch.changes = await asyncio.to_thread(self._changes_of, batch.proposals)
        except (Problem, OSError) as error:
            if self.on:
                self._timeline.notify(f"This change is not tested. {explain(error)}", "warning")
            return
        self._start()
        if self.waits_for_trials:
            await self.finish()
        elif wait:
            await self._await_verdict()

    async def verify_all(self, proposals: Mapping[str, Proposal], changes: list[Change]) -> Verdict:
        """Try a task's whole work, and wait. Any proposals show the changes, in their order."""
        known = None if proposals else await self._verifier.known(changes)
        if known and known is self._reported:  # The last trial was of all of it.
            return known
        names = proposals or [change.path for change in changes]
        by_id = {name: [change] for name, change in zip(names, changes, strict=True)}
        self._batch = batch = _Batch(dict(proposals), by_id, runs_tests=True)
        self._timeline.emit(Waiting("testing all the changes"))
        verdict = await self._verify(batch)
        if self.waits_for_trials:
            await self.finish()
            if await self._verifier.is_stale():
                verdict = await self._verify(batch)
                await self.finish()
        return verdict

    async def retry(self, outcomes: Mapping[str, Proposal]) -> None:
        """Try again after the user has dropped a hunk or edited a proposal."""
        batch, encoding = self._batch, self._seal.workspace.encoding
        edits = {
            name: edit
            for name, edit in outcomes.items()
            if isinstance(edit, Edit) and name in batch.changes and edit != batch.proposals[name]
        }
        batch.proposals |= {n: p for n, p in outcomes.items() if n in batch.proposals}
        for name, edit in edits.items():
            batch.changes[name] = [conversions.as_edited(batch.changes[name][0], edit, encoding)]
        if edits:
            self._start()

    async def open(self, opening: Opening) -> None:
        """Let sealed code have a path or variable, and try the change under review again."""
        await asyncio.to_thread(self._seal.allow, opening.kind, opening.name)
        self._verifier.forget(everything=True)  # Tests that were skipped may now run.
        if self._batch.changes:
            self._start()

    def changes_of(self, call_id: str, write: Write) -> list[Change] | None:
        """Those that were tried for this very write, if it was tried."""
        batch = self._batch
        return batch.changes.get(call_id) if batch.proposals.get(call_id) == write else None

    def report(self, call_ids: tuple[str, ...], verdict: Verdict) -> None:
        self._reported = verdict
        self._timeline.emit(as_event(call_ids, verdict))

    def report_no_change(self) -> None:
        """A task's last trial is its verdict, so one of rejected or reverted work must not be."""
        tried = [e for e in self._timeline.history.task_events if isinstance(e, Trial)]
        if tried and tried[-1].summary != (text := "no file was changed"):
            self._timeline.emit(Trial((), True, text, text, verdict="untested"))

    @property
    def evidence(self) -> Evidence | None:
        return self._batch.evidence

    def unneeded_hunks(self, call_id: str, shown: Edit) -> set[int]:
        """They are matched by their old lines, since the user may have dropped other hunks."""
        tried, evidence = self._batch.proposals.get(call_id), self._batch.evidence
        if not evidence or not isinstance(tried, Edit):
            return set()
        unneeded = [
            (hunk.old.start, hunk.old.stop)
            for hunk in diffs.compare(tried.before, tried.after).hunks
            if Place(tried.path, hunk.new.start + 1) in evidence.unneeded
        ]
        hunks = diffs.compare(shown.before, shown.after).hunks
        return {at for at, hunk in enumerate(hunks) if (hunk.old.start, hunk.old.stop) in unneeded}

    def record_applied(self, call_id: str, proposal: Proposal, result: Result) -> Result:
        """With the result of a batch's last write, the model hears how its trial went."""
        batch = self._batch
        if call_id not in batch.proposals:
            if self.on and not isinstance(proposal, Write):  # A command may change anything.
                self._verifier.forget()
            return result
        batch.applied[call_id] = proposal
        self._cancel(self._watching)
        if not (verdict := self._untold()):
            return result
        self._note_as_told(verdict)
        output = f"{result.output}\nChecks: {verdict.for_the_model(FOR_THE_MODEL)}"
        return replace(result, output=output, warned=result.warned or verdict.model_can_mend)

    def late_failure(self) -> str:
        """Words for the model about a trial that failed only after its writes were applied."""
        self._cancel(self._watching)  # The review is over.
        verdict = self._untold()
        if not verdict or not verdict.model_can_mend:
            return ""
        self._note_as_told(verdict)
        return f"Checks of your change: {verdict.for_the_model(FOR_THE_MODEL)}"

    async def finish(self) -> None:
        """Wait for the verdict and its evidence."""
        await self._await_verdict()
        if self._gathering:
            await asyncio.wait([self._gathering])

    async def end_batch(self) -> None:
        """Wait for the batch's verdict if it was applied as tried, and then drop it."""
        if self._batch.proposals and self._batch.applied_as_tried:
            await self._await_verdict()
        await self.stop()
        self._batch = _Batch({})
        self._verifier.see_draft(None)

    async def stop(self) -> None:
        if tasks := self._cancel(self._trying, self._gathering, self._watching):
            await asyncio.wait(tasks)

    def _note_as_told(self, verdict: Verdict) -> None:
        """If the model stops with these same changes after hearing this, it is not told again."""
        self.told = verdict
        if verdict.model_can_mend:
            self._send_backs.claim(frozenset(self._batch.all_changes))

    def _untold(self) -> Verdict | None:
        batch = self._batch
        is_due = batch.applied and batch.runs_tests and batch.applied_as_tried
        is_due = is_due and batch.verdict is not self.told
        return batch.verdict if is_due else None

    def _cancel(self, *tasks: asyncio.Task[None] | None) -> list[asyncio.Task[None]]:
        return [task for task in tasks if task and task.cancel()]

    async def _await_verdict(self) -> None:
        while (trying := self._trying) and not trying.done():
            if self._batch.runs_tests:
                self._timeline.emit(Waiting("trying the change"))
            try:
                await asyncio.wait([trying])
            except asyncio.CancelledError:
                await self.stop()
                raise
            if not trying.cancelled():
                trying.result()

    def _changes_of(self, proposals: Mapping[str, Proposal]) -> dict[str, list[Change]]:
        by_id: dict[str, list[Change]] = {}
        for name, write in proposals.items():
            assert isinstance(write, Write)
            if conversions.exposes_a_secret(write):
                raise Problem("It moves a file with secrets.")
            earlier = [change for changes in by_id.values() for change in changes]
            by_id[name] = conversions.to_changes(write, self._seal.workspace, earlier)
        return by_id

    def _start(self) -> None:
        self._cancel(self._trying, self._gathering, self._watching)
        batch = self._batch
        had_findings, batch.verdict = bool(batch.verdict and batch.verdict.findings), None
        work = self._try(batch) if batch.runs_tests else self._check(batch, had_findings)
        self._trying = asyncio.create_task(work)

    async def _check(self, batch: _Batch, had_findings: bool) -> None:
        """With no tests run, there is something to say only of a fault, or of its mending."""
        batch.verdict = verdict = await self._verifier.static(batch.all_changes)
        if verdict.findings or had_findings:
            self.report(tuple(batch.proposals), verdict)

    async def _try(self, batch: _Batch) -> None:
        try:
            await self._verify(batch)
        except (Problem, OSError) as error:
            cause = Judgement("unknown", f"The tests could not run: {explain(error)}")
            self.report(tuple(batch.proposals), Verdict(tests=cause))

    async def _verify(self, batch: _Batch) -> Verdict:
        def progress(verdict: Verdict) -> None:
            trying = Trying(tuple(batch.proposals), verdict.summary, tuple(verdict.findings))
            self._timeline.emit(trying)

        self._cancel(self._gathering, self._watching)
        batch.evidence = None
        batch.verdict = verdict = await self._verifier.verify(batch.all_changes, progress)
        self.report(tuple(batch.proposals), verdict)
        if batch.proposals or self.waits_for_trials:  # On the screen, evidence serves a review.
            self._gathering = asyncio.create_task(self._gather(batch, verdict))
        if batch.proposals and not batch.applied:
            self._watching = asyncio.create_task(self._watch())
        return verdict

    async def _gather(self, batch: _Batch, verdict: Verdict) -> None:
        with suppress(Problem, OSError):  # The verdict stands without it.
            found = await self._verifier.evidence(verdict)
            batch.evidence = Evidence(
                tuple(batch.proposals),
                tuple(found.unrun),
                tuple(found.unneeded),
                tuple(found.proves_nothing),
                found.summary,
            )
            self._timeline.emit(batch.evidence)

    async def _watch(self) -> None:
        """A verdict is for the files as they are, so it is made anew when one changes."""
        pause = _LOOK_SECONDS
        while True:
            await asyncio.sleep(pause)
            started = time.monotonic()
            if await self._verifier.is_stale():
                self._start()
                return
            pause = max(_LOOK_SECONDS, 10 * (time.monotonic() - started))
