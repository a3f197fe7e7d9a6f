"""Reading the reports that test runners leave. The project's code wrote them, so any may be bad."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TypeVar
from xml.etree.ElementTree import ParseError

import msgspec

from workbench.verify.test_runs import Case, Lines, Outcome, Read, TestRun

T = TypeVar("T")
SCRIPTS = (".js", ".mjs", ".cjs")
_MAX_BYTES = 200_000_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_FRAME = re.compile(r"(?<![\w./@+-])(?:file://)?([\w./@+-]{1,300}\.\w{1,5})(?::|\", line )(\d+)")
_ADDRESS = re.compile(r" at 0x[\da-f]+")
_STACK = re.compile(r"(?m)^\s+at .*\n?")
_GO_OUTCOMES: dict[str, Outcome] = {
    "run": "running", "pass": "passed", "fail": "failed", "skip": "skipped",
}  # fmt: skip
_CARGO_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}


class Record(msgspec.Struct):
    """A line from one of our probes. It tells of a test, of lines that ran, or of the runner."""

    id: str = ""
    file: str = ""
    outcome: Outcome | None = None
    message: str = ""
    frames: tuple[str, ...] = ()
    trace: str = ""
    whole: bool = False
    lines: dict[str, list[int]] = {}
    measured: str = ""  # the suffix of the files whose lines this process watches
    blind: str = ""  # the suffix of the files whose lines it could not see after all
    began: bool = False
    ended: bool = False
    report: str = ""  # the name of the runner's own report
    cwd: str = ""
    subtests: tuple[str, ...] = ()
    read: str = ""
    by: str = ""
    asked: str = ""
    copy: str = ""
    built: str = ""
    suite: str = ""
    code: int = 0


class _JestTest(msgspec.Struct, rename="camel"):
    title: str
    status: str
    ancestor_titles: list[str] = []
    failure_messages: list[str] | None = None


class _JestFile(msgspec.Struct, rename="camel"):
    name: str
    status: str
    message: str = ""
    assertion_results: list[_JestTest] = []


class _JestReport(msgspec.Struct, rename="camel"):
    test_results: list[_JestFile]


class _GoEvent(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""
    import_path: str = ""
    failed_build: str = ""


class Reports:
    """Gathers all the reports in a folder into one run."""

    def __init__(self, folder: Path, roots: list[Path], watched: Sequence[str]) -> None:
        """`roots` are the paths by which the tests may know the project."""
        self._folder, self._roots, self._watched = folder, roots, watched
        self._cases: dict[str, Case] = {}
        self._namesakes = Counter[str]()
        self._lines: defaultdict[str, Lines] = defaultdict(lambda: defaultdict(set))
        self._measured, self._blind = set[str](), set[str]()
        self._began = self._ended = 0
        self._facts: list[Record] = []

    def read(self, code: int | None, output: str) -> TestRun:
        readers = {
            "*.jsonl": self._records,
            "*.go.json": self._go,
            "*.cargo.txt": self._cargo,
            "*.xml": self._junit,
        }
        for pattern, reader in readers.items():
            for path in sorted(self._folder.glob(pattern)):
                reader(path)
        measured = {name for lines in self._lines.values() for name in lines}
        measured |= {name for name in self._watched if _family(name) in self._measured}
        return TestRun(
            code,
            self._plain(output),
            self._cases,
            reported=bool(self._began),
            stopped_early=self._ended < self._began,
            lines={test: dict(lines) for test, lines in self._lines.items()},
            measured=frozenset(name for name in measured if _family(name) not in self._blind),
            reads=frozenset(Read(one.id, one.read, one.by) for one in self._facts if one.read),
            asked=frozenset(one.asked for one in self._facts if one.asked),
            copies=frozenset(one.copy for one in self._facts if one.copy),
            built=frozenset(one.built for one in self._facts if one.built),
            suites={one.suite: one.code for one in self._facts if one.suite},
        )

    def _text(self, path: Path) -> str:
        """A link is not followed, since sealed code may have aimed it at a private file."""
        with suppress(OSError):
            is_inside = path.resolve() == self._folder.resolve() / path.relative_to(self._folder)
            if is_inside and path.is_file() and path.stat().st_size <= _MAX_BYTES:
                return path.read_text("utf-8", errors="replace")
        return ""

    def _plain(self, text: str) -> str:
        text = _COLOUR.sub("", text).replace("\r\n", "\n")
        for root in self._roots:
            text = text.replace(f"{root.as_uri()}/", "").replace(f"{root}{os.sep}", "")
        return text

    def _add(self, case: Case, trace: str = "") -> None:
        message = self._plain(case.message)
        frames = case.frames or self._frames(self._plain(trace) or message) if case.failed else ()
        case = replace(case, message=_STACK.sub("", message).strip()[:2000], frames=frames)
        known = self._cases.get(case.id)
        if known and known.outcome != "running" and not case.whole:
            self._namesakes[case.id] += case.outcome != "running"
            if case.outcome == "running":
                return
            case = replace(case, id=f"{case.id} #{self._namesakes[case.id] + 1}")
        self._cases[case.id] = case

    def _frames(self, trace: str) -> tuple[str, ...]:
        own = (
            f"{path}:{line}"
            for path, line in _FRAME.findall(trace[:8000])
            if not (os.path.isabs(path) or "node_modules/" in path or "-packages/" in path)
            if not path.startswith(self._folder.name)
        )
        return tuple(dict.fromkeys(own))

    def _records(self, path: Path) -> None:
        for one in _decoded(self._text(path), Record):
            self._began, self._ended = self._began + one.began, self._ended + one.ended
            self._measured.add(one.measured)
            self._blind |= {one.blind} - {""}
            if one.outcome:
                case = Case(one.id, one.outcome, one.file, one.message, one.frames, one.whole)
                subtests = frozenset(_ADDRESS.sub("", self._plain(part)) for part in one.subtests)
                self._add(replace(case, subtests=subtests), one.trace)
            elif not one.lines:
                self._facts.append(one)
            for name, lines in one.lines.items():
                self._lines[one.id][name].update(lines)
            if one.report:
                self._jest(self._folder / os.path.basename(one.report), one.cwd)

    def _jest(self, path: Path, cwd: str) -> None:
        """Vitest writes the same format."""
        for report in _decoded(self._text(path).replace("\n", " "), _JestReport):
            self._ended += 1
            for file in report.test_results:
                name = self._plain(file.name)
                for test in file.assertion_results:
                    outcome: Outcome = "passed" if test.status == "passed" else "skipped"
                    outcome = "failed" if test.status == "failed" else outcome
                    test_id = "::".join([name, *filter(None, test.ancestor_titles), test.title])
                    self._add(Case(test_id, outcome, name, "\n".join(test.failure_messages or ())))
                statuses = {test.status for test in file.assertion_results}
                if file.status == "failed" and "failed" not in statuses:
                    message = re.sub(r"^\s*● .*\n", "", self._plain(file.message))
                    self._add(Case(name, "failed", name, message, whole=True))
        source = ""
        lcov = self._folder / f"{path.name.partition('.')[0]}.lcov" / "lcov.info"
        for row in self._text(lcov).split("\n"):
            if row.startswith("SF:"):
                source = self._plain(os.path.normpath(os.path.join(cwd, row[3:])))
                self._lines[""].setdefault(source, set())
            elif hit := re.match(r"DA:(\d{1,9}),[1-9]", row):
                self._lines[""][source].add(int(hit[1]))

    def _go(self, path: Path) -> None:
        said: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        outcomes: dict[tuple[str, str], Outcome] = {}
        for event in _decoded(self._text(path), _GoEvent):
            key = event.package or event.import_path, event.test
            if not re.match(r"\s*(=== |--- |FAIL|# |coverage: )", event.output):
                said[key] += [event.output, *said.get((event.failed_build, ""), ())]
            if event.action in _GO_OUTCOMES:
                outcomes[key] = _GO_OUTCOMES[event.action]
        failed = {key for key, outcome in outcomes.items() if outcome in ("failed", "running")}
        # A test or package fails when one within it does, which is no second failure.
        parents = {(package, test.rpartition("/")[0]) for package, test in failed if test}
        has_crashed = False
        for key, outcome in outcomes.items():
            (package, test), message = key, "".join(said[key])
            has_crashed |= key in failed and re.search(r"(?m)^panic: ", message) is not None
            if key not in parents and (test or outcome == "failed"):
                test_id = f"{package}::{test}" if test else package
                told = re.sub(r"^\s*\S+_test\.go:\d+: ", "", message)
                self._add(Case(test_id, outcome, "", told, whole=not test), message)
        self._began += bool(outcomes)
        self._ended += bool(outcomes) and not has_crashed and "running" not in outcomes.values()
        self._go_lines(path.with_name(path.name.partition(".")[0]))

    def _go_lines(self, stem: Path) -> None:
        rows = self._text(stem.with_suffix(".packages")).splitlines()
        folders = dict(row.partition(" ")[::2] for row in rows)
        blocks = r"(?m)^(.*)/([^/\n]+):(\d{1,6})\.\d+,(\d{1,6})\.\d+ \d+ (\d+)$"
        profile = self._text(stem.with_suffix(".cover"))
        for package, file, first, last, count in re.findall(blocks, profile):
            lines = self._lines[""][os.path.normpath(f"{folders.get(package)}/{file}")]
            lines.update(range(int(first), int(last) + 1) if count != "0" else ())

    def _cargo(self, path: Path) -> None:
        """Stable Rust has no other report than the lines that its test harness prints."""
        text = self._text(path)
        heading = r"(?m)^ +(?:Running (?:unittests )?(\S+) \(.*/([^/]+)-\w+\)|Doc-tests (\S+))$"
        _, *parts = re.split(heading, text)
        for source, binary, library, section in zip(*[iter(parts)] * 4, strict=True):
            target = f"{binary} {source}" if binary else f"{library} doc"
            self._began += bool(re.search(r"(?m)^running \d+ test", section))
            self._ended += bool(re.search(r"(?m)^test result: ", section))
            said = dict(
                re.findall(r"(?ms)^---- (.*?) stdout ----$(.*?)(?=^---- |^failures:$)", section)
            )
            results = r"(?m)^test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (\w+)\b"
            for test, result in re.findall(results, section):
                trace = said.get(test, "")
                message = re.sub(r"(?s)^.*?panicked at [^\n]*\n", "", trace)
                message = re.split(r"(?m)^(?:note: run with|stack backtrace:)", message)[0]
                test_id = f"{target}::{re.sub(r' .line [0-9]+.$', '', test)}"
                outcome = _CARGO_OUTCOMES.get(result, "running")
                self._add(Case(test_id, outcome, "", message), trace)
        if not parts and (error := re.search(r"(?ms)^error\b.*?(?=\n\n|\Z)", text)):
            self._began, self._ended = self._began + 1, self._ended + 1
            self._add(Case("the build", "failed", "", error[0], whole=True))

    def _junit(self, path: Path) -> None:
        from junitparser import JUnitXml, JUnitXmlError, Skipped

        with suppress(ParseError, JUnitXmlError, SyntaxError, ValueError):
            report = JUnitXml.fromstring(self._text(path).encode())
            self._began, self._ended = self._began + 1, self._ended + 1
            for test in (test for suite in report for test in suite):
                owner, result = test.classname or "", next(iter(test.result), None)
                test_id = "::".join(filter(None, [owner, (test.name or "").removesuffix("()")]))
                if result is None:
                    self._add(Case(test_id, "passed"))
                    continue
                outcome: Outcome = "skipped" if isinstance(result, Skipped) else "failed"
                # A Java trace starts in the test library, so go to the frame of the test's class.
                trace = result.text or ""
                trace = trace[max(trace.find(f"at {owner.rpartition('.')[0] or owner}."), 0) :]
                case = Case(test_id, outcome, "", result.message or trace, whole=not owner)
                self._add(case, trace)


def _decoded(text: str, kind: type[T]) -> Iterator[T]:
    decoder = msgspec.json.Decoder(kind)
    for line in text.split("\n"):
        try:
            yield decoder.decode(line)
        except msgspec.DecodeError:  # A test's words may hold half of a surrogate pair.
            with suppress(msgspec.DecodeError):
                yield decoder.decode(re.sub(r"(?i)\\ud[89a-f]..", "?", line))


def _family(name: str) -> str:
    return ".js" if name.endswith(SCRIPTS) else os.path.splitext(name)[1] or name
