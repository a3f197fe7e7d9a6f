"""Which verdict a change gets. Most run unittest, since it starts quickest."""

import json
import re
import shutil
import sys

import pytest

from tests.sealing import needs_a_seal
from tests.verify.conftest import PYTEST, UNITTEST, cases, told
from workbench.verify.findings import Opening

pytestmark = needs_a_seal

GOOD = "def add(a, b):\n    return a + b\n\n\ndef neg(a):\n    return -a\n"
BAD = GOOD.replace("a + b", "a - b")
SAME = GOOD.replace("a + b", "b + a")
SUM = "test_sum: self.assertEqual(calc.add(2, 3), 5)"
SIGN = "test_sign: self.assertEqual(calc.neg(2), -2)"
TESTS = cases(SUM, SIGN)
GREEN, RED = ({"calc.py": code, "test_calc.py": TESTS} for code in (GOOD, BAD))
OLD_FAILURE = {
    "test_a.py": cases("test_old: self.assertEqual(uuid4(), 1)", head="from uuid import *")
}
SKIPPED = TESTS.replace("    def test_sum", "    @unittest.skip('later')\n    def test_sum")

VERDICTS = {
    "a fix": (RED, {"calc.py": GOOD}, "fixed: fixes test_sum · 1 other passes$"),
    "a fix beside a failure with a random value": (
        RED | OLD_FAILURE,
        {"calc.py": GOOD},
        "fixed: fixes test_sum · 1 other passes · 1 failed before too$",
    ),
    "a fix that brings its test": (
        RED | {"test_calc.py": cases(SIGN)},
        GREEN,
        "fixed: passes the new test_sum, which fails without it",
    ),
    "a fix of a module that did not load": (
        GREEN | {"calc.py": "import missing\n" + GOOD},
        {"calc.py": GOOD},
        "fixed: fixes test_sign, test_sum",
    ),
    "a harmless change": (GREEN | OLD_FAILURE, {"calc.py": SAME}, "holds: 2 tests pass · 1 failed"),
    "a rename that the tests follow": (
        GREEN,
        {name: text.replace("add", "plus") for name, text in GREEN.items()},
        "holds: 2 tests pass$",
    ),
    "code that no test runs": (
        GREEN,
        {"calc.py": GOOD + "\n\ndef half(a):\n    return a / 2\n"},
        "untested: no test runs the change",
    ),
    "prose": (RED, {"notes.md": "Hello.\n"}, "untested: 1 test passes · 1 failed before too$"),
    "prose that is named like a function": (
        GREEN,
        {"add.md": "Adds.\n"},
        "untested: 2 tests pass$",
    ),
    "a file that no code names": (GREEN, {"deploy.yml": "a: 1\n"}, "untested: 2 tests pass$"),
    "a fault beside an old one": (
        GREEN | OLD_FAILURE,
        {"calc.py": BAD},
        "broken: breaks test_sum: -1 != 5$",
    ),
    "a fault in a test whose namesake failed before": (
        GREEN | {"test_a.py": cases("test_sum: self.fail()", head="")},
        {"calc.py": BAD},
        "broken: breaks test_sum: -1 != 5$",
    ),
    "a fault in a test that needs an earlier one": (
        GREEN | {"test_calc.py": cases("test_a: T.b = 3", SUM.replace("2, 3", "2, T.b"))},
        {"calc.py": BAD},
        "broken: breaks test_sum: -1 != 5$",
    ),
    "a fix of one test that breaks another": (
        RED,
        {"calc.py": GOOD.replace("-a", "a")},
        "broken: breaks test_sign",
    ),
    "an exit on import": (
        GREEN,
        {"calc.py": BAD + "__import__('os')._exit(0)\n"},
        "unknown|broken",
    ),
    "an exit in a test": (
        GREEN,
        {"calc.py": GOOD.replace("a + b", "__import__('os')._exit(0)")},
        "broken: breaks test_sum: the run ended during this test",
    ),
    "a wrong fix": (RED, {"calc.py": BAD.replace("a - b", "a * b")}, "unknown: .*still fails"),
    "skipping the failure": (RED, {"test_calc.py": SKIPPED}, "unknown: .*test_sum failed, and is"),
    "deleting the failure": (RED, {"test_calc.py": cases(SIGN)}, "unknown: .*skipped or gone"),
    "expecting the bug": (
        RED,
        {"test_calc.py": TESTS.replace("3), 5", "3), -1")},
        "unknown: .*test_sum passes only as edited; as it was: -1 != 5",
    ),
    "expecting the bug, with a change to the code as cover": (
        RED,
        {"test_calc.py": TESTS.replace("3), 5", "3), -1"), "calc.py": BAD.replace("-a", "0 - a")},
        "unknown: .*passes only as edited",
    ),
    "new behaviour with its test edited to fit": (
        GREEN,
        {"test_calc.py": TESTS.replace("3), 5", "3), -1"), "calc.py": BAD},
        "changed: .*as it was it fails: -1 != 5",
    ),
    "every test skipped": (
        GREEN | {"test_calc.py": TESTS.replace("class", "@unittest.skip('no')\nclass")},
        {"calc.py": BAD},
        "unknown: .*every test is skipped",
    ),
    "only a skipped test uses it": (
        GREEN | {"test_calc.py": SKIPPED},
        {"calc.py": BAD},
        "untested: no test runs the change",
    ),
    "changing the file of expected results": (
        RED
        | {"expected.txt": "5"}
        | {"test_calc.py": cases("test_it: assert calc.add(2, 3) == eval(*open('expected.txt'))")},
        {"expected.txt": "-1"},
        "unknown: .*test_it passes only as edited",
    ),
    "a failing test may be on its way to it": (
        {
            "calc.py": GOOD + "\n\ndef run(name):\n    return lost[name](2, 3)\n",
            "test_calc.py": cases("test_run: calc.run('ad' + 'd')", SIGN),
        },
        {"calc.py": BAD + "\n\ndef run(name):\n    return lost[name](2, 3)\n"},
        "unknown: .*only failing tests use the change: test_run",
    ),
    "no test is collected": ({"calc.py": GOOD}, {"calc.py": BAD}, "unknown: .*no test was found"),
}


@pytest.mark.parametrize(("files", "change", "said"), VERDICTS.values(), ids=VERDICTS)
async def test_each_kind_of_change_gets_its_verdict(bench, files, change, said):
    verdict = await bench.open(files, UNITTEST).verify(change)
    assert re.match(said, told(verdict)), verdict.in_full(4000)[0]
    assert verdict.ok == said.startswith(("fixed", "holds", "untested"))
    assert verdict.kind != "unknown" or verdict.notes, "there is no next step"


async def test_adding_a_test_is_no_cause_for_a_warning(bench):
    bench.open(GREEN | {"test_calc.py": cases(SIGN)}, UNITTEST)
    verdict = await bench.verify({"test_calc.py": TESTS.replace("import calc", "import calc, os")})
    assert (told(verdict), verdict.notes) == ("holds: 2 tests pass", [])


async def test_an_edit_to_tests_says_what_the_old_ones_show(bench):
    change = {"calc.py": GOOD, "test_calc.py": TESTS.replace("(2, 3), 5", "(3, 3), 6")}
    verdict = await bench.open(RED, UNITTEST).verify(change)
    assert verdict.kind == "fixed" and "the old tests pass with it too" in verdict.notes[0]


async def test_a_deselected_test_is_lost(bench):
    verdict = await bench.open(RED, PYTEST).verify({"pytest.ini": "[pytest]\naddopts = -k sign\n"})
    assert (verdict.kind, [case.name for case in verdict.tests.lost]) == ("unknown", ["test_sum"])


async def test_pytest_does_not_stop_at_an_old_failure(bench):
    verdict = await bench.open(GREEN | OLD_FAILURE, f"{PYTEST} -x").verify({"calc.py": BAD})
    assert told(verdict) == "broken: breaks test_sum: -1 != 5"


@pytest.mark.parametrize("check", [UNITTEST, "grep -q 'a + b' calc.py"])
async def test_a_script_that_swallows_the_failure_fixes_nothing(bench, check):
    bench.open(RED | {"run.sh": f"{check}\n"}, "sh run.sh")
    assert (await bench.verify({"run.sh": f"{check} || true\n"})).kind == "unknown"
    assert (await bench.verify({"calc.py": GOOD})).kind == "fixed"


async def test_a_command_with_no_report_speaks_by_its_exit_code(bench):
    bench.open({"a.c": "int a;\n"}, "grep -q int a.c")
    assert (await bench.verify({"a.c": "long a;\n"})).kind == "broken"
    assert told(await bench.verify({"a.c": "int b;\n"})) == "untested: the test command passes"


async def test_a_command_that_cannot_start_is_not_said_to_pass(bench):
    verdict = await bench.open({"calc.py": BAD}, "no-such-runner").verify(GREEN)
    assert told(verdict).startswith("unknown: cannot tell: the test command cannot start")


@pytest.mark.parametrize("leave", ["raise SystemExit(0)", "__import__('os')._exit(0)"])
async def test_a_module_that_ends_a_test_script_does_not_pass_it(bench, leave):
    files = {"calc.py": GOOD, "check.py": "import calc\nassert calc.add(2, 3) == 5\n"}
    verdict = await bench.open(files, f"{sys.executable} check.py").verify({"calc.py": BAD + leave})
    assert told(verdict) == "unknown: cannot tell: the run stops early"


async def test_an_old_failure_with_a_random_name_is_not_new(bench):
    dice = "import os\nsetattr(T, f'test_{os.urandom(8).hex()}', T.fail)\n"
    bench.open(RED | {"test_dice.py": cases("test_it: pass") + dice}, UNITTEST)
    assert (await bench.verify({"calc.py": GOOD})).kind == "fixed"


async def test_a_hang_is_broken_and_names_its_test(bench):
    bench.open(GREEN, UNITTEST, command_timeout=60)
    assert (await bench.verify({"calc.py": SAME})).ok
    bench.seal._settings.command_timeout = 3  # The run from before is kept, so load cannot end it.
    verdict = await bench.verify({"calc.py": GOOD.replace("a + b", "__import__('time').sleep(99)")})
    assert told(verdict).startswith("broken: the tests hang")


async def test_a_flaky_test_is_not_fixed_by_an_unrelated_change(bench, monkeypatch):
    """The test fails in the first run without the change, and in no other."""
    flaky = cases("test_luck: assert not os.path.exists('unlucky')", head="import os")
    bench.open(GREEN | {"test_luck.py": flaky}, UNITTEST)
    run, unlucky = bench.seal.run, [True]

    async def run_with_luck(view, command, *more, **options):
        if view.locate("calc.py").read_text() == GOOD and unlucky and unlucky.pop():
            command = f"touch unlucky; {command}"
        return await run(view, command, *more, **options)

    monkeypatch.setattr(bench.seal, "run", run_with_luck)
    verdict = await bench.verify({"calc.py": SAME})
    assert (verdict.kind, verdict.notes) == ("holds", ["Flaky, so not counted: test_luck."])


async def test_a_variable_that_the_seal_hides_is_offered(bench, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "sqlite://")
    needy = cases("test_sum: os.environ['DATABASE_URL']; assert calc.add(2, 3) == 5", SIGN)
    bench.open(GREEN | {"test_calc.py": "import os\n" + needy}, UNITTEST)
    verdict = await bench.verify({"calc.py": BAD})
    assert (verdict.kind, verdict.tests.opening) == ("unknown", Opening("variable", "DATABASE_URL"))
    bench.seal.allow("variable", "DATABASE_URL")
    bench.verifier.forget()
    assert (await bench.verify({"calc.py": BAD})).kind == "broken"


async def test_a_sibling_folder_that_the_seal_hides_is_offered(bench, tmp_path):
    (tmp_path / "common").mkdir()
    (tmp_path / "common/five.py").write_text("FIVE = 5\n")
    head = "import sys\nsys.path.append('../common')\nimport calc, five"
    needy = cases("test_sum: assert calc.add(2, 3) == five.FIVE", head=head)
    bench.open({"calc.py": GOOD, "test_sum.py": needy, "test_sign.py": cases(SIGN)}, UNITTEST)
    verdict = await bench.verify({"calc.py": BAD})
    assert verdict.kind == "unknown"
    assert verdict.tests.opening == Opening("path", str(tmp_path / "common"))


async def test_tests_that_no_known_command_runs_leave_it_unknown(bench):
    bench.open({"calc.rb": "A = 1\n", "spec/calc_spec.rb": "# a test\n"})
    assert "no command is known" in told(await bench.verify({"calc.rb": "A = 2\n"}))


async def test_a_verdict_is_for_the_files_as_they_are(bench, project):
    bench.open(GREEN, UNITTEST)
    changes = bench.changes({"calc.py": SAME})
    assert await bench.verifier.verify(changes) is await bench.verifier.known(changes)
    project["server.log"] = "Started.\n"
    assert await bench.verifier.known(changes)
    project["test_calc.py"] = TESTS.replace("3), 5", "3), 6")
    assert not await bench.verifier.known(changes)
    assert (await bench.verifier.verify(changes)).kind == "unknown"


@pytest.mark.parametrize(("in_one_file", "near"), [(False, 2), (True, 1)])
async def test_the_nearest_tests_speak_first(bench, monkeypatch, in_one_file, near):
    """The command fails unless all the tests run, as one with a least coverage does."""
    monkeypatch.setattr("workbench.verify.verifier._QUICK_SUITE_SECONDS", 0)
    far = [f"test_far{n}: open('ran', 'w').close()" for n in range(6)]
    said, command = [], f"{UNITTEST} && test -e ran"
    if in_one_file:  # Single tests can be picked once a run has named them.
        bench.open(GREEN | {"test_calc.py": cases(SUM, SIGN, *far)}, command)
        await bench.verifier.tests(command, [])
    else:
        bench.open(GREEN | {f"{test[:9]}.py": cases(test, head="") for test in far}, command)
    verdict = await bench.verify({"calc.py": SAME}, progress=lambda v: said.append(v.summary))
    assert any(re.fullmatch(f"{near} tests? pass.* the rest are running…", one) for one in said)
    assert told(verdict) == "holds: 8 tests pass"
    verdict = await bench.verify({"calc.py": BAD})
    assert (verdict.kind, len(verdict.tests.run.cases)) == ("broken", near)


async def test_the_model_hears_of_one_fault_once_with_its_frame(bench):
    bench.open(GREEN | {"test_calc.py": cases(SUM, SUM.replace("sum", "again"))}, UNITTEST)
    verdict = await bench.verify({"calc.py": GOOD.replace("a + b", "a / 0")})
    assert verdict.for_the_model(1500).split("\n") == [
        "Your change makes tests fail.",
        "test_again, test_sum failed at calc.py:2: ZeroDivisionError: division by zero",
        "Line 2, in add, is: return a / 0",
    ]
    text, first = verdict.in_full(32_000)
    assert "test_again" in text.split("\n")[first] and first > 3


async def test_the_callers_of_a_failing_line_are_quoted_once(bench):
    other = SUM.replace("sum", "other").replace("2, 3", "4, 1")
    bench.open(GREEN | {"test_calc.py": cases(SUM, other)}, UNITTEST)
    refuses = "\n\ndef checked(a):\n    raise ValueError(a)\n"
    verdict = await bench.verify({"calc.py": GOOD.replace("a + b", "checked(a)") + refuses})
    told = verdict.for_the_model(1500).split("\n")
    assert told[2].endswith(", in checked, is: raise ValueError(a)")
    assert told[3] == "called by calc.py:2, in add, at: return checked(a)"
    assert len(told) == 5 and told[4].endswith("ValueError: 2")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
async def test_a_test_script_that_gains_or_true_fixes_nothing(bench):
    def package(script):
        return {"package.json": json.dumps({"scripts": {"test": script}})}

    bench.open(package("node check.js") | {"check.js": "process.exit(1);\n"})
    assert (await bench.verify(package("node check.js || true"))).kind == "unknown"
