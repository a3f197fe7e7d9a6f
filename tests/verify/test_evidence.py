import shutil

import pytest

from tests.sealing import needs_a_seal
from tests.verify.conftest import UNITTEST, cases
from workbench.verify import test_runs
from workbench.verify.findings import Place
from workbench.verify.impact import Impact
from workbench.verify.project_files import ProjectFiles
from workbench.workspace.paths import Workspace

pytestmark = needs_a_seal

CODE = """def add(a, b):
    return a - b


def neg(a):
    return -a


def half(a):
    return a / 2
"""
FIXED = CODE.replace("a - b", "a + b")
SUM, SIGN = "test_sum: assert calc.add(2, 3) == 5", "test_sign: assert calc.neg(2) == -2"


async def evidence(bench, change, *tests):
    bench.open({"calc.py": CODE, "test_calc.py": cases(*tests)}, UNITTEST)
    return await bench.verifier.evidence(await bench.verify(change))


async def test_unrun_lines_and_unneeded_hunks_are_placed_in_the_new_file(bench):
    code = FIXED.replace(
        "    return a + b", "    # Why not.\n    if a < 0:\n        return 0\n    return a + b"
    )
    found = await evidence(bench, {"calc.py": code.replace("a / 2", "a * 0.5")}, SUM, SIGN)
    assert found.unrun == [Place("calc.py", 4), Place("calc.py", 13)]
    assert found.unneeded == [Place("calc.py", 13)]


@pytest.mark.parametrize(
    ("path", "code", "unrun"),
    [
        ("a.py", 'def f(a):\n    """Words."""\n    if a:\n        return ""\n', [3, 4]),
        ("a.py", "def f(a):\n    if a:\n        pass\n    elif a:\n        x: int\n", [2, 3, 4]),
        (
            "a.js",
            "// Words.\nfunction f() { return 1; }\nfunction g() {\n  throw 'x';\n}\n",
            [2, 4],
        ),
    ],
)
def test_each_line_that_takes_a_step_can_be_unrun(bench, project, path, code, unrun):
    changes = bench.changes({path: code})
    impact = Impact(ProjectFiles(Workspace(project.root), [], changes), changes)
    run = test_runs.TestRun(0, "", measured=frozenset([path]))
    assert [place.line for place in impact.unrun(run)] == unrun


async def test_a_hunk_that_another_test_needs_is_not_called_unneeded(bench):
    code = CODE.replace("a - b", "plus(a, b)").replace("-a", "0 - a") + "\n\nplus = int.__add__\n"
    found = await evidence(bench, {"calc.py": code}, SUM, SIGN)
    assert (found.unrun, found.unneeded) == ([], [Place("calc.py", 6)])
    assert found.summary == "every changed line ran · 1 hunk not needed for the fix"


async def test_a_new_test_that_passes_without_the_change_proves_nothing(bench):
    idle = "test_zero: assert calc.add(2, 0) == 2"
    found = await evidence(bench, {"calc.py": FIXED, "test_calc.py": cases(SIGN, SUM, idle)}, SIGN)
    assert found.proves_nothing == ["test_zero"]


async def test_the_lines_that_only_failing_tests_run_are_suspects(bench):
    bench.open({"calc.py": CODE, "test_calc.py": cases(SUM, SIGN)})
    run = await bench.verifier.tests(UNITTEST, [], watch=True)
    assert run.suspects()["calc.py"] == {2: 1}


@pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
async def test_nodes_runner_tells_suspects_by_test_file(bench):
    code = "exports.add = (a, b) => {\n  return a - b;\n};\n"
    test = "require('node:test')('t', () => require('assert').equal(require('./calc').{}));\n"
    tests = {"a.test.js": test.format("add(2, 3), 5"), "b.test.js": test.format("add.length, 2")}
    bench.open({"calc.js": code, **tests})
    run = await bench.verifier.tests("node --test", [], watch=True)
    lines = run.suspects()["calc.js"]
    assert lines[2] == 1 > lines.get(1, 0)


def test_faults_are_told_whole_or_counted():
    cases = {f"t{n}": test_runs.Case(f"t{n}", "failed", message=f"{n}" * 150) for n in range(4)}
    told = test_runs.TestRun(1, "", cases).brief(400).split("\n")
    assert told == [f"t0 failed: {'0' * 150}", f"t1 failed: {'1' * 150}", "And 2 more failed."]


def test_of_a_tap_log_only_the_failures_are_told():
    failure = "not ok 7 sums\n  ---\n  expected: 5\n  actual: -1\n  stack: |-\n    at x\n  ...\n"
    log = "ok 1 no error\n" * 300 + failure + "not ok 8 later # TODO\n" + "ok 9 fine\n" * 300
    assert test_runs.TestRun(1, log).brief(500) == "sums failed: expected: 5\nactual: -1"
