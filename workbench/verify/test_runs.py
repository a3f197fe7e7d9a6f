"""One run of a project's tests, with each test by its identity."""

import math
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from workbench.shell.output import Output
from workbench.visible import one_line

Lines = dict[str, set[int]]  # by path
Outcome = Literal["passed", "failed", "skipped", "running"]

_FAULTS_TOLD, _COUNT_BYTES = 5, 30
_A_LITTLE_SUSPECT = 0.25
_MESSAGE_LINES = 8


@dataclass(frozen=True, slots=True)
class Case:
    """One test, or else a `whole` file or package whose tests could not start."""

    id: str  # its parts are joined by "::", and the first is its file or package
    outcome: Outcome
    file: str = ""
    message: str = ""
    frames: tuple[str, ...] = ()  # those in the project, as path:line and the innermost first
    whole: bool = False
    subtests: frozenset[str] = frozenset()  # those that failed
    quoted: str = field(default="", compare=False)  # the lines of the innermost frames

    @property
    def name(self) -> str:
        head, bracket, parameters = self.id.partition("[")
        return head.rpartition("::")[2] + bracket + parameters

    @property
    def place(self) -> str:
        return self.frames[0] if self.frames else ""

    @property
    def path(self) -> str:
        """The file of its innermost frame."""
        return self.place.rpartition(":")[0]

    @property
    def failed(self) -> bool:
        return self.outcome in ("failed", "running")

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    @property
    def reason(self) -> str:
        if self.outcome == "running":
            return "the run ended during this test"
        lines = [line.strip() for line in self.message.split("\n") if line.strip()]
        # Jest, Cargo and others put the two values on lines of their own.
        values = [line for line in lines[1:] if re.match(r"(Expected|Received|left|right):", line)]
        return one_line(", ".join(values[:2] if len(values) > 1 else lines[:1]), 160)


class Read(NamedTuple):
    """A file that was opened during a run. One outside the project has an absolute name."""

    test: str
    name: str
    by: str  # the project's file whose code opened it, if any


@dataclass(frozen=True, slots=True)
class TestRun:
    code: int | None  # None if the run was stopped
    output: str
    cases: dict[str, Case] = field(default_factory=dict)  # by id
    reported: bool = False  # If no runner left a report, only the exit code speaks.
    stopped_early: bool = False  # A runner began, and did not come to its last test.
    # The lines of the watched files that ran, by test where that is known, and else under "".
    lines: dict[str, Lines] = field(default_factory=dict)
    measured: frozenset[str] = frozenset()  # the watched files whose lines could be seen
    seconds: float = 0
    reads: frozenset[Read] = frozenset()
    asked: frozenset[str] = frozenset()  # the variables that the seal hid from the project's code
    copies: frozenset[str] = frozenset()  # watched files of which an installed copy ran instead
    built: frozenset[str] = frozenset()  # files that ran, and were built before this run
    suites: dict[str, int] = field(default_factory=dict)  # the exit code of each of several

    @property
    def ok(self) -> bool:
        return self.code == 0 and not self.failing

    @property
    def ended(self) -> bool:
        return self.code is not None

    @property
    def failing(self) -> frozenset[str]:
        return frozenset(case.id for case in self.cases.values() if case.failed)

    @property
    def passed(self) -> int:
        return sum(case.passed for case in self.cases.values())

    def only(self, ids: Collection[str], files: Collection[str]) -> "TestRun":
        """The run as if just these tests, and those in these files, had been in it."""
        cases = {t: case for t, case in self.cases.items() if t in ids or case.file in files}
        return replace(self, cases=cases).as_a_part()

    def as_a_part(self) -> "TestRun":
        """The exit code of some tests says nothing more, since it may be for too low a coverage."""
        is_read = self.ended and self.cases and not self.stopped_early
        return replace(self, code=int(bool(self.failing))) if is_read else self

    def lines_of(self, ids: Iterable[str]) -> Lines:
        """The watched lines that any of these tests ran."""
        found: Lines = {}
        for test in ids:
            for path, lines in self.lines.get(test, {}).items():
                found.setdefault(path, set()).update(lines)
        return found

    def suspects(self) -> dict[str, dict[int, float]]:
        """By file and line, from 0 to 1: how far failing tests ran it and passing ones did not.

        This is Ochiai's measure, by test or else by test file. Lines that are known only for the
        whole run are all a little suspect.
        """
        failed = {*self.failing, *(case.file for case in self.cases.values() if case.failed)}
        parts = {test: lines for test, lines in self.lines.items() if test}
        if not (red := failed & parts.keys()):
            whole = self.lines_of(self.lines).items()
            return {path: dict.fromkeys(lines, _A_LITTLE_SUSPECT) for path, lines in whole}
        ran: Counter[tuple[str, int]] = Counter()
        ran_red: Counter[tuple[str, int]] = Counter()
        for test, files in parts.items():
            hits = [(path, line) for path, lines in files.items() for line in lines]
            ran.update(hits)
            ran_red.update(hits if test in red else ())
        found: dict[str, dict[int, float]] = {}
        for (path, line), count in ran_red.items():
            found.setdefault(path, {})[line] = count / math.sqrt(len(red) * ran[path, line])
        return found

    def brief(self, limit: int, cases: Iterable[Case] | None = None) -> str:
        """Each fault once, with its tests and its frame. With no such tests, the output's gist."""
        faults: dict[str, list[str]] = {}
        quotes: dict[str, tuple[str, str]] = {}  # by place, the first fault there and its lines
        given = list(self.cases.values() if cases is None else cases)
        for case in given if self.cases else _tap_failures(self.output):
            if case.failed:
                faults.setdefault(fault := _fault(case), []).append(case.name)
                quotes.setdefault(case.place, (fault, case.quoted))
        lines = dict(quotes.values())
        told = [
            f"{listed(names)} {fault}\n{lines.get(fault, '')}".rstrip()
            for fault, names in list(faults.items())[:_FAULTS_TOLD]
        ]
        # A fault that is cut in the middle tells less than a count does.
        while told[1:] and len("\n".join(told).encode()) > limit - _COUNT_BYTES:
            told.pop()
        if untold := sum(map(len, list(faults.values())[len(told) :])):
            told.append(f"And {untold} more failed.")
        short = Output()
        short.add("\n".join(told) or re.sub(r"([=_-])\1{3,}", r"\1\1\1", self.output))
        return short.digest(limit).strip()


def _fault(case: Case) -> str:
    lines = [line.rstrip()[:200] for line in case.message.split("\n") if line.strip()]
    message = "\n".join(lines[:_MESSAGE_LINES]) or case.reason
    return f"failed{case.place and f' at {case.place}'}: {message}"


def _tap_failures(output: str) -> Iterator[Case]:
    """A runner that leaves no report may still print TAP, in which most lines are passes."""
    for name, details in re.findall(r"(?m)^ *not ok \d+ (?:- )?(.*)\n((?: +\S.*\n)*)", output):
        if not re.search(r"(?i)# (todo|skip)", name):
            told = re.split(r"(?m)^ +(?:stack:|\.\.\.$)", details)[0].split("\n")
            yield Case(name, "failed", message="\n".join(s.strip() for s in told if s.strip(" -")))


def gist(output: str, code: int | None) -> str:
    """The one line that best tells why a program failed."""
    text = output if len(output) < 40_000 else output[:20_000] + output[-20_000:]
    raised = re.findall(r"(?m)\b[A-Z]\w*(?:Error|Exception|Exit): .*|^\w+Error$", text)[-1:]
    named = re.findall(r"(?im)^.*\b(?:error|cause|couldn't|not found|no module)\b.*$", text)
    line = [*raised, *named, text.strip().rpartition("\n")[2]][0]
    return one_line(line.strip(), 160).rstrip(".") or f"exit code {code}"


def listed(names: Iterable[str], most: int = 2) -> str:
    all_names = [one_line(name, 80) for name in names]
    more = len(all_names) - most
    return ", ".join(all_names[:most]) + (f" and {more} more" if more > 0 else "")
