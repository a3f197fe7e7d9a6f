"""Trying a reply's writes, sealed, while they are under review."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from workbench import storage
from workbench.agent import change_sets
from workbench.agent.aid import Aid
from workbench.checks import project_tools
from workbench.checks.checking import Checks
from workbench.checks.report import Report
from workbench.config import Settings
from workbench.events import Listener, Notice, TaskEnded, Trial, Trying, Waiting
from workbench.problem import Problem, explain
from workbench.tools.proposals import Edit, Proposal, Write
from workbench.tools.tool import Result
from workbench.workspace import textfile
from workbench.workspace.sandbox.seal import Seal
from workbench.workspace.sandbox.views import Pending

_FOR_THE_MODEL = 3000  # bytes of the tests' output
_FOR_THE_USER = 16_000


class _Choice(storage.Stored):
    on: bool = False
    test_command: str | None = None  # None until the user has said


@dataclass
class _Set:
    """The proposals that are tried together, by call id."""

    proposals: dict[str, Proposal]
    files: dict[str, list[Pending]] = field(default_factory=dict)
    checks: Checks | None = None
    report: Report | None = None
    landed: dict[str, Proposal] = field(default_factory=dict)
    told: bool = False


class Trials(Aid):
    def __init__(self, seal: Seal, settings: Settings, emit: Listener) -> None:
        self.seal, self._settings, self._emit = seal, settings, emit
        self._file = storage.project_folder(seal.workspace.root) / "trials.json"
        self._choice = _Choice()
        self._just_chosen: str | None = None  # it beats the setting, which the user saw
        self.on = False
        self.patient = False  # a review waits for its trial, where it could not fill in later
        self._set = _Set({})
        self._running: asyncio.Task[None] | None = None

    def load(self) -> None:
        self._choice = storage.load(self._file, _Choice)
        self.on = self.on or self._choice.on

    def test_command(self) -> str:
        """The setting, or what the user agreed to, or else what the project's files show."""
        if self._just_chosen is not None:
            return self._just_chosen
        chosen = self._settings.test_command or self._choice.test_command
        return project_tools.test_command(self.seal.workspace) if chosen is None else chosen

    async def choose(self, on: bool, test_command: str | None = None) -> None:
        """Remember the answer for this project, and try what is under review."""
        if on:
            await self.seal.ready()
        kept = self._choice.test_command if test_command is None else test_command
        self._just_chosen = test_command
        self.on, self._choice = on, _Choice(on=on, test_command=kept)
        await asyncio.to_thread(storage.save, self._file, self._choice)
        await self.stop()
        if on and self._set.proposals and not self._set.landed:
            await self.begin(self._set.proposals, wait=False)

    async def checks(self) -> Checks:
        await self.seal.ready()
        return Checks(
            self.seal, await asyncio.to_thread(self.test_command), self._settings.checkers
        )

    async def begin(self, proposals: Mapping[str, Proposal], wait: bool) -> None:
        await self.stop()
        self._set = tried = _Set(dict(proposals))
        if not self.on:
            return
        try:
            tried.checks = await self.checks()
            await asyncio.to_thread(self._pin, tried, tried.checks)
        except (Problem, OSError) as error:
            tried.checks = None
            self._emit(Notice(f"This change is not tried. {explain(error)}", "warning"))
            return
        self._running = asyncio.create_task(self._try(tried))
        if wait or self.patient:
            await self._finish()

    async def of_draft(
        self, checks: Checks, proposals: dict[str, Proposal], files: list[Pending], named: set[str]
    ) -> Report:
        """`files` go with the proposals, one each. A failure that mentions `named` is not old."""
        await self.stop()
        by_id = {name: [file] for name, file in zip(proposals, files, strict=True)}
        self._set = _Set(proposals, by_id, checks, told=True)
        self._emit(Waiting("checking the draft"))
        return await self._check(self._set, checks, named)

    async def retry(self, outcomes: Mapping[str, Proposal]) -> None:
        """The user has dropped a hunk or edited."""
        tried, encoding = self._set, self.seal.workspace.encoding
        edits = {
            name: edit
            for name, edit in outcomes.items()
            if isinstance(edit, Edit) and name in tried.files and edit != tried.proposals[name]
        }
        if not tried.checks or not edits:
            tried.proposals |= {n: p for n, p in outcomes.items() if n in tried.proposals}
            return
        for name, edit in edits.items():
            data = textfile.encode(edit.after, edit.path, encoding)
            tried.proposals[name], tried.files[name] = (
                edit,
                [replace(tried.files[name][0], data=data)],
            )
        tried.report = None
        if self._running:
            self._running.cancel()
        self._running = asyncio.create_task(self._try(tried))

    def landed(self, call_id: str, proposal: Proposal, result: Result) -> Result:
        """With the last write of a set, the model hears how its trial went."""
        tried = self._set
        if call_id not in tried.proposals:
            return result
        tried.landed[call_id] = proposal
        if not tried.report or tried.landed != tried.proposals:
            return result
        tried.told = True
        output = f"{result.output}\nChecks: {tried.report.text(_FOR_THE_MODEL)}"
        return replace(result, output=output, warned=result.warned or not tried.report.ok)

    def vouches_for(self, call_id: str) -> bool:
        """Whether a write ended a set that landed just as it passed."""
        tried = self._set
        passed = tried.report is not None and tried.report.ok
        return passed and call_id in tried.landed and tried.landed == tried.proposals

    async def follow_up(self, ending: TaskEnded | None) -> str:
        """The failure of a trial that the user did not wait for."""
        tried = self._set
        if tried.told or not tried.checks or tried.landed != tried.proposals:
            return ""
        if ending and ending.outcome == "finished":
            await self._finish()
        if not tried.report:
            return ""
        tried.told = True
        return (
            "" if tried.report.ok else f"Checks of your change: {tried.report.text(_FOR_THE_MODEL)}"
        )

    async def stop(self) -> None:
        if self._running:
            self._running.cancel()
            await asyncio.wait([self._running])

    async def _finish(self) -> None:
        if self._running and not self._running.done():
            self._emit(Waiting("trying the change"))
            await self._running

    def _pin(self, tried: _Set, checks: Checks) -> None:
        files: list[Pending] = []
        for name, write in tried.proposals.items():
            assert isinstance(write, Write)
            if change_sets.bares_a_secret(write):
                raise Problem("It moves a file with secrets.")
            tried.files[name] = change_sets.pending(write, self.seal.workspace, files)
            files += tried.files[name]
        checks.pin(files)

    async def _try(self, tried: _Set) -> None:
        assert tried.checks
        try:
            await self._check(tried, tried.checks, set())
        except (Problem, OSError) as error:
            text = f"The trial could not run: {explain(error)}"
            self._emit(Trial(tuple(tried.proposals), False, text, text))

    async def _check(self, tried: _Set, checks: Checks, named: set[str]) -> Report:
        call_ids = tuple(tried.proposals)

        def progress(report: Report) -> None:
            self._emit(Trying(call_ids, report.summary, tuple(report.findings)))

        files = [file for of_one in tried.files.values() for file in of_one]
        tried.report = report = await checks.run(files, named, progress)
        text, findings = report.text(_FOR_THE_USER), tuple(report.findings)
        self._emit(Trial(call_ids, report.ok, text, report.summary, findings))
        return report
