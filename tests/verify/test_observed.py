"""A verdict goes by what the tests were seen to run, read and ask for."""

import os
import re
import shutil
import sys
import tempfile

import pytest

from tests.sealing import SEALS, needs_a_seal
from tests.verify.conftest import PYTEST, UNITTEST, cases, told
from tests.verify.test_judging import BAD, GOOD, GREEN, SAME, SUM

pytestmark = needs_a_seal
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node")
JS = "exports.add = (a, b) => a + b;\n"


def node_test(body):
    return f"require('node:test')('t', () => require('assert').ok({body}));\n"


@pytest.mark.parametrize(
    ("code", "hidden"),
    [
        ("RATE = 'RATE' in open('.env').read()", ".env"),
        ("import os\nRATE = os.getenv('SHOP_RATE', 0)", "SHOP_RATE"),
        ("import os\nRATE = os.getenv('NO_SUCH_RATE', 0), os.getenv('COLORTERM')", ""),
    ],
)
async def test_passing_on_a_default_is_no_green(bench, monkeypatch, code, hidden):
    monkeypatch.setenv("SHOP_RATE", "20")
    monkeypatch.setenv("COLORTERM", "truecolor")
    bench.open(GREEN | {".env": "RATE=20\n", "calc.py": f"{code}\n{GOOD}"}, UNITTEST)
    verdict = await bench.verify({"calc.py": f"{code}\n{SAME}"})
    assert verdict.kind == ("unknown" if hidden else "holds"), told(verdict)
    if opening := verdict.tests.opening:
        assert opening.name.endswith(hidden)
        bench.seal.allow(opening.kind, opening.name)
        bench.verifier.forget(everything=True)
        assert (await bench.verify({"calc.py": f"{code}\n{SAME}"})).kind == "holds"


@needs_node
@pytest.mark.parametrize("code", ["process.env.SHOP_RATE", "require('fs').readFileSync('.env')"])
async def test_nor_is_it_under_node(bench, monkeypatch, code):
    monkeypatch.setenv("SHOP_RATE", "20")
    files = {
        ".env": "A=1\n",
        "a.js": f"{code};\n{JS}",
        "a.test.js": node_test("require('./a').add(1, 1)"),
    }
    verdict = await bench.open(files).verify({"a.js": files["a.js"].replace("a + b", "b + a")})
    assert "which the sandbox hides" in verdict.summary, told(verdict)


async def test_watching_does_not_disturb_a_script_with_no_suffix(bench):
    bench.open({"calc.py": GOOD, "check": "import calc\nassert calc.add(1, 2) == 3\n"})
    bench.verifier.choice.save(True, f"{sys.executable} check")
    assert (await bench.verify({"calc.py": SAME})).kind == "holds"


@needs_node
async def test_nor_does_it_disturb_the_variables_of_node(bench, monkeypatch):
    monkeypatch.setenv("SHOP_RATE", "20")
    uses = "(process.env.A = 1, structuredClone(process.env).A === '1') && !('B' in process.env)"
    bench.open({"a.js": JS, "a.test.js": node_test(f"{uses} && require('./a').add(1, 1)")})
    assert (await bench.verify({"a.js": JS.replace("a + b", "b + a")})).kind == "holds"


async def test_a_failure_on_a_hidden_fixture_names_it(bench):
    test = cases("test_key: self.assertEqual(open('key.pem').read(), 'MADEUP')", SUM)
    bench.open(GREEN | {"key.pem": "MADEUP", "test_calc.py": test}, UNITTEST)
    assert "key.pem, which the sandbox hides" in (await bench.verify({"calc.py": SAME})).summary


@needs_node
async def test_every_suite_runs_and_an_old_failure_in_one_hides_nothing(bench):
    files = {
        "api/pyproject.toml": "",
        "api/schema.json": '{"id": 1}',
        "api/test_a.py": cases("test_old: self.fail()", "test_new: pass", head=""),
        "web/package.json": '{"scripts": {"test": "node check.js"}}',
        "web/check.js": "require('assert').ok(require('../api/schema.json').id);",
    }
    verdict = await bench.open(files).verify({"api/schema.json": '{"key": 1}'})
    assert verdict.kind == "broken" and "npm test" in verdict.summary, told(verdict)


async def test_an_old_subtest_hides_no_new_one(bench):
    loop = "for n in range(3):\n            with self.subTest(n=n): self.assertIn(n, calc.KNOWN)"
    files = {
        "calc.py": "KNOWN = [1, 2]\n",
        "test_calc.py": cases(f"test_all: {loop}", "test_b: pass"),
    }
    verdict = await bench.open(files, UNITTEST).verify({"calc.py": "KNOWN = [1]\n"})
    assert told(verdict) == "broken: breaks 1 subtest of test_all: (n=2)"


@pytest.mark.parametrize(
    ("files", "change", "command"),
    [
        (
            {
                "sums.csv": "5",
                "test_a.py": cases("test_a: assert calc.add(2, 3) == int(open('sums.csv').read())"),
            },
            {"sums.csv": "-1"},
            UNITTEST,
        ),
        (
            {"README.md": ">>> import calc; calc.add(2, 3)\n5\n"},
            {"README.md": ">>> import calc; calc.add(2, 3)\n-1\n"},
            f"{PYTEST} --doctest-glob=*.md",
        ),
        ({"testcalc.py": cases(SUM)}, {"testcalc.py": cases(SUM.replace("5", "-1"))}, ""),
    ],
)
async def test_a_rewritten_expectation_is_no_fix(bench, files, change, command):
    verdict = await bench.open(files | {"calc.py": BAD}, command).verify(change)
    assert verdict.edited_tests == "failing", told(verdict)


@pytest.mark.parametrize("module", ["api_spec", "expected_returns", "load_test"])
async def test_code_with_a_tests_name_is_code(bench, module):
    files = {f"{module}.py": BAD, "test_a.py": cases(SUM, head=f"import {module} as calc")}
    verdict = await bench.open(files, UNITTEST).verify({f"{module}.py": GOOD})
    assert verdict.kind == "fixed", told(verdict)


async def test_skipped_tests_say_nothing_of_a_new_method(bench):
    code, skipped = "class Bag:\n    pass\n", "test_b: self.skipTest(calc.Bag)"
    bench.open({"calc.py": code, "test_a.py": cases("test_a: pass", skipped)}, UNITTEST)
    verdict = await bench.verify({"calc.py": f"{code}\n    def __len__(self):\n        return 0\n"})
    assert told(verdict) == "untested: no test runs the change · 1 test passes"


async def test_an_installed_copy_vouches_for_nothing(bench):
    files = {".gitignore": "env\n", "test_a.py": cases(SUM, head="from shop import calc")}
    files |= {f"{top}/shop/calc.py": GOOD for top in ("src", "env/site-packages")}
    bench.open(files, f"PYTHONPATH=env/site-packages {UNITTEST}")
    verdict = await bench.verify({"src/shop/calc.py": BAD})
    assert told(verdict).endswith("the tests run an installed copy of src/shop/calc.py")


@needs_node
@pytest.mark.parametrize(("first", "kind"), [("true", "unknown"), ("cp src/a.js dist", "broken")])
async def test_nor_does_an_old_build(bench, first, kind):
    files = {".gitignore": "dist\n", "src/a.js": JS, "dist/a.js": JS}
    files["a.test.js"] = node_test("require('./dist/a').add(1, 1)")
    bench.open(files, f"{first}; node --test a.test.js")
    assert (await bench.verify({"src/a.js": JS.replace("+", "-")})).kind == kind


@needs_node
async def test_a_coverage_tool_sees_its_own_counts_and_none_of_our_files(bench):
    files = {"a.js": JS, "a.test.js": node_test("require('./a').add(1, 1)")}
    bench.open(files, "NODE_V8_COVERAGE=counts node --test --experimental-test-coverage a.test.js")
    verdict = await bench.verify({"a.js": JS.replace("a + b", "b + a")})
    output = verdict.tests.run.output
    assert verdict.kind == "holds" and "preload" not in output
    assert re.search(r"a\.js +\| +100\.00 +\| +100\.00 +\| +100\.00", output), output


@pytest.mark.skipif("landlock" not in SEALS, reason="needs Landlock")
async def test_a_test_that_the_seal_stops_is_no_old_failure(bench, monkeypatch):
    monkeypatch.setenv("WORKBENCH_SEAL", "landlock")
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        test = cases(SUM, f"test_out: open({os.path.join(folder, 'out')!r}, 'w')")
        verdict = await bench.open(GREEN | {"test_calc.py": test}, UNITTEST).verify(
            {"calc.py": SAME}
        )
    assert told(verdict) == "unknown: cannot tell: test_out uses /tmp, which the sandbox closes"


async def test_doctests_alone_are_found(bench):
    code = 'def one():\n    """\n    >>> one()\n    1\n    """\n    return 1\n'
    bench.open({"calc.py": code, "pytest.ini": "[pytest]\naddopts = --doctest-modules\n"})
    command = await bench.verifier.command(sealed=True)
    assert "pytest" in command
    bench.verifier.choice.save(True, PYTEST)
    assert (await bench.verify({"calc.py": code.replace("return 1", "return 2")})).kind == "broken"


async def test_a_file_that_the_tests_make_is_not_one_that_is_hidden(bench, tmp_path):
    if "bubblewrap" not in SEALS:
        pytest.skip("only there do the tests get a /tmp of their own")
    (left := tmp_path / "out" / "sum.txt").parent.mkdir()
    left.write_text("from a run outside the sandbox")
    head = f"import calc, pathlib\nOUT = pathlib.Path({str(left)!r})"
    writes = "OUT.parent.mkdir(parents=True); OUT.write_text(str(calc.add(2, 3)))"
    tests = cases(f"test_sum: {writes}; assert OUT.read_text() == '5'", head=head)
    bench.open({"calc.py": GOOD, "test_calc.py": tests}, UNITTEST)
    assert (verdict := await bench.verify({"calc.py": SAME})).kind == "holds", told(verdict)


async def test_code_that_a_plugin_collects_is_still_code(bench):
    plugin = """import pytest
class Style(pytest.Item):
    def runtest(self): pass
class Styled(pytest.File):
    def collect(self): yield Style.from_parent(self, name="style")
def pytest_collect_file(file_path, parent):
    if file_path.name == "calc.py": return Styled.from_parent(parent, path=file_path)
"""
    bench.open(GREEN | {"calc.py": BAD, "conftest.py": plugin}, PYTEST)
    assert (verdict := await bench.verify({"calc.py": GOOD})).kind == "fixed", told(verdict)
