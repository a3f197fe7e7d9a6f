"""Tasks that nobody wrote: a seeded fault in a published package, judged by its own tests."""

import random
import re
import shlex
import shutil
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec

from workbench.verify.project_tools import is_test

from . import faults
from .packages import CACHE, fetched
from .processes import clean_environment, run_for
from .task import Task

SUITE_SECONDS = 120
FAILING_SUITE = "The test suite fails. Find the cause and fix it."
DESCRIPTIONS = Path(__file__).with_name("descriptions.toml")
# By its path, since Workbench takes its own environment off a command's PATH.
_PYTEST = f"{shlex.quote(sys.executable)} -m pytest -q"
_TEST_FILE = re.compile(r"(^|/)test_\w+\.py$|^test/[^/]+\.js$")
_ROUNDS = 10
_TAPE = "tape@5.9.0"


@dataclass(frozen=True)
class Package:
    name: str
    pin: str
    code: str
    """A glob for the files that may get a fault."""
    test: str


def _python(pin: str, code: str, options: str = "") -> Package:
    return Package(pin.partition("==")[0], f"source:{pin}", code, f"{_PYTEST} {options}".strip())


def _npm(pins: str, code: str, test: str) -> Package:
    return Package(pins.split()[0].rpartition("@")[0].split("/")[-1], f"npm:{pins}", code, test)


# Look at tasks of the unseen packages only to score them.
SETS = {
    "tuning": (
        _python("toolz==0.12.1", "toolz/*.py"),
        _python("sqlparse==0.5.1", "sqlparse/**/*.py"),
        _python("cachetools==5.5.0", "src/**/*.py", "-o pythonpath=src"),
        _python("pathspec==0.12.1", "pathspec/**/*.py"),
        _npm(f"fast-uri@3.0.3 {_TAPE}", "**/*.js", "node_modules/.bin/tape 'test/[eprs]*'"),
        _npm("json-schema-ref-resolver@2.0.1", "index.js", "node --test"),
    ),
    "unseen": (
        _python("semver==3.0.2", "src/**/*.py", "-o addopts= -o pythonpath=src tests"),
        _python("uritemplate==4.1.1", "uritemplate/*.py", "tests"),
        _npm(f"shell-quote@1.8.1 {_TAPE}", "[pq]*.js", "node_modules/.bin/tape 'test/*.js'"),
        _python("hyperframe==6.0.1", "src/**/*.py", "-o pythonpath=src test"),
        _python("tabulate==0.9.0", "tabulate/*.py", "test --ignore test/test_cli.py"),
        _npm(f"fastq@1.17.1 {_TAPE}", "queue.js", "node_modules/.bin/tape 'test/*.js'"),
    ),
}
TASKS_A_PACKAGE = {"tuning": 6, "unseen": 4}


class Planted(msgspec.Struct):
    fault: faults.Fault
    output: str
    telling: list[str]
    """The test files without which the suite does not show the fault."""


def load(which: str) -> list[Task]:
    """In turn from each package, so that the first few are a fair sample."""
    descriptions = tomllib.loads(DESCRIPTIONS.read_text("utf-8"))
    tasks = []
    for number in range(TASKS_A_PACKAGE[which]):
        for at, package in enumerate(SETS[which]):
            name, turn = f"{package.name}-{number}", number + at
            planted = _planted(package, name, removal=(turn + at // 2) % 4 == 3)
            tasks.append(_task(package, name, planted, descriptions[name] if turn % 2 else ""))
    return tasks


def _task(package: Package, name: str, planted: Planted, description: str) -> Task:
    """A described task lacks the tests that show its fault, and gets them back for the check."""
    root, fault = fetched(package.pin), planted.fault
    tests = _tests(root)
    hidden = planted.telling if description else []
    return Task(
        name=name,
        kind="described" if description else "suite",
        prompt=description or FAILING_SUITE,
        package=package.pin,
        files={fault.path: fault.text.encode(), **{test: root / test for test in tests}},
        test="" if hidden == tests else package.test,
        protected=tuple(tests),
        hidden=tuple(hidden),
        named=[],
        check=f"run('sh', '-c', {package.test!r})",
        check_seconds=SUITE_SECONDS,
        checked_as_left=hidden != tests,
        solution={fault.path: root / fault.path},
        fault=fault,
    )


def _tests(root: Path) -> list[str]:
    return [name for name in _files(root, "**/*") if _TEST_FILE.search(name)]


def _files(root: Path, pattern: str) -> list[str]:
    names = (path.relative_to(root).as_posix() for path in sorted(root.glob(pattern)))
    return [name for name in names if not name.startswith("node_modules/")]


def _planted(package: Package, name: str, removal: bool) -> Planted:
    """The first new fault that the tests catch. Finding it is slow, so it is kept."""
    root = fetched(package.pin)
    kept = CACHE / "faults" / root.name / f"{name}-{'removal' if removal else 'mutation'}.json"
    if kept.exists():
        return msgspec.json.decode(kept.read_bytes(), type=Planted)
    print(f"Planting a fault for {name}.", file=sys.stderr)
    if not kept.parent.exists() and (sound := _suite(package, {}))[0] != 0:
        raise SystemExit(f"The tests of {package.name} fail as published:\n{sound[1]}")
    names = [name for name in _files(root, package.code) if not is_test(name)]
    sources = {name: (root / name).read_text("utf-8") for name in names}
    taken = [msgspec.json.decode(p.read_bytes(), type=Planted) for p in kept.parent.glob("*.json")]
    dice = random.Random(name)
    # A package with few functions needs another round, in which other tokens are changed.
    for fault in (one for _ in range(_ROUNDS) for one in faults.candidates(sources, removal, dice)):
        if any(fault == other.fault for other in taken):
            continue
        status, output = _suite(package, {fault.path: fault.text})
        if status:
            planted = Planted(fault, output, _telling(package, fault, output))
            kept.parent.mkdir(parents=True, exist_ok=True)
            kept.write_bytes(msgspec.json.encode(planted))
            return planted
    raise SystemExit(f"The tests of {package.name} catch no fault.")


def _telling(package: Package, fault: faults.Fault, output: str) -> list[str]:
    tests = _tests(fetched(package.pin))
    named = [test for test in tests if test.rpartition("/")[2] in output]
    status, _ = _suite(package, {fault.path: fault.text} | dict.fromkeys(named))
    return named if status == 0 else tests


def _suite(package: Package, changes: dict[str, str | None]) -> tuple[int | None, str]:
    with TemporaryDirectory() as name:
        folder, log = Path(name, "project"), Path(name, "log")
        shutil.copytree(fetched(package.pin), folder, symlinks=True)
        for path, text in changes.items():
            (folder / path).unlink()
            if text is not None:
                (folder / path).write_text(text, "utf-8")
        environment = clean_environment(Path(name, "home"))
        # A fault can make a loop endless, and that loop can fill the memory.
        words = ["sh", "-c", f"ulimit -t 60; ulimit -d 2000000; {package.test}"]
        status, _ = run_for(SUITE_SECONDS / 4, words, folder, environment, log)
        return status, log.read_text("utf-8", "replace").replace(f"{folder}/", "")
